"""Operators on strings, whose content decides how many there are."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, ge
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import ranked
from shapesym.values import Tensor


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
