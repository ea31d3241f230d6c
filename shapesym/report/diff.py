"""Whether a new graph can stand in for an old one: the same inputs and outputs, and all its sizes.

The new graph's symbols are bound to the old one's dims, axis by axis. Every question is then a
claim about the old symbols, under the old requirements, which is proved or given a counterexample.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Formula,
    Symbol,
    Truth,
    Unknown,
    all_of,
    any_of,
    eq,
    ge,
    symbols_in,
)
from shapesym.dims.traversal import value_at
from shapesym.engine import GraphResult, Node, Result
from shapesym.engine.control_flow.scopes import replaced
from shapesym.engine.fixed_sizes import symbols_in_order
from shapesym.engine.graph import flattened
from shapesym.engine.inputs import non_negative_sizes
from shapesym.engine.result import bounds_by_construction, facts_of
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Statement
from shapesym.facts.prover import find_sizes
from shapesym.report.provenance import Part, Slot, has_run, slots
from shapesym.values import Tensor, Value, clear_data, free_symbols
from shapesym.values.cases import cases_of
from shapesym.values.comparisons import unify


class Difference(NamedTuple):
    """What differs, and sizes that the old graph accepts and that show it, if it takes any."""

    text: str
    sizes: Mapping[str, int] = {}


class Diff(NamedTuple):
    """With neither `differences` nor `undecided`, the graphs agree where the `assumptions` hold."""

    differences: list[Difference]
    undecided: list[str]
    assumptions: list[Condition]


def diff(old: Result, new: Result, *, by_position: bool = False) -> Diff:
    """Compare two analyses. Inputs and outputs are paired by name, or `by_position`."""
    return _Comparison(old, new, by_position).found


class _Comparison:
    def __init__(self, old: Result, new: Result, by_position: bool) -> None:
        self.found = Diff([], [], [s.condition for s in old.assumptions])
        self._old, self._new, self._by_position = old, new, by_position
        self._facts = facts_of(old)
        self._sizes = symbols_in_order(old.inputs.values())
        self._premises = [s.condition for s in (*old.assumptions, *old.requirements)]
        self._premises += non_negative_sizes(old.inputs)
        for premise in self._premises:
            self._facts.learn(premise)
        # Each of the new graph's symbols in the old one's terms, or else under a name of its own.
        own = [*symbols_in_order(new.inputs.values()), *new.fresh_symbols]
        own += symbols_in_order(set(new.top.values.values()))
        self._meaning: dict[Symbol, Dim] = {s: Symbol(f"new {s.base}", *s.args[1:]) for s in own}
        self._is_old_known = True
        if old.errors:
            self.found.undecided.append(f"the old model can never run: {old.errors[0]}")
            return
        inputs = self._paired("input", _required(old, new), _required(new, old))
        outputs = self._paired("output", old.top.graph.outputs, new.top.graph.outputs)
        conditions = self._bind(inputs)
        numbers = _ValueNumbers(old, new, inputs, self._meaning)
        self._is_old_known = numbers.opaque[old].keys() <= numbers.opaque[new].keys()
        for key, node in numbers.opaque[new].items():
            if key not in numbers.opaque[old]:
                self.found.undecided.append(f"nothing is known of what {node} accepts")
        self._learn_of_fresh_symbols()
        self._compare_accepted_sizes(conditions, numbers.shared_nodes())
        if not new.errors:
            for ours, theirs in outputs:
                if numbers.top[old][ours] != numbers.top[new][theirs]:
                    self._compare_output(ours, theirs)

    def _paired(self, what: str, old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
        report = self.found.differences.append
        if self._by_position:
            if len(old) != len(new):
                report(Difference(f"the number of {what}s was {len(old)}, and is {len(new)}"))
            return list(zip(old, new, strict=False))
        for names, others, change in ((old, set(new), "gone"), (new, set(old), "new")):
            for name in names:
                if name not in others:
                    report(Difference(f"the {what} {name!r} is {change}"))
        if what == "output" and sorted(old) == sorted(new) and list(old) != list(new):
            report(Difference("the outputs are in another order"))
        return [(name, name) for name in old if name in new]

    def _bind(self, inputs: Iterable[tuple[str, str]]) -> list[tuple[Truth, str]]:
        """Say what the new inputs' symbols mean, and return what else their types require."""
        axes: list[tuple[Dim, Dim, str]] = []
        for ours, theirs in inputs:
            before, after = self._old.inputs[ours], self._new.inputs[theirs]
            if _kind(after) not in (_kind(before), _kind(UNKNOWN)) or (
                _rank(after) not in (_rank(before), None)
            ):
                text = f"the input {ours!r} was {clear_data(before)}, and is {clear_data(after)}"
                self.found.differences.append(Difference(text))
                continue
            old_dims = slots(before)
            for slot, size in slots(after).items():
                text = f"{slot} of the input {ours!r} must now be {size}"
                if slot.is_data and not isinstance(size, int):
                    given = old_dims.get(slot)
                    if isinstance(size, Symbol) and isinstance(given, (int, Expr)):
                        self._meaning[size] = given
                    elif (
                        isinstance(size, Formula) and size is given
                    ):  # such as the bool `cached[0]`
                        self._meaning |= {symbol: symbol for symbol in symbols_in(size)}
                elif slot in old_dims and not isinstance(old_dims[slot], Condition):
                    axes.append((size, old_dims[slot], text))
        sizes = [s for s in symbols_in_order(self._new.inputs.values()) if s.is_size]
        try:
            bound, _ = unify(self._facts, [(a, b) for a, b, _ in axes], sizes)
        except ShapeError as error:
            return [(FALSE, f"the inputs' sizes no longer fit: {error}")]
        self._meaning |= {s: size for s, size in bound.items() if size is not UNKNOWN}
        known = [(eq(self._translated(a), b), text) for a, b, text in axes if a is not UNKNOWN]
        signs = [(ge(self._meaning[s], 0), f"{s} cannot be negative") for s in sizes]
        return [*known, *signs]

    def _translated(self, item: Any) -> Any:
        """A formula of the new graph in the old one's terms."""
        with suppress(LimitError):
            return replaced(replaced(item, self._new.definitions), self._meaning)
        return UNKNOWN

    def _learn_of_fresh_symbols(self) -> None:
        for symbol, source in self._new.fresh_symbols.items():
            if source.definition is None:
                for bound in bounds_by_construction(symbol, source):
                    with suppress(LimitError, ShapeError):
                        self._facts.learn(self._translated(bound))
        for fresh, definition in self._old.definitions.items():
            self._facts.learn(eq(fresh, definition))

    def _compare_accepted_sizes(self, of_inputs: list[tuple[Truth, str]], shared: Set[str]) -> None:
        def check(statement: Statement, verb: str) -> None:
            origin = f" at {statement.origin}" if statement.origins else ""
            text = f"the new model {verb} {statement.condition}{origin}"
            self._check(self._translated(statement.condition), text, is_about_running=True)

        for claim, text in of_inputs:
            self._check(claim, text, is_about_running=True)
        for statement in self._new.assumptions:
            claim = self._translated(statement.condition)
            if not statement.origins:  # a rewrite rests on it
                check(statement, "assumes")
            elif not self._facts.proves(claim):  # the analysis chose it
                if isinstance(claim, Unknown) or find_sizes((claim, *self._premises)) is None:
                    self.found.undecided.append(f"the new model's shapes assume {statement}")
                    return
                self.found.assumptions.append(claim)
                self._take(claim)
        for statement in self._new.requirements:
            if shared.isdisjoint(statement.origins):
                check(statement, "requires")
            else:  # the old graph runs that very node too
                with suppress(LimitError, ShapeError):
                    self._facts.learn(self._translated(statement.condition))
        for error in self._new.errors[:1]:
            self._check(FALSE, f"the new model can never run: {error}", is_about_running=True)

    def _compare_output(self, ours: str, theirs: str) -> None:
        for before_if, before in _cases(self._old.top.values[ours]):
            for after_if, after in _cases(self._new.top.values[theirs]):
                unless = ~all_of(before_if, self._translated(after_if))
                if not self._facts.proves(unless):
                    self._compare_case(ours, clear_data(before), clear_data(after), unless)

    def _compare_case(self, name: str, before: Value, after: Value, unless: Truth) -> None:
        change = f"the output {name!r} was {before}, and is {after}"
        old_dims, new_dims = slots(before), slots(after)
        is_vague = Slot(Part.RANK) in old_dims or Slot(Part.RANK) in new_dims
        kinds = (*_kind(before), *_kind(after))
        is_alike = _kind(before) == _kind(after)
        if None in kinds or not (is_alike or Tensor in kinds):
            self.found.undecided.append(change)  # a list and an array may be the same sequence
        elif not is_alike or (old_dims.keys() != new_dims.keys() and not is_vague):
            self._check(unless, change)
        elif is_vague:
            self.found.undecided.append(change)
        else:
            for slot, size in old_dims.items():
                text = f"{slot} of the output {name!r} was {size}, and is {new_dims[slot]}"
                pair = replaced(size, self._old.definitions), self._translated(new_dims[slot])
                self._check(any_of(unless, eq(*pair)), text, pair=pair)

    def _take(self, condition: Condition) -> None:
        self._premises.append(condition)
        self._facts.learn(condition)

    def _check(
        self, claim: Truth, text: str, *, is_about_running: bool = False, pair: Sequence[Any] = ()
    ) -> None:
        if claim is TRUE or self._facts.proves(claim):
            return
        # Only the inputs can be chosen: a fresh symbol may never take a solver's value.
        is_open = isinstance(claim, Unknown) or not claim.symbols.issubset(self._sizes)
        if is_open or (is_about_running and not self._is_old_known):
            self.found.undecided.append(text)
            return
        assert isinstance(claim, Condition)
        if (sizes := self._counterexample(claim)) is None:
            self.found.undecided.append(text)
            return
        met = frozenset().union(*map(symbols_in, pair))
        if met and met.issubset(self._sizes):
            text += ": {} against {}".format(*(value_at(size, sizes) for size in pair))
        self.found.differences.append(Difference(text, sizes))
        if is_about_running and find_sizes((claim, *self._premises)) is not None:
            self._take(claim)  # so that later differences are shown where both graphs run

    def _counterexample(self, claim: Condition) -> dict[str, int] | None:
        """Sizes for all the inputs, non-empty if that can be."""
        wanted = {size: 1 for size in self._sizes if size.is_size}
        if (sizes := find_sizes((~claim, *self._premises), near=wanted)) is None:
            return None
        return {s.name: sizes[s.name] for s in self._sizes if s.name in sizes}


def _required(result: Result, other: Result) -> list[str]:
    """The inputs, without the weights that only this graph lists among them."""
    return [n for n in result.inputs if n not in result.top.graph.defaults or n in other.inputs]


def _cases(value: Value) -> Iterator[tuple[Truth, Value]]:
    """What a value may be, each under a condition that excludes the others."""
    rest: Truth = TRUE
    cases: Sequence[tuple[Truth, Value]] = cases_of(value)
    for test, case in cases or [(TRUE, value)]:
        yield all_of(rest, test), case
        rest = all_of(rest, ~test)


def _kind(value: Value) -> tuple[object, ...]:
    """The variant and the dtype, with None for what is not known."""
    if isinstance(value, Unknown):
        return (None,)
    return type(value), getattr(value, "dtype", ""), getattr(value, "optional", False)


def _rank(value: Value) -> int | None:
    return value.rank if isinstance(value, Tensor) else None


class _ValueNumbers:
    """Global value numbering over both graphs, by which data-dependent sizes can be compared.

    Values with one number are computed alike from the same inputs and like-named weights. Where
    two have fresh symbols, the new one's are added to `meaning` as the old one's.
    """

    def __init__(
        self,
        old: Result,
        new: Result,
        inputs: Sequence[tuple[str, str]],
        meaning: dict[Symbol, Dim],
    ) -> None:
        self.top: dict[Result, Mapping[str, int]] = {}
        self.opaque: dict[Result, dict[int, Node]] = {old: {}, new: {}}  # the nodes without a rule
        self._nodes: dict[Result, dict[Node, int]] = {old: {}, new: {}}
        self._numbers: dict[Hashable, int] = {}
        self._old_values: dict[int, Value] = {}
        self._old, self._new, self._meaning = old, new, meaning
        self._unmatched = set(new.fresh_symbols)
        for side, result in enumerate((old, new)):
            given = {name: self._number(("own", side, name)) for name in result.inputs}
            given |= {name: self._number(("weight", name)) for name in result.top.graph.defaults}
            given |= {pair[side]: self._number(("input", pair)) for pair in inputs}
            self.top[result] = self._graph(result, result.top, ChainMap(given))

    def shared_nodes(self) -> set[str]:
        """The new graph's top-level nodes that the old one has too, as origins name them."""
        old = {self._nodes[self._old][node] for node in self._old.top.nodes}
        new, top = self._nodes[self._new], set(self._new.top.nodes)
        shared = {node for node in top if new[node] in old}
        return set(map(str, shared)).difference(str(node) for node in new if node not in shared)

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _graph(self, result: Result, graph: GraphResult, scope: ChainMap[str, int]) -> Any:
        for name in graph.graph.constants:
            value = graph.values[name]
            scope[name] = self._by_content(result, value, self._number(("weight", name, value)))
        for node in graph.nodes:
            operands = tuple(scope.get(name) for name in flattened(node.inputs))
            regions = tuple(
                (name, self._region(result, region, scope))
                for name, region in graph.regions.get(node, {}).items()
            )
            attributes = repr(sorted(node.attributes.items()))
            # A constant node's attribute has only the shape of a weight, so its name counts too.
            names = () if operands or regions else tuple(node.outputs)
            key = self._number((node.op, node.version, attributes, operands, regions, names))
            self._nodes[result][node] = key
            if node.op in result.missing_rules:
                self.opaque[result][key] = node
            for index, name in enumerate(node.outputs):
                if name:
                    number = self._number((key, index))
                    self._match(result, number, graph.values[name])
                    scope[name] = self._by_content(result, graph.values[name], number)
        return scope

    def _region(self, result: Result, region: GraphResult, outer: ChainMap[str, int]) -> Hashable:
        if not has_run(region):
            return None
        depth, inputs = len(outer.maps), enumerate(region.graph.inputs)
        given = {name: self._number(("argument", depth, index)) for index, name in inputs}
        # A region's values are not matched: one body may run on other operands in each graph.
        unmatched, self._unmatched = self._unmatched, set()
        scope = self._graph(result, region, outer.new_child(given))
        self._unmatched = unmatched
        return tuple(scope.get(name) for name in region.graph.outputs)

    def _match(self, result: Result, number: int, value: Value) -> None:
        if result is self._old:
            self._old_values.setdefault(number, value)
        elif number in self._old_values and not self._unmatched.isdisjoint(free_symbols(value)):
            before = slots(self._old_values[number])
            for slot, size in slots(value).items():
                if size in self._unmatched and before.get(slot, UNKNOWN) is not UNKNOWN:
                    self._meaning[size] = before[slot]
                    self._unmatched.remove(size)

    def _by_content(self, result: Result, value: Value, otherwise: int) -> int:
        """Content that is known in full is numbered as such, however it was computed."""
        if not isinstance(value, Tensor) or not value.data or UNKNOWN in value.data:
            return otherwise
        if not free_symbols(value).isdisjoint(result.fresh_symbols):
            return otherwise
        data: Any = value.data
        if free_symbols(value) and not all(isinstance(e, (int, Formula)) for e in data):
            return otherwise
        if result is not self._old:
            data = tuple(replaced(element, self._meaning) for element in data)
        return self._number((value.dtype, value.shape, data))
