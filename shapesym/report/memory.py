"""The peak of the live activations, when the nodes run in order, and the bytes of the weights."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Expr,
    Known,
    Symbol,
    Unknown,
    ge,
    le,
    maximum,
    product,
    select,
    symbols_in,
    total,
)
from shapesym.dims.nodes import sort_key
from shapesym.dims.polynomial import combine, factors_of, from_terms, terms_of
from shapesym.dims.traversal import Substitution
from shapesym.engine import GraphResult, Node, Result
from shapesym.engine.fixed_sizes import Sizes
from shapesym.engine.graph import Scheduler
from shapesym.engine.result import facts_of
from shapesym.engine.walk import reanalysed
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_PEAK_PROOFS, MAX_PEAKS, QUICK
from shapesym.report.magnitudes import (
    Names,
    Point,
    amount,
    leading_term,
    realistic_points,
    size_at,
    winners,
)
from shapesym.report.provenance import Definitions, has_run
from shapesym.report.styles import short_labels
from shapesym.report.terminal import Ink, Line, aligned, counted, section
from shapesym.values import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    Visitor,
    free_symbols,
)
from shapesym.values.cases import of_cases

_INKS = (Ink.VALUE, Ink.FAINT)

_SIZED_DTYPE = re.compile(r"(?:u?int|b?float|complex)([0-9]{1,3})(?:_\w+)?")

_MAX_RIVALS = 64  # that each peak is compared with, which keeps the work linear


class Peak(NamedTuple):
    """The bytes that are live while a node runs. `region` names the one that holds it, if any."""

    bytes: Known
    node: str
    region: str = ""

    @property
    def place(self) -> str:
        return f"{self.node}, in {self.region}" if self.region else self.node


@dataclass(frozen=True)
class Memory:
    """The `peaks` of which any may be the highest, and the values of unknown size.

    The peaks that win at realistic sizes come first. One in a region counts as if the region ran,
    which makes the highest an upper bound. The `weights` are not part of any peak.
    """

    peaks: tuple[Peak, ...]
    uncounted: tuple[str, ...]
    fresh_symbols: Mapping[Symbol, str]  # those in the peaks, each with the node that made it
    weights: Known = 0
    _winners: Mapping[Known, Point] | None = field(default=None, repr=False, compare=False)
    _names: Names | None = field(default=None, repr=False, compare=False)

    @property
    def bytes(self) -> Dim:
        """The highest peak as one formula, without the weights and the `uncounted` values."""
        return maximum(*(peak.bytes for peak in self.peaks)) if self.peaks else 0

    def __str__(self) -> str:
        return self.text()

    def text(self, colour: bool = False, *, every_peak: bool = False) -> str:
        """The peaks that win at realistic sizes, or every one, and what they leave out."""
        peaks, likely, names = self.peaks or [Peak(0, "")], self._winners or {}, self._names or {}
        shown = peaks if every_peak else peaks[: min(len(likely) or 1, MAX_PEAKS)]
        lines = []
        for peak in shown:
            size = f"{amount(peak.bytes, names)} bytes"
            point = likely.get(peak.bytes)
            if point and (term := leading_term(peak.bytes, point, names)):
                lines.append(Line(1, [size], _INKS))
                lines.append(Line(2, [f"leading term {term}; at {peak.place}"], [Ink.FAINT]))
            else:
                lines.append(Line(1, [size, peak.place], _INKS))
        lines += [Line(1, [remark]) for remark in self._remarks(shown, names)]
        kind = ["at most"] if any(peak.region for peak in peaks) else []
        if len(peaks) > 1:
            kind.append("the greatest of")
        title = f"peak memory, {' '.join(kind)}" if kind else "peak memory"
        return "\n".join(aligned(section(title, lines), colour, gap=4))

    def _remarks(self, shown: Sequence[Peak], names: Names) -> Iterator[str]:
        if (hidden := len(self.peaks) - len(shown)) > 0:
            yield f"and {hidden} more, not ruled out at other sizes; --every-peak lists them"
        met = frozenset().union(*(symbols_in(peak.bytes) for peak in shown))
        yield from (f"{s} comes from {node}" for s, node in self.fresh_symbols.items() if s in met)
        if self.weights != 0:
            yield f"plus {amount(self.weights, names)} bytes of weights"
        if self.uncounted:
            rest = counted(len(self.uncounted), "value")
            yield f"not counting {rest} of unknown size, such as {self.uncounted[0]}"


def peak_memory(result: Result, at: Mapping[Any, int] | None = None) -> Memory:
    """The inputs, and what depends on them from its node to its last use."""
    sizes = None if at is None else Sizes(result, at)
    stored: set[str] = set()
    if sizes is not None and result.top.regions:
        # At small sizes the content of an activation may be known, but it still takes room.
        values = Definitions(result.top).all
        stored = {each.name for each in values if not _is_size_arithmetic(each.value)}
        result = reanalysed(result, sizes.equalities) or result  # which tells the branches taken
    facts = facts_of(result, QUICK)
    if sizes is not None:
        for equality in sizes.equalities:  # the bounds of fresh sizes rest on them
            facts.learn(equality)
    liveness = _Liveness(result.top, sizes, stored, every_node=False)
    points = realistic_points(result, facts)
    first: dict[Known, Peak] = {}
    for moment in liveness.undominated(facts):
        peak = _at_last_trip(facts, result, liveness.peak(moment))
        first.setdefault(peak.bytes, peak)
    peaks = tuple(first[size] for size in possible_maxima(facts, list(first), points))
    used = frozenset().union(*(symbols_in(peak.bytes) for peak in peaks))
    return Memory(
        peaks,
        tuple(liveness.uncounted),
        {s: source.origin for s, source in result.fresh_symbols.items() if s in used},
        combine((size, 1) for size in liveness.weights.values()),
        winners([peak.bytes for peak in peaks], points) if peaks else {},
        short_labels(result),
    )


def live_bytes(result: Result) -> list[Peak]:
    """The live bytes at each node that makes an activation, in running order."""
    liveness = _Liveness(result.top, None, set(), every_node=True)
    return list(map(liveness.peak, liveness.moments))


def possible_maxima(facts: Facts, sizes: Sequence[Known], points: Sequence[Point]) -> list[Known]:
    """The sizes that are not proved to lose everywhere, those that win at the points first.

    The points also pick the proofs that are worth trying, of which there is a fixed number.
    """
    if len(sizes) < 2:
        return list(sizes)
    sampled = {size: [size_at(size, point) for point in points] for size in sizes}
    kept = dict.fromkeys([*winners(sizes, points), *sorted(sizes, key=lambda s: -sum(sampled[s]))])
    pairs = (
        (rival, size)
        for rival in list(kept)
        for size in reversed(list(kept))
        if rival != size and rival in kept and all(map(operator.ge, sampled[rival], sampled[size]))
    )
    if len(sizes) <= MAX_PEAK_PROOFS:
        for rival, size in islice(pairs, MAX_PEAK_PROOFS):
            with suppress(LimitError):
                if facts.proves(ge(rival, size)):
                    del kept[size]
    return list(kept)


def _at_last_trip(facts: Facts, result: Result, peak: Peak) -> Peak:
    """A peak in a region, with each fresh size at its upper bound if that gives the most."""
    if not peak.region:
        return peak
    size = peak.bytes
    for symbol in sorted(symbols_in(size), key=sort_key):
        source = result.fresh_symbols.get(symbol)
        if source is not None and not isinstance(source.high, Unknown):
            with suppress(ArithmeticError, LimitError, ShapeError):
                most = Substitution({symbol: source.high})(size)
                with facts.scope(le(symbol, source.high)):
                    size = most if facts.proves(ge(most, size)) else size
    return peak._replace(bytes=size)


class _Moment(NamedTuple):
    """The live bytes while a node runs, as a coefficient for each monomial met so far."""

    coefficients: tuple[int, ...]
    node: Node | str
    region: str


_Terms = Sequence[tuple[int, int]]  # a size, as the number of each monomial with its coefficient


class _Liveness:
    """One pass over the nodes. To build a formula at each would cost more than the analysis did."""

    def __init__(
        self, top: GraphResult, sizes: Sizes | None, stored: set[str], *, every_node: bool
    ) -> None:
        self.moments: list[_Moment] = []  # unless at `every_node`, only just before a value dies
        self.uncounted: list[str] = []
        self.weights: dict[object, Known] = {}
        self._stored, self._every_node = stored, every_node
        self._scheduler = Scheduler()
        self._bytes = cache(lambda value: byte_count(sizes.value(value) if sizes else value))
        self._terms: dict[tuple[int, bool], _Terms | None] = {}
        self._monomials: dict[Expr | int, int] = {1: 0}
        self._live = [0]
        graph = top.graph
        for name in graph.defaults:  # older exporters list every weight as an input
            self._count_weight(top, name)
        inputs = [name for name in graph.inputs if name not in graph.defaults]
        for name in inputs:  # the caller owns them, so they never die
            self._allocate(name, top.values[name])
        self._run(top, "", set(inputs), {})
        if inputs and not self.moments:
            self.moments.append(_Moment(tuple(self._live), "the inputs", ""))

    def _run(
        self, graph: GraphResult, label: str, active: set[str], held: dict[str, _Terms]
    ) -> None:
        """`active` has the activations so far, and `held` those that this graph is to free."""
        for name in graph.graph.constants:
            self._count_weight(graph, name)
        uses = [self._uses(node) for node in graph.nodes]
        last_use = {name: index for index, names in enumerate(uses) for name in names}
        last_use |= dict.fromkeys(graph.graph.outputs, len(uses))
        rising: Node | None = None  # the last node to allocate, if nothing has died since
        for index, (node, used) in enumerate(zip(graph.nodes, uses, strict=True)):
            if node.regions:
                self._run_regions(graph, node, active.intersection(used))
            elif active.isdisjoint(used):
                if not used and any(isinstance(a, Tensor) for a in node.attributes.values()):
                    self._count_weight(graph, *node.outputs)  # a constant that is a node
                continue
            for name in filter(None, node.outputs):
                active.add(name)
                if terms := self._allocate(name, graph.values[name]):
                    held[name], rising = terms, node
            if self._every_node:
                self.moments.append(_Moment(tuple(self._live), node, label))
            for name in (*used, *node.outputs):
                if name in held and last_use.get(name, index) == index:
                    self._record(rising, label)
                    self._add(held.pop(name), -1)
                    rising = None
        self._record(rising, label)
        for terms in held.values():
            self._add(terms, -1)

    def _run_regions(self, graph: GraphResult, node: Node, around: set[str]) -> None:
        for name, region in graph.regions.get(node, {}).items():
            if has_run(region):
                inputs = region.graph.inputs
                used = set(region.graph.outputs).union(*map(self._uses, region.nodes))
                held = {i: self._allocate(i, region.values[i]) for i in inputs if i in used}
                active = around.difference(region.values).union(inputs)
                self._run(region, f"{name} of {node}", active, held)

    def _uses(self, node: Node) -> Sequence[str]:
        names: Any = node.inputs
        if node.regions or not {str}.issuperset(map(type, names)):
            return self._scheduler.uses(node)
        plain: Sequence[str] = names
        return plain

    def _record(self, node: Node | None, label: str) -> None:
        if node is not None and not self._every_node:
            self.moments.append(_Moment(tuple(self._live), node, label))

    def _add(self, terms: _Terms, sign: int) -> None:
        for number, coefficient in terms:
            self._live[number] += sign * coefficient

    def _allocate(self, name: str, value: Value) -> _Terms:
        key = id(value), name in self._stored
        if key not in self._terms:
            takes_room = name in self._stored or not _is_size_arithmetic(value)
            self._terms[key] = self._numbered(self._bytes(value)) if takes_room else ()
        if (terms := self._terms[key]) is None:
            self.uncounted.append(name)
            return ()
        self._add(terms, 1)
        return terms

    def _numbered(self, size: Dim) -> _Terms | None:
        if isinstance(size, Unknown):
            return None
        terms, constant = terms_of(size)
        numbered = [(self._monomials.setdefault(m, len(self._monomials)), c) for m, c in terms]
        self._live += [0] * (len(self._monomials) - len(self._live))
        return [(0, constant), *numbered] if constant else numbered

    def _count_weight(self, graph: GraphResult, *names: str) -> None:
        for name in filter(None, names):
            if isinstance(size := self._bytes(graph.values[name]), Unknown):
                self.uncounted.append(name)
            else:
                self.weights[graph.graph, name] = size  # once, however often a function is called

    def peak(self, moment: _Moment) -> Peak:
        terms: dict[Any, int] = dict(zip(self._monomials, moment.coefficients, strict=False))
        constant = terms.pop(1)
        return Peak(from_terms(terms, constant), str(moment.node), moment.region)

    def undominated(self, facts: Facts) -> list[_Moment]:
        """The moments, in order, that no other one covers term by term."""
        is_size = cache(lambda atom: (low := facts.bounds(atom)[0]) is not None and low >= 0)
        signed = [
            number
            for monomial, number in self._monomials.items()
            if isinstance(monomial, Expr) and not all(map(is_size, factors_of(monomial)))
        ]
        first: dict[tuple[int, ...], _Moment] = {}
        for moment in self.moments:
            row = moment.coefficients + (0,) * (len(self._live) - len(moment.coefficients))
            # A monomial that may be negative is compared both ways, so only an equal one covers it.
            first.setdefault((*row, *[-row[number] for number in signed]), moment)
        kept: dict[tuple[int, ...], None] = {}
        for row in sorted(first, key=sum, reverse=True):  # none covers one with a greater sum
            if not any(all(map(operator.ge, rival, row)) for rival in islice(kept, _MAX_RIVALS)):
                kept[row] = None
        return [moment for row, moment in first.items() if row in kept]


def _is_size_arithmetic(value: Value) -> bool:
    """Whether the content follows from the sizes alone, and so need not be stored."""
    if not isinstance(value, Tensor) or value.data is None or UNKNOWN in value.data:
        return False
    return all(symbol.is_size for symbol in free_symbols(value))


def byte_count(value: Value) -> Dim:
    """The bytes of a value's elements, packed; of one that may be absent, when it is present."""
    try:
        return _Bytes().visit(value)
    except LimitError:
        return UNKNOWN


def _packed(shape: Shape | None, dtype: str | None) -> Dim:
    match = _SIZED_DTYPE.fullmatch("int8" if dtype == "bool" else dtype or "")
    if match is None or shape is None:
        return UNKNOWN
    return (product(shape) * int(match[1]) + 7) // 8


class _Bytes(Visitor[Dim]):
    def visit_unknown(self, value: Value) -> Dim:
        return UNKNOWN

    def visit_null(self, value: Null) -> Dim:
        return 0

    def visit_tensor(self, value: Tensor) -> Dim:
        if value.cases:
            test, then = value.cases[0]
            return select(test, self.visit(then), self.visit(of_cases(value.cases[1:])))
        return _packed(value.shape, value.dtype)

    def visit_list(self, value: TensorList) -> Dim:
        return total(map(self.visit, value.items))

    def visit_array(self, value: RankedTensorArray) -> Dim:
        if value.blank or value.size == 0:
            return 0
        hint = value.shape_hint
        if hint is None or UNKNOWN not in hint:
            return _packed(hint, value.dtype) * value.size
        axis = hint.index(UNKNOWN)
        return _packed((*hint[:axis], value.total(axis), *hint[axis + 1 :]), value.dtype)
