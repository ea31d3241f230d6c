"""The conditions on one size in plain terms: a range, residues, and the simplest safe choice.

The description is guessed from the sizes that meet the conditions, and then proved equivalent.
So `h >= 1` and `h <= 4 or (h + 3) // 4 == 8*((h + 31) // 32)` read as

    h >= 1 and (h <= 4 or h % 32 in {0, 29, 30, 31})    (any multiple of 32 from 32)
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from math import lcm
from typing import NamedTuple

from shapesym.dims import TRUE, Condition, Formula, Symbol, all_of, any_of, eq, ge, le
from shapesym.dims.nodes import Division
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import holds_at, is_total
from shapesym.facts import Facts
from shapesym.facts.prover import entails
from shapesym.limits import MAX_LISTED_RESIDUES, MAX_PERIOD, THOROUGH

_MAX_SMALL = 256  # sizes above the least, and besides two periods, that may break the pattern


class AcceptedSizes(NamedTuple):
    """The sizes from `low` to `high` that are at most `small`, or have one of some residues."""

    low: int
    high: int | None
    modulus: int = 1
    residues: tuple[int, ...] = (0,)
    small: int | None = None

    def condition(self, size: Symbol) -> Condition:
        options = [
            all_of(ge(size % self.modulus, first), le(size % self.modulus, last))
            if first < last
            else eq(size % self.modulus, first)
            for first, last in _runs(self.residues)
        ]
        if self.small is not None:
            options.append(le(size, self.small))
        bounded = TRUE if self.high is None else le(size, self.high)
        return known_condition(all_of(ge(size, self.low), bounded, any_of(*options)))

    def text(self, name: str) -> str:
        parts = []
        if self.high is None:
            parts += [f"{name} >= {self.low}"] if self.low else []
        elif self.low == self.high:
            return f"{name} == {self.low}"
        else:
            parts.append(f"{self.low} <= {name} <= {self.high}".removeprefix("0 <= "))
        if self.modulus > 1:
            residue = self._residue_text(f"{name} % {self.modulus}")
            if self.small is not None:
                residue = f"{name} <= {self.small} or {residue}"
                residue = f"({residue})" if parts else residue
            parts.append(residue)
        return " and ".join(parts)

    def _residue_text(self, remainder: str) -> str:
        refused = sorted(set(range(self.modulus)).difference(self.residues))
        if len(self.residues) == 1:
            return f"{remainder} == {self.residues[0]}"
        if len(refused) == 1:
            return f"{remainder} != {refused[0]}"
        if len(self.residues) <= MAX_LISTED_RESIDUES:
            return f"{remainder} in {{{', '.join(map(str, self.residues))}}}"
        runs = (str(a) if a == b else f"{a}..{b}" for a, b in _runs(self.residues))
        return f"{remainder} in {{{', '.join(runs)}}}"

    def safe_choice(self) -> str:
        """Such as `any multiple of 32 from 32`; nothing where the range says it all."""
        if self.modulus == 1 or self.low == self.high:
            return ""
        allowed = set(self.residues)
        step, offset = next(
            (step, offset)
            for offset in self.residues
            for step in _divisors(self.modulus)
            if allowed.issuperset(range(offset % step, self.modulus, step))
        )
        first = self.low + (offset - self.low) % step
        last = None if self.high is None else self.high - (self.high - offset) % step
        if last is not None and last < first:
            return ""
        text = f"any multiple of {step}" + (f", plus {offset}," if offset else "")
        text += f" from {first}" if first > offset else ""
        return text.rstrip(",") if last is None else f"{text} up to {last}"


def accepted_sizes(size: Symbol, conditions: Sequence[Condition]) -> AcceptedSizes | None:
    """The sizes that meet some conditions on that size alone, if they have such a description."""
    period = lcm(*map(_period, conditions))
    if period > MAX_PERIOD or not all(map(is_total, conditions)):
        return None
    facts = Facts()
    for condition in conditions:
        facts.learn(condition)
    low, high = facts.bounds(size)
    found = _guess(size, conditions, period, low or 0, high)
    if found is None or len(_runs(found.residues)) > MAX_LISTED_RESIDUES:
        return None
    same = found.condition(size)
    is_needed = entails(tuple(conditions), same, THOROUGH)
    return found if is_needed and all(entails((same,), c, THOROUGH) for c in conditions) else None


def _guess(
    size: Symbol, conditions: Sequence[Condition], period: int, low: int, high: int | None
) -> AcceptedSizes | None:
    end = low + _MAX_SMALL + 2 * period
    if high is not None:
        end = min(end, high + 1)
    met = [n for n in range(low, end) if holds_at(conditions, {size.name: n})]
    if not met:
        return None
    if high is not None and end > high:
        high = met[-1]
    # The last period shows the pattern, which the smallest sizes may all meet in spite of it.
    window = range(max(end - period, low), end)
    modulus, residues = next(
        (modulus, residues)
        for modulus in _divisors(period)
        for residues in [{n % modulus for n in met if n in window}]
        if sum(n % modulus in residues for n in window) == sum(n in window for n in met)
    )
    if not residues:
        return None
    small = max((n for n in met if n % modulus not in residues), default=None)
    return AcceptedSizes(met[0], high, modulus, tuple(sorted(residues)), small)


def _period(formula: object) -> int:
    """A common period of all the quotients and remainders by constants in a formula."""
    if not isinstance(formula, Formula):
        return 1
    inner = lcm(*(_period(part) for part in formula.args if isinstance(part, Formula)))
    if isinstance(formula, Division) and isinstance(formula.divisor, int):
        return inner * abs(formula.divisor)
    return inner


def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def _runs(numbers: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive numbers."""
    runs = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
