"""Fixing the sizes of inputs, for runtimes that need static shapes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import index

from shapesym.dims import FALSE, TRUE, Condition, Expr, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.traversal import Substitution
from shapesym.engine import Result
from shapesym.errors import InputError, ShapeError, suggestion
from shapesym.facts import Facts, Statement
from shapesym.facts.prover import entails, find_sizes
from shapesym.values import Tensor, free_symbols, substitute
from shapesym.values.passes import clear_data

MAX_DISTANCE = 4096  # how far from a bad size, or from a bound on it, a good one is looked for

Pins = Mapping[Symbol, int]


def input_sizes(result: Result) -> list[Symbol]:
    """The symbols in the inputs' shapes, in the order of the inputs."""
    symbols = (free_symbols(clear_data(value)) for value in result.inputs.values())
    return list(dict.fromkeys(s for own in symbols for s in sorted(own, key=sort_key)))


def read_pins(result: Result, at: Mapping[str, int]) -> dict[Symbol, int]:
    """Sizes by symbol. Raises ShapeError, with the nearest that do, if they do not run."""
    symbols = {symbol.name: symbol for symbol in input_sizes(result)}
    pins = {}
    for key, size in at.items():
        name = key.name if isinstance(key, Symbol) else key
        if name not in symbols:
            known = f"; the sizes are {', '.join(symbols) or 'all fixed'}"
            raise InputError(f"no input has a size {name!r}{suggestion(name, symbols) or known}")
        if not hasattr(size, "__index__") or not 0 <= index(size) < 1 << 63:
            raise InputError(f"{name} is a size, so it cannot be {size!r}")
        pins[symbols[name]] = index(size)
    given = [statement for statement in result.assumptions if not statement.origins]
    chosen = [statement.condition for statement in result.assumptions if statement.origins]
    # The requirements rest on what the analysis chose to assume; outside it, they say nothing.
    _refuse([*given, *result.requirements] if _may_hold(chosen, pins) else given, pins)
    return pins


def _refuse(statements: Sequence[Statement], pins: Pins) -> None:
    conditions = [statement.condition for statement in statements]
    if _may_hold(conditions, pins):
        return
    good: dict[Symbol, int] = {}
    advice = []
    for symbol, size in pins.items():
        if _may_hold(conditions, {**good, symbol: size}):
            good[symbol] = size
    for symbol in (symbol for symbol in pins if symbol not in good):
        if nearest := _nearest(_at(conditions, good), symbol, pins[symbol]):
            advice.append(f"{symbol.name} = {' or '.join(map(str, nearest))}")
    broken = next(s for n, s in enumerate(statements) if not _may_hold(conditions[: n + 1], pins))
    sizes = ", ".join(f"{symbol.name} = {size}" for symbol, size in pins.items())
    why = f"required by {broken.origin}" if broken.origin else "assumed"
    hint = f"; the nearest sizes that run are {', '.join(advice)}" if advice else ""
    raise ShapeError(f"the model cannot run at {sizes}: {broken.condition} is {why}{hint}")


def _nearest(conditions: Sequence[Condition], symbol: Symbol, size: int) -> list[int]:
    """The closest value on each side of a size at which the conditions can all hold."""
    low, high = Facts(conditions).bounds(symbol)
    top = size - 1 if high is None else min(high, size - 1)
    bottom = max(low or 0, size + 1)
    below = range(top, max(top - MAX_DISTANCE, (low or 0) - 1), -1)
    above = range(bottom, bottom + MAX_DISTANCE if high is None else high + 1)[:MAX_DISTANCE]

    def runs(candidate: int) -> bool:
        left = _at(conditions, {symbol: candidate})
        return FALSE not in left and find_sizes(left) is not None

    found = (next(filter(runs, side), None) for side in (below, above))
    return [candidate for candidate in found if candidate is not None]


def _may_hold(conditions: Iterable[Condition], pins: Pins) -> bool:
    return not entails(_at(conditions, pins), FALSE)


def _at(conditions: Iterable[Condition], pins: Pins) -> tuple[Condition, ...]:
    substitution = Substitution(dict[Expr, int](pins.items()))
    try:
        return tuple(left for left in map(substitution, conditions) if left is not TRUE)
    except ArithmeticError:
        return (FALSE,)


def pinned(result: Result, facts: Facts) -> Result:
    """The result with a number for each input size that can have only one value."""
    sizes = {symbol: facts.simplify(symbol) for symbol in input_sizes(result)}
    pins = {symbol: size for symbol, size in sizes.items() if isinstance(size, int)}
    if not pins:
        return result

    def restated(statements: Iterable[Statement]) -> tuple[Statement, ...]:
        return tuple(
            Statement(left, statement.origins)
            for statement in statements
            for left in _at([statement.condition], pins)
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
        for symbol in sorted(free_symbols(clear_data(value)), key=sort_key):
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
