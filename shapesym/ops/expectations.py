"""Holding an operand against the shape that an operator expects of it."""

from __future__ import annotations

from shapesym.facts import Facts
from shapesym.ops.operands import ranked
from shapesym.values import Shape, Tensor


def require_shape(facts: Facts, x: Tensor | None, expected: Shape, what: str) -> Shape:
    """Require an operand, if present, to have a shape, and return what is then known of that."""
    if x is None or x.shape == expected:
        return expected
    pairs = enumerate(zip(ranked(x, len(expected), what), expected, strict=True))
    return tuple(
        facts.require_equal(size, wanted, f"axis {axis} of {what} has size {{}}, not {{}}")
        for axis, (size, wanted) in pairs
    )
