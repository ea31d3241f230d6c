"""Fixing the sizes of inputs, for runtimes that need static shapes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from shapesym.dims import Expr, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.engine import Result
from shapesym.facts import Facts, Statement
from shapesym.report.pins import left_at, may_hold, read_pins, refuse_unmet, symbols_in_order
from shapesym.values import Tensor, clear_data, substitute


def input_sizes(result: Result) -> list[Symbol]:
    return symbols_in_order(map(clear_data, result.inputs.values()))


def valid_pins(result: Result, at: Mapping[str, int]) -> dict[Symbol, int]:
    """Sizes by symbol. Raises ShapeError, with the nearest that do, if they do not run."""
    pins = read_pins(at, input_sizes(result))
    given = tuple(statement for statement in result.assumptions if not statement.origins)
    chosen = [statement.condition for statement in result.assumptions if statement.origins]
    # The requirements rest on what the analysis chose to assume; outside it, they say nothing.
    required = result.requirements if may_hold(chosen, pins) else ()
    refuse_unmet(replace(result, assumptions=given, requirements=required), pins)
    return pins


def implied_sizes(general: Result, special: Result) -> dict[str, int]:
    """The sizes of one analysis that another one fixes, by its inputs or its assumptions."""
    facts = Facts([s.condition for s in special.assumptions if not s.origins])
    found = {}
    for name, value in general.inputs.items():
        shapes = (getattr(each, "shape", None) or () for each in (value, special.inputs.get(name)))
        for symbol, size in zip(*shapes, strict=False):
            if isinstance(symbol, Symbol) and isinstance(number := facts.simplify(size), int):
                found[symbol.name] = number
    return found


def pinned(result: Result, facts: Facts) -> Result:
    """The result with a number for each input size that can have only one value."""
    # A sequence's length has no place in its type, so that stays an assumption.
    tensors = (clear_data(v) for v in result.inputs.values() if isinstance(v, Tensor))
    sizes = {symbol: facts.simplify(symbol) for symbol in symbols_in_order(tensors)}
    pins = {symbol: size for symbol, size in sizes.items() if isinstance(size, int)}
    if not pins:
        return result

    def restated(statements: Iterable[Statement]) -> tuple[Statement, ...]:
        return tuple(
            Statement(left, statement.origins)
            for statement in statements
            for left in left_at([statement.condition], pins)
        )

    return replace(
        result,
        inputs={name: substitute(value, pins) for name, value in result.inputs.items()},
        requirements=restated(result.requirements),
        assumptions=restated(result.assumptions),
    )


def dynamic_sizes(result: Result) -> list[str]:
    """What keeps shapes from being constant, a line each."""
    found: dict[object, str] = {}
    for name, value in result.inputs.items():
        for symbol in symbols_in_order([clear_data(value)]):
            found.setdefault(symbol, f"{symbol.name}, a size of the input {name}")
    for name, value in result.top.values.items():
        if isinstance(value, Tensor) and value.shape is None:
            found.setdefault(value.shape_name, f"the rank of {name}")
        for size in value.shape or () if isinstance(value, Tensor) else ():
            for symbol in sorted(size.symbols, key=sort_key) if isinstance(size, Expr) else ():
                if source := result.fresh_symbols.get(symbol):
                    origin = source.origin or name
                    found.setdefault(symbol, f"{symbol.name}, which only a run of {origin} tells")
    return list(found.values())
