"""An analysis as an aligned listing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from textwrap import wrap
from typing import Any, NamedTuple

from shapesym.dims import TRUE, UNKNOWN, Expr, Formula, Known, Symbol, Unknown, floats, symbols_in
from shapesym.dims.nodes import Division
from shapesym.dims.traversal import Substitution, subformulas
from shapesym.engine import GraphResult, Node, Result
from shapesym.engine.fixed_sizes import Sizes
from shapesym.engine.graph import Operand
from shapesym.errors import InputError
from shapesym.facts import Source, Statement
from shapesym.limits import MAX_LISTED_EQUALITIES
from shapesym.report.accepted_sizes import accepted_sizes
from shapesym.report.folding import folded
from shapesym.report.memory import byte_count
from shapesym.report.provenance import has_run, regions_of
from shapesym.report.styles import STYLES, Style, short_labels, shortest_spellings
from shapesym.report.terminal import Ink, Line, aligned, counted, heading, section
from shapesym.text import printable
from shapesym.values import (
    Null,
    RankedTensorArray,
    Tensor,
    TensorList,
    Value,
    Visitor,
    clear_data,
    free_symbols,
    substitute,
)
from shapesym.values.passes import MapFormulas, formulas_in
from shapesym.values.printing import to_text

_MAX_CONSTANT_TEXT = 56
_MAX_NOTE = 120  # a longer one is wrapped
_WIDE_NOTE = 80  # its node then stands on the next line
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
        rows = matching(result, grep)
    else:
        rows = everything(result) if every_value else ends(result)
    is_short = not every_value and grep is None
    required: Sequence[Statement] = (
        result.requirements if every_value and grep is None else _relevant(result, rows)
    )
    hidden = len(result.requirements) - len(required)
    if is_short:
        rows, required = _with_equal_axes_merged(result, rows, required)
    conditions = [statement.condition for statement in (*required, *result.assumptions)]
    rows = _spelt_alike(result, _without_clutter(result, rows, conditions))
    if is_short:
        rows = _folded(rows)
    formulas = cache(formulas_in)
    shown = [formula for row in rows if row.value is not None for formula in formulas(row.value)]
    shown += conditions
    fresh = _fresh_symbols(result, shown)
    described = [item for symbol in fresh for item in _description(result.fresh_symbols[symbol])]
    writer = STYLES[style]([*shown, *fresh, *described], short_labels(result))
    text = aligned(_value_lines(rows, writer, None if at is None else Sizes(result, at)), colour)
    others = f"{counted(hidden, 'condition')} on fresh symbols that only the full listing has"
    requires = _conditions(required, writer, by_size=is_short)
    trusted = folded(result.trusted) if is_short else result.trusted
    notes = {
        "where": [[f"{name} = {meaning}"] for name, meaning in writer.legend()],
        "requires": [*requires, [others]] if hidden else requires,
        "assumes": _conditions(result.assumptions, writer, by_size=False),
        "fresh symbols": [_fresh_note(symbol, result, writer) for symbol in fresh],
        "without a rule": [[op, counted(n, "node")] for op, n in result.missing_rules.items()],
        "taken on trust": [[name] for name in trusted],
    }
    for title, cells in notes.items():
        text += aligned(section(title, list(_note_lines(cells))), colour, gap=4)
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


def _spelt_alike(result: Result, rows: list[Row]) -> list[Row]:
    """Write each quantity in one way. The inputs stay as they are declared."""
    values = dict.fromkeys(row.value for row in rows if row.value is not None)
    given = set(result.inputs.values())
    shown = (item for value in values if value not in given for item in formulas_in(value))
    if not (shorter := shortest_spellings(result, shown)):
        return rows
    respell = MapFormulas(lambda item: shorter.get(item, item))
    new: dict[Value | None, Value] = {v: v if v in given else respell(v) for v in values}
    return [row._replace(value=new.get(row.value)) for row in rows]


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
    if source.from_float:
        return source.from_float.formulas
    items = [source.low, source.high] if source.definition is None else [source.definition]
    return [item for item in items if isinstance(item, Formula)]


def _with_equal_axes_merged(
    result: Result, rows: list[Row], required: Sequence[Statement]
) -> tuple[list[Row], Sequence[Statement]]:
    """Write unnamed axes that must be equal with one symbol, as labels would, if there are many.

    Otherwise a decoder without labels has a row and a requirement for each input.
    """
    axes = _symbols_of(set(result.inputs.values()))
    labelled = _symbols_of(set(result.top.graph.inputs.values())) - result.top.graph.unnamed
    merged: dict[Symbol, Symbol] = {}
    for name, declared in result.inputs.items():
        now = getattr(result.top.values[name], "shape", None) or ()
        for before, after in zip(getattr(declared, "shape", None) or (), now, strict=False):
            if before != after and {before, after} <= axes and before not in labelled:
                merged[before] = after
    if len(merged) <= MAX_LISTED_EQUALITIES:
        return rows, required
    same = Substitution(dict[Expr, Known](merged.items()))
    rows = [r if r.value is None else r._replace(value=substitute(r.value, merged)) for r in rows]
    restated = [Statement(same(found.condition), found.origins) for found in required]
    return rows, [found for found in restated if found.condition is not TRUE]


def _folded(rows: Sequence[Row]) -> list[Row]:
    """In each section, one row for the names that differ little and have the same value."""
    found: list[Row] = []
    for has_values, run in groupby(rows, lambda row: row.value is not None):
        members = list(run)
        if not has_values:
            found += members
            continue
        alike: dict[Value | None, list[str]] = {}
        for row in members:
            alike.setdefault(row.value, []).append(row.name)
        patterns = {own[0]: text for names in alike.values() for text, own in folded(names).items()}
        found += [row._replace(name=patterns[row.name]) for row in members if row.name in patterns]
    return found


def _conditions(
    statements: Sequence[Statement], writer: Style, *, by_size: bool
) -> list[list[str]]:
    """Each condition and its origin. Those on one size are in plain terms, `by_size` together."""
    groups: dict[object, list[Statement]] = {}
    for statement in statements:
        symbols = statement.condition.symbols
        groups.setdefault(symbols if by_size and len(symbols) == 1 else statement, []).append(
            statement
        )
    notes = []
    for group in groups.values():
        if plain := _in_plain_terms(group, writer, with_choice=by_size):
            notes.append(plain)
        else:
            notes += [[writer.formula(s.condition), s.origin or "given"] for s in group]
    return notes


def _in_plain_terms(group: list[Statement], writer: Style, with_choice: bool) -> list[str] | None:
    size, *others = group[0].condition.symbols or (None,)
    periodic = [s for s in group if any(isinstance(f, Division) for f in subformulas(s.condition))]
    if size is None or others or not size.is_size or not (periodic or len(group) > 1):
        return None
    if (sizes := accepted_sizes(size, [statement.condition for statement in group])) is None:
        return None
    text, choice = sizes.text(writer.formula(size)), sizes.safe_choice()
    first, *rest = dict.fromkeys(s.origin or "given" for s in (*periodic, *group))
    origin = f"{first} and {counted(len(rest), 'other')}" if rest else first
    return [f"{text}  ({choice})" if choice and with_choice else text, origin] if text else None


def _fresh_note(symbol: Symbol, result: Result, writer: Style) -> list[str]:
    found = result.fresh_symbols[symbol]
    if found.definition is not None:
        return [" = ".join(map(writer.formula, (symbol, found.definition))), found.origin]
    if found.from_float:
        number = floats.to_text(found.from_float, writer.formula)
        return [f"{writer.formula(symbol)} = int({number})", found.origin]
    low = [] if found.low in (0, UNKNOWN) else [found.low]
    high = [] if found.high is UNKNOWN else [found.high]
    return [" <= ".join(map(writer.formula, (*low, symbol, *high))), found.origin]


def _note_lines(notes: Iterable[Sequence[str]]) -> Iterator[Line]:
    for text, *origin in notes:
        if len(text) > _WIDE_NOTE:
            first, *rest = wrap(
                printable(text), _MAX_NOTE, break_long_words=False, break_on_hyphens=False
            )
            yield from (Line(1, [first]), *(Line(2, [part]) for part in rest))
            yield from (Line(3, [node], [Ink.FAINT]) for node in origin)
        else:
            yield Line(1, [text, *origin], _NOTE_INKS)


class Row(NamedTuple):
    """A value with what makes it; or, without one, a line of text."""

    depth: int
    name: str
    value: Value | None = None
    maker: str = ""


def ends(result: Result) -> list[Row]:
    """The inputs and the outputs."""
    return [*_inputs(result), *_outputs(result)]


def everything(result: Result) -> list[Row]:
    """Every value, with each region under its node."""
    top = result.top
    constants = [Row(1, name, top.values[name]) for name in top.graph.constants]
    nodes = list(_nodes(result, top, 1))
    body = [*_section("constants", constants), *_section("nodes", nodes)]
    return [*_inputs(result), *body, *_outputs(result)]


def matching(result: Result, pattern: str) -> list[Row]:
    """The values in whose name a regular expression is found, under their headings."""
    try:
        search = re.compile(pattern).search
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
    picked: list[Row] = []
    above: list[Row] = []  # the rows that the current one stands under, unless shown already
    for row in everything(result):
        above = [other for other in above if other.depth < row.depth]
        if row.value is not None and search(row.name):
            picked += [*above, row]
            above = []
        else:
            above.append(row)
    if not picked:
        raise InputError(f"no value's name matches {pattern!r}")
    return picked


def _section(title: str, rows: Sequence[Row]) -> list[Row]:
    return [Row(0, title), *rows] if rows else []


def _inputs(result: Result) -> list[Row]:
    return _section("inputs", [Row(1, name, value) for name, value in result.inputs.items()])


def _outputs(result: Result) -> list[Row]:
    top = result.top
    return _section("outputs", [Row(1, name, top.values[name]) for name in top.graph.outputs])


def _nodes(result: Result, graph: GraphResult, depth: int) -> Iterator[Row]:
    for node in graph.nodes:
        outputs = [(index, name) for index, name in enumerate(node.outputs) if name]
        if not outputs:
            yield Row(depth, _call(node))
        for index, name in outputs:
            maker = _call(node) if index == outputs[0][0] else f"{node.op}, output {index}"
            yield Row(depth, name, graph.values.get(name, UNKNOWN), maker)
        for name, region in regions_of(graph, node).items():
            if has_run(region):
                yield Row(depth + 1, f"{name}:")
                yield from _region(result, region, depth + 2)
            else:
                failed = any(graph.values.get(name) is UNKNOWN for _, name in outputs)
                skipped = failed or node.op in result.missing_rules
                yield Row(depth + 1, f"{name}: {'not analysed' if skipped else 'never runs'}")


def _region(result: Result, region: GraphResult, depth: int) -> Iterator[Row]:
    for kind, names in (("input", region.graph.inputs), ("constant", region.graph.constants)):
        yield from (Row(depth, name, region.values.get(name, UNKNOWN), kind) for name in names)
    yield from _nodes(result, region, depth)
    yield Row(depth, f"return {', '.join(region.graph.outputs)}".rstrip())


def _call(node: Node) -> str:
    return f"{node.op}({_operands(node.inputs)})"


def _operands(operands: Sequence[Operand]) -> str:
    texts = (o or "_" if isinstance(o, str) else f"[{_operands(o)}]" for o in operands)
    return ", ".join(texts)


def verdict(result: Result) -> str:
    """Such as `637 nodes, every shape known`. The nodes of regions count too."""
    nodes = 0
    values: Counter[Value] = Counter()
    passed_in: set[Value] = set()
    for graph in _graphs(result.top):
        nodes += len(graph.nodes)
        names = (name for node in graph.nodes for name in node.outputs)
        values.update(graph.values[name] for name in names if name in graph.values)
        passed_in.update(graph.values.get(name, UNKNOWN) for name in graph.graph.inputs)
    # A symbol that regions alone have from their inputs, such as a loop's counter, hides nothing.
    local = _symbols_of(passed_in) - _symbols_of(set(result.top.values.values()))
    vague = set(result.fresh_symbols) - local
    bound = _symbols_of(set(result.inputs.values())).union(result.fresh_symbols)
    unknown = unbound = fresh = 0
    for value, count in values.items():
        if _has_unknown(value):
            unknown += count
        elif not (symbols := free_symbols(clear_data(value))) <= bound:
            unbound += count
        elif not vague.isdisjoint(symbols):
            fresh += count
    findings = [
        result.errors and f"{len(result.errors)} can never run",
        unknown and f"{counted(unknown, 'shape')} unknown",
        unbound and f"{counted(unbound, 'shape')} with unbound symbols",
        fresh and f"{counted(fresh, 'shape')} with fresh symbols",
    ]
    found = ", ".join(text for text in findings if isinstance(text, str))
    return f"{counted(nodes, 'node')}, {found or 'every shape known'}"


def _symbols_of(values: Iterable[Value]) -> frozenset[Symbol]:
    return frozenset().union(*map(free_symbols, values))


def _graphs(graph: GraphResult) -> Iterator[GraphResult]:
    yield graph
    for node in graph.nodes:
        for region in regions_of(graph, node).values():
            yield from _graphs(region)


class _HasUnknown(Visitor[bool]):
    def visit_null(self, value: Null) -> bool:
        return False

    def visit_tensor(self, value: Tensor) -> bool:
        if value.cases:
            return any(self.visit(tensor) for _, tensor in value.cases)
        return value.shape is None or UNKNOWN in value.shape

    def visit_list(self, value: TensorList) -> bool:
        return any(map(self.visit, value.items))

    def visit_array(self, value: RankedTensorArray) -> bool:
        is_empty = value.blank or value.size == 0
        return not is_empty and (value.shape_hint is None or UNKNOWN in value.shape_hint)

    def visit_unknown(self, value: Unknown) -> bool:
        return True


_has_unknown = _HasUnknown().visit
