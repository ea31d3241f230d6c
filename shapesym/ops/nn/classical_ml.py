"""Classical machine learning, on a table with a row for each sample; a vector is one sample."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim, product, total
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.gather_scatter import require_in_range
from shapesym.ops.operands import ranked
from shapesym.values import Shape, Tensor


def as_table(x: Tensor) -> Shape:
    """The numbers of samples and of features."""
    return (1, *x.shape) if x.shape and len(x.shape) == 1 else ranked(x, 2, "the samples")


def predict(facts: Facts, x: Tensor, targets: Dim, dtype: str | None = "float32") -> Tensor:
    """A row of scores for each sample."""
    return Tensor((as_table(x)[0], targets), dtype)


def classify(facts: Facts, x: Tensor, label_dtype: str, scores: Dim) -> tuple[Tensor, Tensor]:
    """A label and a row of scores for each sample."""
    return Tensor(as_table(x)[:1], label_dtype), predict(facts, x, scores)


def pick_features(facts: Facts, x: Tensor, indices: Tensor) -> Tensor:
    """Some entries of the last axis; `indices` counts as flat."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if not x.shape:
        raise ShapeError("a scalar has no features")
    require_in_range(facts, indices, x.shape[-1])
    count = UNKNOWN if indices.shape is None else product(indices.shape)
    return Tensor((*(x.shape[:-1] or (1,)), count), x.dtype)


def join_features(facts: Facts, tables: Sequence[Tensor], widths: Sequence[int]) -> Tensor:
    """Tables side by side, each cut or padded to its width, if those are given."""
    shapes = [as_table(Tensor(t.shape and t.shape[:2])) for t in tables]
    samples: Dim = UNKNOWN
    for rows, _ in shapes:
        samples = facts.require_equal(samples, rows, "the tables have {} and {} rows")
    if not widths:
        return Tensor((samples, total([as_table(table)[1] for table in tables])), "float32")
    return Tensor((samples, sum(widths)), "float32")
