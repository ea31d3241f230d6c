"""Sizes that must follow a pattern: one of a few, or a multiple of a count."""

from __future__ import annotations

from shapesym.dims import Dim, any_of, eq
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.values import Shape


def require_one_of(facts: Facts, size: Dim, choices: Shape, what: str) -> None:
    """Require a size to be one of several."""
    if size not in choices:
        reason = f"{what} is {{}}, not {' or '.join(['{}'] * len(choices))}"
        facts.require(any_of(*(eq(size, choice) for choice in choices)), reason, size, *choices)


def share(facts: Facts, size: Dim, parts: int, what: str) -> Dim:
    """The size of each of some equal parts, such as the heads of a hidden state."""
    if parts < 1:
        raise InputError(f"the number of {what} must be positive, not {parts}")
    facts.require(eq(size % parts, 0), f"{{}} does not divide into {parts} {what}", size)
    return size // parts
