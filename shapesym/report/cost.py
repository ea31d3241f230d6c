"""The multiply-adds of a graph, as formulas.

Operators state their work with `facts.count_macs`, which an analysis ignores. Here each distinct
rule application is made once more, on the values that the analysis found, with facts that listen.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from math import factorial
from typing import Any, NamedTuple

from shapesym.dims import (
    FALSE,
    UNKNOWN,
    ConditionLike,
    Dim,
    Known,
    Symbol,
    Truth,
    Unknown,
    ge,
    product,
    select,
    symbols_in,
    total,
)
from shapesym.dims.polynomial import factors_of, terms_of
from shapesym.engine import GraphResult, Node, Registry, Result
from shapesym.engine.bindings import with_bound_attributes
from shapesym.engine.control_flow.scopes import replaced
from shapesym.engine.fixed_sizes import Sizes
from shapesym.engine.graph import Operand, Scheduler
from shapesym.engine.result import facts_of, learn_all
from shapesym.errors import InputError, LimitError
from shapesym.facts import Facts
from shapesym.limits import MAX_COST_ROWS, MAX_SUMMED_TRIPS, QUICK
from shapesym.report.magnitudes import Names, Point, amount, leading_term, realistic_points, size_at
from shapesym.report.provenance import has_run
from shapesym.report.styles import short_labels
from shapesym.report.terminal import Ink, Line, aligned, section
from shapesym.values import Value, free_symbols

_MAX_ROW_TEXT = 72


class Work(NamedTuple):
    """The multiply-adds of one node, over all the times that it runs."""

    macs: Known
    node: Node


@dataclass(frozen=True)
class Cost:
    """The multiply-adds in all, without those of the `uncounted` nodes, which each have a reason.

    Where the data chooses between branches the dearer one counts, and `is_upper_bound` is set.
    """

    macs: Known
    by_operator: Mapping[str, Known]
    nodes: tuple[Work, ...]
    uncounted: Mapping[Node, str]
    is_upper_bound: bool
    _point: Point = field(repr=False, compare=False)  # realistic sizes, by which the text sorts
    _names: Names = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text()

    def text(self, colour: bool = False) -> str:
        """The total, and the operators and nodes that are dearest at realistic sizes."""
        summary = [Line(1, [amount(self.macs, self._names)], [Ink.VALUE])]
        if term := leading_term(self.macs, self._point, self._names):
            summary.append(Line(2, [f"leading term {term}"], [Ink.FAINT]))
        alike: dict[tuple[Known, str], list[Node]] = {}
        for macs, node in self.nodes:
            alike.setdefault((macs, node.op), []).append(node)
        nodes = [(macs, _first_of(members)) for (macs, _), members in alike.items()]
        operators = [(macs, op) for op, macs in self.by_operator.items()]
        reasons: dict[tuple[str, str], list[Node]] = {}
        for node, why in self.uncounted.items():
            reasons.setdefault((node.op, why), []).append(node)
        title = "multiply-adds of the nodes counted" if self.uncounted else "multiply-adds"
        blocks = {
            f"{title}, at most" if self.is_upper_bound else title: summary,
            "by operator": self._dearest(operators),
            "dearest nodes": self._dearest(nodes),
            "not counted": [Line(1, [_first_of(own), why]) for (_, why), own in reasons.items()],
        }
        sections = (aligned(section(title, own), colour, gap=4) for title, own in blocks.items())
        return "\n".join(line for lines in sections for line in lines)

    def _dearest(self, rows: list[tuple[Known, str]]) -> list[Line]:
        rows = sorted(rows, key=lambda row: -size_at(row[0], self._point))[:MAX_COST_ROWS]
        texts = [self._brief(macs) for macs, _ in rows]
        if all(isinstance(macs, int) for macs, _ in rows):
            texts = [text.rjust(len(texts[0])) for text in texts]
        inks = (Ink.VALUE, Ink.FAINT)
        return [Line(1, [text, what], inks) for text, (_, what) in zip(texts, rows, strict=True)]

    def _brief(self, macs: Known) -> str:
        text = amount(macs, self._names)
        if len(text) > _MAX_ROW_TEXT and (term := leading_term(macs, self._point, self._names)):
            return f"leading term {term}"
        return text


def _first_of(nodes: Sequence[Node]) -> str:
    return f"{nodes[0]}, and {len(nodes) - 1} more like it" if len(nodes) > 1 else str(nodes[0])


def cost(result: Result, at: Mapping[Any, int] | None = None) -> Cost:
    """The cost of an analysed graph, with its nodes in running order."""
    if result.registry is None:
        raise InputError("the cost needs the rules and the attributes, which a loaded dump lacks")
    counter = _Counter(result, result.registry, None if at is None else Sizes(result, at))
    tally = counter.graph(result.top, ChainMap())
    return Cost(
        tally.get(None, 0),
        {key: macs for key, macs in tally.items() if isinstance(key, str) and macs != 0},
        tuple(Work(macs, key) for key, macs in tally.items() if isinstance(key, Node)),
        counter.uncounted,
        counter.is_upper_bound,
        realistic_points(result, facts_of(result, QUICK))[0],
        short_labels(result),
    )


class _Meter(Facts):
    """Facts that keep what a rule says of its work."""

    def __init__(self) -> None:
        super().__init__(effort=QUICK)
        self.counts: list[Sequence[Dim]] = []

    def count_macs(self, *factors: Dim) -> None:
        self.counts.append(factors)

    def try_assume(self, choice: ConditionLike) -> bool:
        return self.proves(choice)  # only what the analysis has listed may be assumed


# Multiply-adds by node, by operator, and under None in all. Each sum is taken before a branch or
# a loop applies to it, so that it has one conditional and not one for each node.
_Tally = dict[Node | str | None, Known]


class _Counter:
    def __init__(self, result: Result, registry: Registry, sizes: Sizes | None) -> None:
        self.uncounted: dict[Node, str] = {}
        self.is_upper_bound = False
        self._result, self._find_rule = result, cache(registry.find)
        self._facts = _Meter()
        learn_all(self._facts, result)
        self._facts.reserve(result.fresh_symbols)
        self._at: Callable[[Any], Any] = sizes.formula if sizes else self._facts.simplify
        self._failed = {error.node for error in result.errors}
        self._scheduler = Scheduler()
        self._applications: dict[tuple[Any, ...], Dim] = {}

    def graph(self, graph: GraphResult, outer: ChainMap[str, Value]) -> _Tally:
        """The work of one run of a graph."""
        values = outer.new_child(graph.values)
        parts: dict[Node | str | None, list[Known]] = {}
        for node in graph.nodes:
            for key, macs in self._node(node, graph, values):
                parts.setdefault(key, []).append(macs)
        return {key: _known(total(summands)) for key, summands in parts.items()}

    def _node(
        self, node: Node, graph: GraphResult, values: ChainMap[str, Value]
    ) -> Iterator[tuple[Node | str | None, Known]]:
        if node in self._failed:
            self.uncounted[node] = "it can never run"
        elif self._find_rule(node.op, node.version) is None:
            self.uncounted[node] = "it has no rule"
        elif node.regions:
            for tally in self._regions(node, graph, values):
                yield from tally.items()
            # Only a rule whose regions are optional, as in FlexAttention, applies without them.
            if not isinstance(own := self._own_work(node, values), Unknown) and own != 0:
                yield from ((key, own) for key in (node, node.op, None))
        elif isinstance(macs := self._own_work(node, values), Unknown):
            self.uncounted[node] = "its work does not follow from known sizes"
        elif macs != 0:
            yield from ((key, macs) for key in (node, node.op, None))

    def _own_work(self, node: Node, values: Mapping[str, Value]) -> Dim:
        operands = _operands(node.inputs, values)
        key = node.op, node.version, id(node.attributes), len(node.outputs), _identities(operands)
        if key not in self._applications:
            self._applications[key] = self._apply(node, operands)
        return self._applications[key]

    def _apply(self, node: Node, operands: list[Any]) -> Dim:
        facts, rule = self._facts, self._find_rule(node.op, node.version)
        assert rule is not None
        facts.counts.clear()
        if self._result.bindings:
            node = with_bound_attributes(node, rule, self._result.bindings)
        try:
            with facts.scope():
                rule(facts, node, operands, {})
            macs = total(map(product, facts.counts))
        except Exception:  # the analysis has warned of a rule that fails
            return UNKNOWN
        is_new = not symbols_in(macs).isdisjoint(facts.fresh_symbols)
        found: Dim = UNKNOWN if is_new else self._at(macs)
        return found

    def _regions(
        self, node: Node, graph: GraphResult, values: ChainMap[str, Value]
    ) -> Iterator[_Tally]:
        """The work of each region, over one run of its node."""
        found: list[tuple[Truth, _Tally]] = []
        for region in filter(has_run, graph.regions.get(node, {}).values()):
            if (guard := self._at(region.guard)) is not FALSE:
                tally = self.graph(region, values)
                found.append((guard, self._repeated(tally, region, node, values)))
        if len(found) == 2 and all(isinstance(guard, Unknown) for guard, _ in found):
            (_, then), (_, otherwise) = found
            self.is_upper_bound |= then.get(None, 0) != otherwise.get(None, 0)
            is_dearer = self._facts.simplify(ge(then.get(None, 0), otherwise.get(None, 0)))
            found = [(is_dearer, then), (~is_dearer, otherwise)]
        if len(found) == 2 and found[1][0] is ~found[0][0]:  # one conditional, not a sum of two
            (test, then), (_, otherwise) = found
            sides = {key: (then.get(key, 0), otherwise.get(key, 0)) for key in then | otherwise}
            taken = {key: _known(select(test, *pair)) for key, pair in sides.items()}
            yield {key: macs for key, macs in taken.items() if macs != 0}
            return
        for guard, tally in found:
            if guard is not FALSE:
                yield {key: _known(select(guard, macs, 0)) for key, macs in tally.items()}

    def _repeated(
        self, tally: _Tally, region: GraphResult, node: Node, values: Mapping[str, Value]
    ) -> _Tally:
        """The work of all the runs of a region. If one node's is unknown, none is counted."""
        if not tally or (region.trips == 1 and region.repeats == 1 and region.trip is None):
            return tally
        # A fresh size that does not come from outside may differ from trip to trip.
        used = (values[name] for name in self._scheduler.uses(node))
        steady = frozenset().union(*map(free_symbols, used))
        varying = self._result.fresh_symbols.keys() - steady - {region.trip}
        definitions = {s: d for s, d in self._result.definitions.items() if s in varying}
        trips, repeats = self._at(region.trips), self._at(region.repeats)

        @cache
        def over_trips(macs: Known) -> Dim:
            once = self._at(replaced(macs, definitions))
            if not varying.isdisjoint(symbols_in(once)):
                return UNKNOWN
            with suppress(LimitError):
                return product([_sum_over(once, region.trip, trips), repeats])
            return UNKNOWN

        summed = {key: over_trips(macs) for key, macs in tally.items()}
        if UNKNOWN not in summed.values():
            return {key: _known(macs) for key, macs in summed.items()}
        why = f"its work over the trips of {node} has no formula"
        self.uncounted |= {key: why for key in tally if isinstance(key, Node)}
        return {}


def _sum_over(summand: Dim, trip: Symbol | None, count: Dim) -> Dim:
    """The sum for `trip` from 0 to below `count`.

    A polynomial is summed by Newton's forward differences: `p + 3*trip` has the differences `p`
    and 3 at 0, so its sum is `p*C(count, 1) + 3*C(count, 2)`. Anything else is summed trip by trip.
    """
    if isinstance(summand, Unknown) or trip is None or trip not in symbols_in(summand):
        return summand * count
    monomials = [factors_of(monomial) for monomial, _ in terms_of(summand)[0]]
    if any(atom is not trip and trip in atom.symbols for atoms in monomials for atom in atoms):
        if not isinstance(count, int) or count > MAX_SUMMED_TRIPS:
            return UNKNOWN
        return total(replaced(summand, {trip: number}) for number in range(count))
    degree = max(atoms.count(trip) for atoms in monomials)
    row = [replaced(summand, {trip: number}) for number in range(degree + 1)]
    terms = []
    for order in range(1, degree + 2):
        terms.append(row[0] * (product(count - k for k in range(order)) // factorial(order)))
        row = [after - before for before, after in pairwise(row)]
    return total(terms)


def _known(size: Dim) -> Known:
    assert not isinstance(size, Unknown)
    return size


def _operands(operands: Sequence[Operand], values: Mapping[str, Value]) -> list[Any]:
    return [
        values.get(item) if isinstance(item, str) else _operands(item, values) for item in operands
    ]


def _identities(operands: list[Any]) -> tuple[Any, ...]:
    return tuple([_identities(item) if type(item) is list else id(item) for item in operands])
