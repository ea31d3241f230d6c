"""The sizes that a program declares, beside those that its graph really accepts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from shapesym.analysis import Analysis
from shapesym.dims import UNKNOWN, Condition, Symbol
from shapesym.dims.bounds import Interval
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import is_non_negative
from shapesym.engine import Registry
from shapesym.engine.inputs import Shapes
from shapesym.facts import Facts, Statement
from shapesym.facts.prover import entails, find_sizes
from shapesym.facts.requirements import without_implied
from shapesym.limits import THOROUGH
from shapesym.ops.operands import constant_shape
from shapesym.torch.api import analyze
from shapesym.torch.guards import declared_ranges, guards_of
from shapesym.torch.inputs import Inputs, Program
from shapesym.values import Tensor, free_symbols, substitute


class Mismatch(NamedTuple):
    """A condition that only the graph or only PyTorch insists on, with inputs that break it."""

    condition: Condition
    origin: str  # the node that needs it; empty for one of PyTorch's checks
    sizes: dict[str, int]
    shapes: dict[str, tuple[int, ...]]  # of each tensor input, at those sizes

    def __str__(self) -> str:
        sizes = ", ".join(f"{name} = {size}" for name, size in self.sizes.items())
        return f"{self.condition}, broken at {sizes}" + (
            f"  # {self.origin}" if self.origin else ""
        )


@dataclass(frozen=True)
class RangeComparison:
    """What `compare_ranges` found. A range is a least and a greatest size, or None for no bound."""

    declared: Mapping[str, Interval]
    accepted: Mapping[str, Interval]
    let_through: Sequence[Mismatch]  # by PyTorch, though the graph fails
    refused: Sequence[Mismatch]  # by PyTorch, though they meet every requirement of the graph
    undecided: Sequence[Condition]  # neither proved on the other side nor broken by an example
    analysis: Analysis

    def __str__(self) -> str:
        rows = [("size", "declared", "accepted")]
        rows += [
            (name, _range(own), _range(self.accepted[name])) for name, own in self.declared.items()
        ]
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{a:{first}}  {b:{second}}  {c}" for a, b, c in rows]
        sections: dict[str, Sequence[object]] = {
            "PyTorch lets through, but the graph needs": self.let_through,
            "the graph runs, but PyTorch checks": self.refused,
            "undecided": self.undecided,
            "assuming": self.analysis.assumptions,
            "errors": self.analysis.errors,
            "warnings": self.analysis.warnings,
        }
        for title, items in sections.items():
            if items:
                lines += [title, *(f"  {item}" for item in items)]
        return "\n".join(lines)


def compare_ranges(
    program: Program, *, inputs: Shapes | None = None, registry: Registry | None = None
) -> RangeComparison:
    """Set a program's ranges and guards against the requirements of its graph.

    The options are those of `analyze`. Requirements that the data decides are left out.
    """
    analysis = analyze(program, inputs=inputs, registry=registry)
    placeholders = Inputs(program, inputs or {})
    sizes = sorted(frozenset().union(*map(_input_sizes, placeholders.given.values())), key=sort_key)
    needed = [s for s in analysis.requirements if s.condition.symbols <= set(sizes)]
    assumed = [statement.condition for statement in analysis.assumptions]
    guards = [guard for guard in guards_of(placeholders) if guard.is_checked]
    readable = dict.fromkeys(g.condition for g in guards if isinstance(g.condition, Condition))
    checked = without_implied(list(readable), ())
    # A guard that cannot be read may refuse the very sizes that seem to be let through.
    in_doubt = {size for g in guards if g.condition is UNKNOWN for size in g.symbols}
    runs = [*assumed, *(statement.condition for statement in needed)]
    declared = Facts(bound.condition for bound in declared_ranges(placeholders))
    undecided: list[Condition] = []

    def mismatches(
        claims: Sequence[Statement], given: list[Condition], in_doubt: Set[Symbol] = frozenset()
    ) -> Iterator[Mismatch]:
        """The claims that fail where `given` holds. An example breaks no other, if it can."""
        for claim in claims:
            if entails(tuple(given), claim.condition, THOROUGH):
                continue
            breaks = [~claim.condition, *given]
            others = [other.condition for other in claims if other is not claim]
            found = _example([*breaks, *others], sizes) or _example(breaks, sizes)
            if found is None or not in_doubt.isdisjoint(claim.condition.symbols):
                undecided.append(claim.condition)
            else:
                yield Mismatch(claim.condition, claim.origin, found, _shapes(placeholders, found))

    return RangeComparison(
        {size.name: declared.bounds(size) for size in sizes},
        {size.name: analysis.facts.bounds(size) for size in sizes},
        list(mismatches(needed, checked, in_doubt)),
        [] if analysis.errors else list(mismatches(list(map(Statement, checked)), runs)),
        undecided,
        analysis,
    )


def _example(conditions: list[Condition], sizes: Sequence[Symbol]) -> dict[str, int] | None:
    """Small sizes that meet some conditions, of which as few as possible are 0 or 1."""
    if (found := find_sizes(tuple(conditions))) is None:
        return None
    for size in sizes:
        for least in (2, 1):
            stricter = [*conditions, is_non_negative(size - least)]
            if better := find_sizes(tuple(stricter)):
                conditions, found = stricter, better
                break
    return {size.name: found.get(size.name, 0) for size in sizes}


def _input_sizes(value: object) -> frozenset[Symbol]:
    return free_symbols(value) if isinstance(value, Tensor) else frozenset()


def _shapes(inputs: Inputs, sizes: dict[str, int]) -> dict[str, tuple[int, ...]]:
    tensors = {
        n: x for n, x in inputs.given.items() if isinstance(x, Tensor) and n not in inputs.numbers
    }
    return {name: constant_shape(substitute(x, sizes).shape) for name, x in tensors.items()}


def _range(interval: Interval) -> str:
    low, high = ("" if end is None else end for end in interval)
    return f"{low}..{high}"
