"""PyTorch's `ShapeEnv`, read and never changed: its ranges, guards and runtime asserts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from torch.fx.experimental.symbolic_shapes import ShapeEnv

from shapesym import dims
from shapesym.dims import TRUE, UNKNOWN, Condition, Dim
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.facts.requirements import without_implied
from shapesym.values import substitute


def from_sympy(expression: Any, shape_env: ShapeEnv) -> Any:
    """One of PyTorch's expressions as a dim or a condition, or `UNKNOWN` if it involves floats.

    A symbol is a size only if its range says so, since an unbacked integer may be negative.
    """
    _check(shape_env)
    meanings = {
        own.name: dims.symbol(own.name, signed=may_be_negative(own, shape_env))
        for own in getattr(expression, "free_symbols", ())
    }
    return translated(expression, meanings)


def translated(expression: Any, meanings: Mapping[str, Dim]) -> Any:
    """An expression with each symbol replaced by what it means, or `UNKNOWN`."""
    symbols = getattr(expression, "free_symbols", ())
    if not all(symbol.is_integer and symbol.name in meanings for symbol in symbols):
        return UNKNOWN
    signed = {symbol.name for symbol in symbols if not symbol.is_nonnegative}
    try:
        found = dims.from_sympy(expression, signed=signed)
        return substitute(found, {own: meanings[own.name] for own in dims.symbols_in(found)})
    except (InputError, LimitError, ShapeError):  # the last if it divides by a size that is now 0
        return UNKNOWN


def may_be_negative(symbol: Any, shape_env: ShapeEnv) -> bool:
    limits = shape_env.var_to_range.get(symbol)
    return not symbol.is_nonnegative and (limits is None or bool(limits.lower < 0))


def within(size: Any, limits: Any) -> list[Any]:
    """The conditions that a dim lies in one of PyTorch's ranges."""
    ends = ((dims.ge, limits.lower), (dims.le, limits.upper))
    return [holds(size, int(end)) for holds, end in ends if end.is_Integer]


def facts_of(shape_env: ShapeEnv, *, guards: bool = True) -> Facts:
    """The ranges and signs of a `ShapeEnv`'s symbols, and its guards and runtime asserts if asked.

    Questions are put in the terms of `from_sympy`. What involves floats is left out.
    """
    facts = Facts(_ranges(shape_env))
    if guards:
        for expression in (*_guards(shape_env), *_asserts(shape_env)):
            if (condition := from_sympy(expression, shape_env)) is not UNKNOWN:
                facts.assume(condition)
    return facts


def minimal_guards(shape_env: ShapeEnv) -> list[Any]:
    """The guards and then the runtime asserts, without those that the rest and the ranges imply.

    They are PyTorch's own SymPy expressions. No guard gives way to a runtime assert, since a guard
    that fails recompiles and an assert raises.
    """
    given, kept = _ranges(shape_env), []
    for group in (_guards(shape_env), _asserts(shape_env)):
        conditions = {expression: from_sympy(expression, shape_env) for expression in group}
        new = [c for c in dict.fromkeys(conditions.values()) if c not in (TRUE, UNKNOWN, *given)]
        needed = set(without_implied(new, given))
        for expression, condition in conditions.items():
            if condition is UNKNOWN:
                kept.append(expression)
            elif condition in needed and condition not in given:
                kept.append(expression)
                given.append(condition)
    return kept


def _check(shape_env: object) -> None:
    if not isinstance(shape_env, ShapeEnv):
        raise InputError(f"expected a ShapeEnv, not {type(shape_env).__name__}")


def _ranges(shape_env: ShapeEnv) -> list[Condition]:
    _check(shape_env)
    return [
        condition
        for symbol, limits in shape_env.var_to_range.items()
        if symbol.is_integer
        for condition in within(from_sympy(symbol, shape_env), limits)
        if condition is not TRUE
    ]


def _guards(shape_env: ShapeEnv) -> list[Any]:
    return [guard.expr for guard in shape_env.guards]


def _asserts(shape_env: ShapeEnv) -> list[Any]:
    return [
        check.expr for checks in shape_env.deferred_runtime_asserts.values() for check in checks
    ]
