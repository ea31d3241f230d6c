"""The conditions that come out of an analysis, and reducing them to the few that matter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shapesym.dims import Condition, Symbol
from shapesym.dims.logic import disjoin
from shapesym.dims.nodes import NonNegative, Or, sort_key
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import is_total
from shapesym.facts.knowledge import MAX_PREMISES, Knowledge, is_tangled
from shapesym.facts.periodic import is_periodic, one_remainder
from shapesym.facts.prover import entails

Stated = dict[Condition, list[object]]  # each condition, with the nodes that state it


@dataclass(frozen=True, slots=True)
class Statement:
    """A requirement or an assumption, with the nodes that state it. The user's own have none."""

    condition: Condition
    origins: tuple[str, ...] = ()

    @property
    def origin(self) -> str:
        """The first node that states the condition, or an empty text."""
        return self.origins[0] if self.origins else ""

    def __str__(self) -> str:
        return f"{self.condition}  # {self.origin}" if self.origins else str(self.condition)


def with_residues_merged(stated: Stated) -> Stated:
    """Replace the conditions on a symbol's residue by one such as `h % 16 == 0`, if one will do."""
    groups: dict[frozenset[Symbol], list[Condition]] = {}
    for condition in filter(is_periodic, stated):
        groups.setdefault(condition.symbols, []).append(condition)
    merged: dict[Condition, Condition] = {}
    for group in groups.values():
        if (one := one_remainder(group)) is not None:
            merged |= dict.fromkeys(group, one)
    return _restated(stated, merged)


def without_ruled_out(stated: Stated, given: Iterable[Condition]) -> Stated:
    """Take out of each `or` the options that a bound on one symbol, stated or given, excludes."""
    if not (choices := [condition for condition in stated if type(condition) is Or]):
        return stated
    bounds = Knowledge(made_up=())
    for condition in (*given, *stated):
        if type(condition) is NonNegative and len(condition.symbols) == 1 and condition.depth <= 2:
            bounds.add(condition)
    left = {c: [p for p in c.args if bounds.decide_by_bounds(p) is not False] for c in choices}
    return _restated(stated, {c: disjoin(options) for c, options in left.items() if options})


def _restated(stated: Stated, changes: dict[Condition, Condition]) -> Stated:
    result: Stated = {}
    for condition, origins in stated.items():
        result.setdefault(changes.get(condition, condition), []).extend(origins)
    return result


def without_implied(conditions: Sequence[Condition], given: Sequence[Condition]) -> list[Condition]:
    """Drop each condition that follows from the others and from what is given, keeping order."""
    position = {condition: index for index, condition in enumerate(conditions)}
    mentions: dict[Symbol, dict[Condition, None]] = {}
    for condition in (*given, *conditions):
        for symbol in condition.symbols:
            mentions.setdefault(symbol, {})[condition] = None

    def neighbours(condition: Condition) -> tuple[Condition, ...]:
        found = {condition: None}
        queue, seen = sorted(condition.symbols, key=sort_key), set(condition.symbols)
        for symbol in queue:
            for other in reversed(mentions[symbol]):
                if len(found) > MAX_PREMISES:
                    return tuple(found)[1:]
                # A later condition may have a value only because this one holds.
                is_usable = is_total(other) or position.get(other, -1) < position[condition]
                if is_usable and not is_tangled(other):
                    found[other] = None
                    queue += sorted(other.symbols - seen, key=sort_key)
                    seen |= other.symbols
        return tuple(found)[1:]

    kept = dict.fromkeys(conditions)
    for condition in sorted(conditions, key=operator_count, reverse=True):
        if is_tangled(condition):
            continue
        if (others := neighbours(condition)) and entails(others, condition):
            del kept[condition]
            for symbol in condition.symbols:
                del mentions[symbol][condition]
    return list(kept)
