"""The peak of the live activations, when the nodes run in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Expr, Known, Unknown, any_of, ge, maximum
from shapesym.dims.polynomial import terms_of
from shapesym.engine import GraphResult, Result
from shapesym.engine.schedule import Scheduler
from shapesym.facts import Facts
from shapesym.facts.prover import QUICK
from shapesym.report.definitions import has_run
from shapesym.report.sizing import Sizes, byte_count
from shapesym.report.tables import Line, aligned, counted, section
from shapesym.report.terminal import Ink
from shapesym.values import Tensor, Value, free_symbols

_MAX_RIVALS = 48  # of each candidate, which keeps the work linear


class Peak(NamedTuple):
    """The bytes that are live while a node runs."""

    bytes: Known
    node: str


@dataclass(frozen=True)
class Memory:
    """The `peaks` of which any may be the highest, and the activations of unknown size."""

    peaks: tuple[Peak, ...]
    uncounted: tuple[str, ...]

    @property
    def bytes(self) -> Dim:
        """The highest peak as one formula, without the `uncounted` values."""
        return maximum(*(peak.bytes for peak in self.peaks)) if self.peaks else 0

    def __str__(self) -> str:
        return self.text()

    def text(self, colour: bool = False) -> str:
        lines = [
            Line(1, [f"{size:,} bytes" if isinstance(size, int) else f"{size} bytes", node], _INKS)
            for size, node in self.peaks or [(0, "")]
        ]
        if self.uncounted:
            rest = f"{counted(len(self.uncounted), 'value')} of unknown size"
            lines.append(Line(1, [f"not counting {rest}, such as {self.uncounted[0]}"]))
        title = "peak memory" + ", the greatest of" * (len(self.peaks) > 1)
        return "\n".join(aligned(section(title, lines), colour, gap=4))


_INKS = (Ink.VALUE, Ink.FAINT)


def peak_memory(result: Result, at: Mapping[Any, int] | None = None) -> Memory:
    """Inputs and what depends on them, each live from its node to its last use."""
    facts = Facts()
    facts.effort = QUICK
    for statement in (*result.assumptions, *result.requirements):
        facts.learn(statement.condition)
    liveness = _Liveness(None if at is None else Sizes(result, at))
    first: dict[Known, Peak] = {}
    for peak in liveness.totals(result.top, set(), 0):
        first.setdefault(peak.bytes, peak)
    winners = _contenders(facts, first)
    return Memory(tuple(first[size] for size in winners), tuple(liveness.uncounted))


class _Liveness:
    def __init__(self, sizes: Sizes | None) -> None:
        self.uncounted: list[str] = []
        self._scheduler = Scheduler()
        self._bytes = cache(lambda value: byte_count(sizes.value(value) if sizes else value))

    def totals(self, graph: GraphResult, outer: set[str], held: Known) -> Iterator[Peak]:
        """The live bytes at each node. `outer` has the activations around a region."""
        uses = [self._scheduler.uses(node) for node in graph.nodes]
        last_use = {name: index for index, names in enumerate(uses) for name in names}
        last_use |= dict.fromkeys(graph.graph.outputs, len(uses))
        active = outer.difference(graph.values).union(graph.graph.inputs)
        live = self._sized(graph, (name for name in graph.graph.inputs if name in last_use))
        held = sum(live.values(), held)
        for index, (node, used) in enumerate(zip(graph.nodes, uses, strict=True)):
            for region in filter(has_run, graph.regions.get(node, {}).values()):
                yield from self.totals(region, active.intersection(used), held)
            outputs = [name for name in node.outputs if name]
            if node.regions or not active.isdisjoint(used):
                active.update(outputs)
                made = self._sized(graph, outputs)
                live |= made
                held = sum(made.values(), held)
                yield Peak(held, str(node))
            for name in (*used, *outputs):
                if last_use.get(name, index) == index:
                    held -= live.pop(name, 0)

    def _sized(self, graph: GraphResult, names: Iterable[str]) -> dict[str, Known]:
        found = {}
        for name in names:
            value = graph.values[name]
            size = 0 if self._is_size_arithmetic(value) else self._bytes(value)
            if isinstance(size, Unknown):
                self.uncounted.append(name)
            else:
                found[name] = size
        return found

    def _is_size_arithmetic(self, value: Value) -> bool:
        """Whether the content follows from the sizes alone, and so need not be stored."""
        if not isinstance(value, Tensor) or value.data is None or UNKNOWN in value.data:
            return False
        return all(symbol.is_size for symbol in free_symbols(value))


def _contenders(facts: Facts, sizes: Iterable[Known]) -> list[Known]:
    """The sizes, without those that are proved never to exceed all the others."""
    is_non_negative = cache(lambda monomial: facts.proves(ge(monomial, 0)))
    coefficients = cache(_coefficients)

    def covers(a: Known, b: Known) -> bool:
        """Whether `a >= b` term by term."""
        ours, theirs = coefficients(a), coefficients(b)
        return all(
            (gap := ours.get(term, 0) - theirs.get(term, 0)) == 0
            or (gap > 0 and is_non_negative(term))
            for term in (*theirs, *ours)
        )

    kept: list[Known] = []
    for size in sizes:
        rivals = kept[-_MAX_RIVALS:]
        if not any(covers(rival, size) for rival in rivals):
            kept[-_MAX_RIVALS:] = [*(rival for rival in rivals if not covers(size, rival)), size]
    for size in kept[::-1][:_MAX_RIVALS]:
        claims = [ge(rival, size) for rival in kept[-_MAX_RIVALS:] if rival != size]
        if any(map(facts.proves, claims)) or facts.proves(any_of(*claims)):
            kept.remove(size)
    return kept


def _coefficients(size: Known) -> dict[Expr | int, int]:
    terms, constant = terms_of(size)
    return {**dict(terms), 1: constant}
