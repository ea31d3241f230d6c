"""The peak of the live activations, when the nodes run in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Known,
    Symbol,
    Unknown,
    ge,
    le,
    maximum,
    symbols_in,
)
from shapesym.dims.nodes import sort_key
from shapesym.dims.traversal import Substitution
from shapesym.engine import GraphResult, Result
from shapesym.engine.schedule import Scheduler
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.facts.prover import QUICK
from shapesym.report.contenders import contenders
from shapesym.report.definitions import Definitions, has_run
from shapesym.report.premises import facts_of
from shapesym.report.reanalysis import reanalysed
from shapesym.report.sizing import Sizes, byte_count
from shapesym.report.tables import Line, aligned, counted, section
from shapesym.report.terminal import Ink
from shapesym.values import Tensor, Value, free_symbols

_MAX_SHOWN = 6
_INKS = (Ink.VALUE, Ink.FAINT)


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
        shown, hidden = peaks[:_MAX_SHOWN], len(peaks) - _MAX_SHOWN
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
    facts = facts_of(result)
    facts.reasoner.effort = QUICK
    for equality in sizes.equalities if sizes else ():  # the bounds of fresh sizes rest on them
        facts.learn(equality)
    liveness = _Liveness(sizes, stored)
    peaks = _highest(facts, liveness.totals(result.top, "", set(), 0))
    if any(peak.region for peak in peaks):
        peaks = _highest(facts, [_in_last_round(facts, result, peak) for peak in peaks])
    used = frozenset().union(*(symbols_in(peak.bytes) for peak in peaks))
    fresh = {s: source.origin for s, source in result.fresh_symbols.items() if s in used}
    return Memory(tuple(peaks), tuple(liveness.uncounted), fresh)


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
