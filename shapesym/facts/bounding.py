"""Bounds that interval arithmetic misses, found by asking the prover."""

from __future__ import annotations

from shapesym.dims import Known
from shapesym.dims.intervals import Interval
from shapesym.dims.logic import is_non_negative
from shapesym.errors import LimitError
from shapesym.facts.knowledge import Knowledge

_FAR = 1 << 64


def tightest_bounds(known: Knowledge, dim: Known) -> Interval:
    try:
        negated_high = _lower_bound(known, -dim)
        return _lower_bound(known, dim), None if negated_high is None else -negated_high
    except LimitError:
        return known.bounds(dim)


def _lower_bound(known: Knowledge, dim: Known) -> int | None:
    def holds(bound: int) -> bool:
        return known.proves(is_non_negative(dim - bound))

    low = known.bounds(dim)[0]
    if low is None:
        if not holds(-_FAR):
            return None
        low = next(-(1 << bits) for bits in range(65) if holds(-(1 << bits)))
    step = 1
    while step < _FAR and holds(low + step):
        low, step = low + step, step * 2
    while step := step // 2:
        low += step * holds(low + step)
    return low
