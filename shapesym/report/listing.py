"""An analysis as an aligned listing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from shapesym.dims import UNKNOWN, Formula, Symbol, symbols_in
from shapesym.engine import Result
from shapesym.errors import InputError
from shapesym.facts import Source, Statement
from shapesym.report import rows as select
from shapesym.report.rows import Row
from shapesym.report.sizing import Sizes, byte_count
from shapesym.report.styles import STYLES, Style
from shapesym.report.summary import verdict
from shapesym.report.tables import Line, aligned, counted, heading, section
from shapesym.report.terminal import Ink
from shapesym.values import Tensor, Value, clear_data, free_symbols
from shapesym.values.passes import formulas_in
from shapesym.values.text import to_text

_MAX_CONSTANT_TEXT = 56
_VALUE_INKS = (Ink.PLAIN, Ink.VALUE, Ink.FAINT)
_NOTE_INKS = (Ink.PLAIN, Ink.FAINT)


def dump(
    result: Result,
    *,
    every_value: bool,
    grep: str | None,
    style: str,
    at: Mapping[Any, int] | None,
    colour: bool,
) -> str:
    """The values, then the conditions under which they hold, then a line that sums up."""
    if style not in STYLES:
        raise InputError(f"there is no style {style!r}; the styles are {', '.join(STYLES)}")
    if grep is not None:
        rows = select.matching(result, grep)
    else:
        rows = select.everything(result) if every_value else select.ends(result)
    required = result.requirements if every_value and grep is None else _relevant(result, rows)
    conditions = [statement.condition for statement in (*required, *result.assumptions)]
    rows = _without_clutter(result, rows, conditions)
    formulas = cache(formulas_in)
    shown = [formula for row in rows if row.value is not None for formula in formulas(row.value)]
    shown += conditions
    fresh = _fresh_symbols(result, shown)
    described = [item for symbol in fresh for item in _description(result.fresh_symbols[symbol])]
    writer = STYLES[style]([*shown, *fresh, *described])
    text = aligned(_value_lines(rows, writer, None if at is None else Sizes(result, at)), colour)
    for title, lines in _notes(result, writer, required, fresh).items():
        text += aligned(section(title, lines), colour, gap=4)
    return "\n".join([*text, verdict(result)])


def _relevant(result: Result, rows: Sequence[Row]) -> list[Statement]:
    """The requirements without those on fresh symbols that the rows do not lead to."""
    values = {row.value for row in rows if row.value is not None}
    met = _fresh_symbols(result, [formula for value in values for formula in formulas_in(value)])
    unmet = set(result.fresh_symbols).difference(met)
    return [found for found in result.requirements if unmet.isdisjoint(found.condition.symbols)]


def _without_clutter(result: Result, rows: list[Row], conditions: Sequence[Formula]) -> list[Row]:
    """Leave out data that tells a reader nothing: weights, and symbols that nothing rests on."""
    values = {row.value for row in rows if row.value is not None}
    sizes = [formula for value in values for formula in formulas_in(clear_data(value))]
    idle = set(result.fresh_symbols).difference(_fresh_symbols(result, [*sizes, *conditions]))

    def tidied(value: Value) -> Value:
        if not isinstance(value, Tensor) or value.data is None:
            return value
        is_idle = all(symbols_in(item) and symbols_in(item) <= idle for item in value.data)
        is_bulk = not free_symbols(value) and len(str(value)) > _MAX_CONSTANT_TEXT
        return replace(value, data=None) if is_idle or is_bulk else value

    tidy: dict[Value | None, Value] = {value: tidied(value) for value in values}
    return [row._replace(value=tidy.get(row.value)) for row in rows]


def _value_lines(rows: Sequence[Row], writer: Style, sizes: Sizes | None) -> Iterator[Line]:
    values = dict.fromkeys(row.value for row in rows if row.value is not None)
    cells = {value: [writer.value(value)] for value in values}
    inks: Sequence[Ink] = _VALUE_INKS
    if sizes is not None:
        inks = (Ink.PLAIN, Ink.VALUE, Ink.PLAIN, Ink.PLAIN, Ink.FAINT)
        numbers = {value: _numbers(sizes.value(value)) for value in values}
        width = max((len(size) for _, size in numbers.values()), default=0)
        for value, (shape, size) in numbers.items():
            cells[value] += [shape, size.rjust(width)]
    for depth, name, found, maker in rows:
        if found is not None:
            yield Line(depth, [name, *cells[found], maker], inks)
        else:
            yield Line(depth, [name]) if depth else heading(name)


def _numbers(value: Value) -> tuple[str, str]:
    """A value at given sizes without its dtype, which stands beside it already, and its bytes."""
    text, size = to_text(value), byte_count(value)
    if isinstance(value, Tensor) and not value.optional:
        text = text.removeprefix(to_text(Tensor((), value.dtype)).removesuffix("[]"))
    return text, f"{size:,} B" if isinstance(size, int) else ""


def _fresh_symbols(result: Result, shown: Iterable[Formula]) -> list[Symbol]:
    """Those that a reader meets, in the formulas or in each other's definitions."""
    met = {symbol for formula in set(shown) for symbol in formula.symbols}
    for symbol, source in reversed(result.fresh_symbols.items()):
        if symbol in met:
            met.update(*map(symbols_in, _description(source)))
    return [symbol for symbol in result.fresh_symbols if symbol in met]


def _description(source: Source) -> list[Formula]:
    """The formulas that a listing shows of a fresh symbol: its definition, or else its bounds."""
    items = [source.low, source.high] if source.definition is None else [source.definition]
    return [item for item in items if isinstance(item, Formula)]


def _notes(
    result: Result, writer: Style, required: Sequence[Statement], fresh: Sequence[Symbol]
) -> dict[str, list[Line]]:
    def conditions(statements: Sequence[Statement]) -> list[Line]:
        return [note(writer.formula(s.condition), s.origin or "given") for s in statements]

    def source(symbol: Symbol) -> Line:
        found = result.fresh_symbols[symbol]
        if found.definition is not None:
            return note(" = ".join(map(writer.formula, (symbol, found.definition))), found.origin)
        low = [] if found.low in (0, UNKNOWN) else [found.low]
        high = [] if found.high is UNKNOWN else [found.high]
        return note(" <= ".join(map(writer.formula, (*low, symbol, *high))), found.origin)

    def note(*cells: str) -> Line:
        return Line(1, cells, _NOTE_INKS)

    hidden = len(result.requirements) - len(required)
    others = f"{counted(hidden, 'condition')} on fresh symbols that only the full listing has"
    return {
        "where": [note(f"{name} = {meaning}") for name, meaning in writer.legend()],
        "requires": conditions(required) + [note(others)] * (hidden > 0),
        "assumes": conditions(result.assumptions),
        "fresh symbols": [source(symbol) for symbol in fresh],
        "without a rule": [note(op, counted(n, "node")) for op, n in result.missing_rules.items()],
        "taken on trust": [note(name) for name in result.trusted],
    }
