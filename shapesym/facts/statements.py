"""The conditions that come out of an analysis, and reducing them to the few that matter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shapesym.dims import Condition, Symbol
from shapesym.dims.logic import is_zero
from shapesym.dims.nodes import sort_key
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import is_total
from shapesym.facts.knowledge import MAX_PREMISES, is_tangled
from shapesym.facts.periodic import is_periodic, shared_residue
from shapesym.facts.prover import entails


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


def with_residues_merged(stated: dict[Condition, list[object]]) -> dict[Condition, list[object]]:
    """Replace the conditions on a symbol's residue by one such as `h % 16 == 0`, if one will do."""
    groups: dict[frozenset[Symbol], list[Condition]] = {}
    for condition in filter(is_periodic, stated):
        groups.setdefault(condition.symbols, []).append(condition)
    merged: dict[Condition, Condition] = {}
    for (symbol,), group in groups.items():
        if (found := shared_residue(group)) and found[2]:
            merged |= dict.fromkeys(group, is_zero(symbol % found[0] - found[1]))
    result: dict[Condition, list[object]] = {}
    for condition, origins in stated.items():
        result.setdefault(merged.get(condition, condition), []).extend(origins)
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
