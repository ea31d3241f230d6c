"""Proving or refuting one claim under some assumptions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from shapesym.dims import FALSE, Condition, ConditionLike, Unknown, condition
from shapesym.dims.parsing import conditions_in, known_condition
from shapesym.errors import InputError, LimitError
from shapesym.facts.prover import THOROUGH, entails, find_sizes

Assumptions = ConditionLike | Iterable[ConditionLike]


def prove(claim: ConditionLike, assume: Assumptions = ()) -> bool:
    """Whether the claim is proved to hold for all sizes that meet the assumptions.

    False means "not proved"; `counterexample` tells a false claim from an undecided one.
    Raises InputError if the assumptions contradict each other.
    """
    premises, parsed = _premises(assume), _claim(claim)
    return parsed is not None and entails(premises, parsed, THOROUGH)


def counterexample(claim: ConditionLike, assume: Assumptions = ()) -> dict[str, int] | None:
    """Small sizes, by name, that meet the assumptions and make the claim false, if any are found.

    Raises InputError if the assumptions contradict each other.
    """
    premises, parsed = _premises(assume), _claim(claim)
    return None if parsed is None else find_sizes((~parsed, *premises))


def clashing(conditions: Sequence[Condition]) -> list[Condition]:
    """Conditions that contradict each other, of which none can be left out; or else none."""
    clash = list(dict.fromkeys(conditions))
    if not entails(tuple(clash), FALSE, THOROUGH):
        return []
    for candidate in clash[::-1]:
        others = [other for other in clash if other is not candidate]
        if entails(tuple(others), FALSE, THOROUGH):
            clash = others
    return clash


def _claim(source: ConditionLike) -> Condition | None:
    """The claim, or None if it mentions an unknown or is past a limit."""
    try:
        parsed = condition(source)
    except LimitError:
        return None
    return None if isinstance(parsed, Unknown) else parsed


def _premises(assume: Assumptions) -> tuple[Condition, ...]:
    sources = {known_condition(source): source for source in conditions_in(assume)}
    premises = tuple(sources)
    if premises and (clash := clashing(premises)):
        quoted = [f"`{sources[premise]}`" for premise in clash]
        if len(quoted) == 1:
            raise InputError(f"the assumption {quoted[0]} is never true")
        listed = f"{', '.join(quoted[:-1])} and {quoted[-1]}"
        raise InputError(f"the assumptions {listed} contradict each other")
    return premises
