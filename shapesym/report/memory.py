"""The peak of the live activations, when the nodes run in order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any, NamedTuple

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Expr,
    Known,
    Symbol,
    Unknown,
    any_of,
    ge,
    le,
    maximum,
    product,
    select,
    symbols_in,
    total,
)
from shapesym.dims.nodes import Sum, sort_key
from shapesym.dims.polynomial import common_factor, divide_exactly, factors_of, terms_of
from shapesym.dims.traversal import Substitution, value_at
from shapesym.engine import GraphResult, Result
from shapesym.engine.fixed_sizes import Sizes
from shapesym.engine.graph import Scheduler
from shapesym.engine.result import facts_of
from shapesym.engine.walk import reanalysed
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_PEAKS, QUICK
from shapesym.report.provenance import Definitions, has_run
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

_MAX_RIVALS = 48  # of each size, which keeps the work linear
_MAX_EXAMINED = 192  # each against the favourites
_FAVOURITES = 10
_SAMPLES = 16  # of each magnitude
_SAMPLE_BITS = (6, 12, 12, 24)  # the last finds what wins only at huge sizes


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
    """The `peaks` of which any may be the highest, and the activations of unknown size.

    The likeliest peaks come first. One in a region counts as if the region ran, which makes the
    highest an upper bound.
    """

    peaks: tuple[Peak, ...]
    uncounted: tuple[str, ...]
    fresh_symbols: Mapping[Symbol, str]  # those in the peaks, each with the node that made it

    @property
    def bytes(self) -> Dim:
        """The highest peak as one formula, without the `uncounted` values."""
        return maximum(*(peak.bytes for peak in self.peaks)) if self.peaks else 0

    def __str__(self) -> str:
        return self.text()

    def text(self, colour: bool = False) -> str:
        peaks = self.peaks or [Peak(0, "")]
        shown, hidden = peaks[:MAX_PEAKS], len(peaks) - MAX_PEAKS
        lines = [Line(1, [f"{_grouped(peak.bytes)} bytes", peak.place], _INKS) for peak in shown]
        remarks = [f"and {hidden} more, not ruled out; --at tells the highest"] * (hidden > 0)
        met = frozenset().union(*(symbols_in(peak.bytes) for peak in shown))
        remarks += [f"{s} comes from {node}" for s, node in self.fresh_symbols.items() if s in met]
        if self.uncounted:
            rest = counted(len(self.uncounted), "value")
            remarks.append(f"not counting {rest} of unknown size, such as {self.uncounted[0]}")
        lines += [Line(1, [remark]) for remark in remarks]
        kind = ["at most"] * any(p.region for p in peaks) + ["the greatest of"] * (len(peaks) > 1)
        title = f"peak memory, {' '.join(kind)}" if kind else "peak memory"
        return "\n".join(aligned(section(title, lines), colour, gap=4))


def _grouped(size: Known) -> str:
    return f"{size:,}" if isinstance(size, int) else str(size)


def peak_memory(result: Result, at: Mapping[Any, int] | None = None) -> Memory:
    """Inputs and what depends on them, each live from its node to its last use."""
    sizes = None if at is None else Sizes(result, at)
    stored: set[str] = set()
    if sizes is not None and result.top.regions:
        # At small sizes the content of an activation may be known, but it still takes room.
        values = Definitions(result.top).all
        stored = {each.name for each in values if not _is_size_arithmetic(each.value)}
        result = reanalysed(result, sizes.equalities) or result  # which tells the branches taken
    facts = facts_of(result, QUICK)
    for equality in sizes.equalities if sizes else ():  # the bounds of fresh sizes rest on them
        facts.learn(equality)
    liveness = _Liveness(sizes, stored)
    peaks = _highest(facts, liveness.totals(result.top, "", set(), 0))
    if any(peak.region for peak in peaks):
        peaks = _highest(facts, [_in_last_round(facts, result, peak) for peak in peaks])
    used = frozenset().union(*(symbols_in(peak.bytes) for peak in peaks))
    fresh = {s: source.origin for s, source in result.fresh_symbols.items() if s in used}
    return Memory(tuple(peaks), tuple(liveness.uncounted), fresh)


def live_bytes(result: Result) -> list[Peak]:
    """The live bytes at each node that makes an activation, in running order."""
    return list(_Liveness(None, set()).totals(result.top, "", set(), 0))


def _highest(facts: Facts, peaks: Iterable[Peak]) -> list[Peak]:
    first: dict[Known, Peak] = {}
    for peak in peaks:
        first.setdefault(peak.bytes, peak)
    return [first[size] for size in contenders(facts, first)]


def _in_last_round(facts: Facts, result: Result, peak: Peak) -> Peak:
    """A peak in a region, with each fresh size at its upper bound if that gives the most."""
    size = peak.bytes
    for symbol in sorted(symbols_in(size), key=sort_key) if peak.region else ():
        source = result.fresh_symbols.get(symbol)
        if source is not None and not isinstance(source.high, Unknown):
            with suppress(ArithmeticError, LimitError, ShapeError):
                most = Substitution({symbol: source.high})(size)
                with facts.scope(le(symbol, source.high)):
                    size = most if facts.proves(ge(most, size)) else size
    return peak._replace(bytes=size)


class _Liveness:
    def __init__(self, sizes: Sizes | None, stored: set[str]) -> None:
        self._stored = stored
        self.uncounted: list[str] = []
        self._scheduler = Scheduler()
        self._bytes = cache(lambda value: byte_count(sizes.value(value) if sizes else value))

    def totals(
        self, graph: GraphResult, label: str, outer: set[str], held: Known
    ) -> Iterator[Peak]:
        """The live bytes at each node. `outer` has the activations around a region."""
        uses = [self._scheduler.uses(node) for node in graph.nodes]
        last_use = {name: index for index, names in enumerate(uses) for name in names}
        last_use |= dict.fromkeys(graph.graph.outputs, len(uses))
        active = outer.difference(graph.values).union(graph.graph.inputs)
        live = self._sized(graph, (name for name in graph.graph.inputs if name in last_use))
        held = sum(live.values(), held)
        for index, (node, used) in enumerate(zip(graph.nodes, uses, strict=True)):
            for name, region in graph.regions.get(node, {}).items():
                if has_run(region):
                    around = active.intersection(used)
                    yield from self.totals(region, f"{name} of {node}", around, held)
            outputs = [name for name in node.outputs if name]
            if node.regions or not active.isdisjoint(used):
                active.update(outputs)
                made = self._sized(graph, outputs)
                live |= made
                held = sum(made.values(), held)
                yield Peak(held, str(node), label)
            for name in (*used, *outputs):
                if last_use.get(name, index) == index:
                    held -= live.pop(name, 0)

    def _sized(self, graph: GraphResult, names: Iterable[str]) -> dict[str, Known]:
        found = {}
        for name in names:
            value = graph.values[name]
            takes_room = name in self._stored or not _is_size_arithmetic(value)
            size = self._bytes(value) if takes_room else 0
            if isinstance(size, Unknown):
                self.uncounted.append(name)
            else:
                found[name] = size
        return found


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


def contenders(facts: Facts, sizes: Iterable[Known]) -> list[Known]:
    """The sizes that are not proved to be outdone everywhere, with the likeliest winners first."""
    order = _Order(facts)
    kept: list[Known] = []
    for size in sizes:
        rivals = kept[-_MAX_RIVALS:]
        if not any(order.covers(rival, size) for rival in rivals):
            kept[-_MAX_RIVALS:] = [*(r for r in rivals if not order.covers(size, r)), size]
    kept = _by_wins(kept)
    for is_outdone in (order.is_plainly_outdone, order.is_provably_outdone):
        for size in kept[:_MAX_EXAMINED][::-1]:
            with suppress(LimitError):
                if is_outdone(size, [rival for rival in kept[:_FAVOURITES] if rival != size]):
                    kept.remove(size)
    return kept


class _Order:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._is_non_negative = cache(lambda item: facts.proves(ge(item, 0)))
        self._least = cache(lambda atom: facts.bounds(atom)[0])
        self._coefficients = cache(_coefficients)

    def covers(self, a: Known, b: Known) -> bool:
        """Whether `a >= b` term by term, which is quick to see."""
        ours, theirs = self._coefficients(a), self._coefficients(b)
        return all(
            (gap := ours.get(term, 0) - theirs.get(term, 0)) == 0
            or (gap > 0 and self._is_non_negative(term))
            for term in (*theirs, *ours)
        )

    def is_plainly_outdone(self, size: Known, rivals: list[Known]) -> bool:
        return any(self._grows_from_least(self._reduced(rival - size)) for rival in rivals)

    def is_provably_outdone(self, size: Known, rivals: list[Known]) -> bool:
        claims = [ge(self._reduced(rival - size), 0) for rival in rivals]
        return any(map(self._facts.proves, (*claims, any_of(*claims))))

    def _reduced(self, lead: Known) -> Known:
        """A difference without a factor, such as the batch size, that only hides its sign."""
        if isinstance(lead, Sum) and self._is_non_negative(factor := common_factor(lead)):
            quotient = divide_exactly(lead, factor)
            return lead if quotient is None else quotient
        return lead

    def _grows_from_least(self, lead: Known) -> bool:
        """Whether no coefficient is negative, once each atom counts from its least value."""
        shifted: Known = terms_of(lead)[1]
        for monomial, coefficient in terms_of(lead)[0]:
            term: Known = coefficient
            for atom in factors_of(monomial):
                if (least := self._least(atom)) is None:
                    return False
                term *= atom + least
            shifted += term
        return all(coefficient >= 0 for coefficient in _coefficients(shifted).values())


def _coefficients(size: Known) -> dict[Expr | int, int]:
    terms, constant = terms_of(size)
    return {**dict(terms), 1: constant}


def _by_wins(sizes: list[Known]) -> list[Known]:
    """Sorted by how often each is the greatest at seeded points. That proves nothing."""
    symbols = sorted(frozenset().union(*map(symbols_in, sizes)), key=sort_key)
    random = Random(0)
    wins: Counter[Known] = Counter()
    for bits in _SAMPLE_BITS * _SAMPLES if len(sizes) > 1 else ():
        point = {symbol.name: int(2 ** random.uniform(0, bits)) for symbol in symbols}
        with suppress(ArithmeticError):
            wins[max(sizes, key=lambda size: value_at(size, point))] += 1
    return sorted(sizes, key=lambda size: -wins[size])
