"""The questions that the prover answers."""

from __future__ import annotations

from shapesym.caching import cached
from shapesym.dims.logic import conjuncts, negate
from shapesym.dims.nodes import FALSE, TRUE, Condition, Symbol
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import QUICK, THOROUGH, Budget
from shapesym.facts.prover.problem import holds_at
from shapesym.facts.prover.search import satisfy


def entails(premises: tuple[Condition, ...], claim: Condition, effort: int = QUICK) -> bool:
    """True only if the claim is proved wherever it and the premises have a value."""
    if claim is TRUE or claim in premises or FALSE in premises:
        return True
    budget = Budget(effort)
    try:
        if claim is FALSE:
            return any(satisfy(group, budget) is None for _, group in _groups(premises))
        related = [
            premise
            for symbols, group in _groups(premises)
            if not symbols.isdisjoint(claim.symbols)
            for premise in group
        ]
        return satisfy((negate(claim), *related), budget) is None
    except LimitError:
        return False


def find_sizes(conditions: tuple[Condition, ...], effort: int = THOROUGH) -> dict[str, int] | None:
    """Small values, by the name of each symbol, at which all conditions are true."""
    try:
        found = satisfy(conditions, Budget(effort))
    except LimitError:
        return None
    if found is None:
        return None
    sizes = {name: found[name] for name in sorted(s.name for c in conditions for s in c.symbols)}
    return sizes if holds_at(conditions, sizes) else None


@cached
def _groups(
    premises: tuple[Condition, ...],
) -> list[tuple[frozenset[Symbol], tuple[Condition, ...]]]:
    """The premises in groups that share no symbol, each with its symbols."""
    groups: list[tuple[frozenset[Symbol], tuple[Condition, ...]]] = []
    for premise in (part for whole in premises for part in conjuncts(whole)):
        symbols, members, apart = premise.symbols, (), []
        for group in groups:
            if group[0].isdisjoint(premise.symbols):
                apart.append(group)
            else:
                symbols, members = symbols | group[0], members + group[1]
        groups = [*apart, (symbols, (*members, premise))]
    return groups
