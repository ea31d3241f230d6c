"""Rewrites that need polynomials factored. They load SymPy, so they come last."""

from __future__ import annotations

from typing import Any

from shapesym.caching import cached
from shapesym.dims import logic, nodes
from shapesym.dims.division import floor_divide, remainder
from shapesym.dims.nodes import Product, Sum
from shapesym.dims.polynomial import multiply
from shapesym.dims.traversal import map_operands


@cached
def factored(formula: Any) -> Any:
    """A formula with equations split by their factors, and with common factors cancelled.

    It has the same value wherever the original has one.
    """
    formula = map_operands(formula, factored)
    kind = type(formula)
    if kind in (nodes.Zero, nodes.NonZero) and _is_nonlinear(formula.args[0]):
        from shapesym.dims.sympy_bridge import factor

        zero = logic.disjoin(map(logic.is_zero, factor(formula.args[0])))
        return zero if kind is nodes.Zero else logic.negate(zero)
    if kind in (nodes.FloorDiv, nodes.Mod) and _is_nonlinear(formula.args[1]):
        from shapesym.dims.sympy_bridge import cancel

        dividend, divisor = cancel(*formula.args)
        if kind is nodes.FloorDiv:
            return floor_divide(dividend, divisor)
        return multiply(floor_divide(formula.args[1], divisor), remainder(dividend, divisor))
    return formula


def _is_nonlinear(dim: object) -> bool:
    return type(dim) is Sum and type(dim.terms[0][0]) is Product
