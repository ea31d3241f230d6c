"""Classical machine learning, text features and optimisers.

A table has a row for each sample, and a vector is one sample.
"""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, ShapeError, Tensor, ge, ops
from shapesym.rules import Shape, product, ranked, require_in_range, require_shape, total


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


def filter_words(facts: Facts, x: Tensor, may_drop: bool) -> Tensor:
    """The words that are kept of one row. If none is, an empty string stands in for them."""
    if x.shape is None:
        return Tensor(None, "string") if may_drop else x.like("string")
    *row, count = (
        x.shape if len(x.shape) == 1 else require_shape(facts, x, (1, UNKNOWN), "the words")
    )
    facts.require(ge(count, 1), "there is no word")
    return Tensor((*row, facts.fresh(1, count) if may_drop and count != 1 else count), "string")


def split_strings(facts: Facts, x: Tensor, most_splits: int | None) -> tuple[Tensor, Tensor]:
    """The pieces of each string on a new last axis, padded to the most, and their numbers."""
    if x.shape is None:
        return Tensor(None, "string"), x.like("int64")
    most = UNKNOWN if most_splits is None else most_splits + 1
    pieces = 0 if 0 in x.shape else facts.fresh(0, most)
    return Tensor((*x.shape, pieces), "string"), x.like("int64")


def count_terms(facts: Facts, x: Tensor, terms: int) -> Tensor:
    """A weight for each term, for one row of tokens or for each of several."""
    if x.shape is None:
        return Tensor(None, "float32")
    rows = () if len(x.shape) == 1 else ranked(x, 2, "the tokens")[:1]
    return Tensor((*rows, terms), "float32")


def optimizer_step(facts: Facts, tensors: Sequence[Tensor], moments: int) -> list[Tensor]:
    """New parameters, and then each of their moments.

    `tensors` has all the parameters, all their gradients, and then all of each moment.
    """
    count, left = divmod(len(tensors), 2 + moments)
    if left:
        raise ShapeError(f"{len(tensors)} tensors do not make groups of {2 + moments}")
    groups = [tensors[index::count] for index in range(count)]
    return [ops.elementwise(facts, *group) for group in groups] + [
        ops.elementwise(facts, *group[:2], group[2 + moment])
        for moment in range(moments)
        for group in groups
    ]
