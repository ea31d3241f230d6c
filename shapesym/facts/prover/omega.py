"""Linear constraints over the integers, decided by Pugh's Omega test.

Each monomial counts as one unknown. Unknowns are eliminated one by one, equations first, and
a solution is built on the way back, with each value as near to 0 as the earlier ones allow.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import gcd
from typing import TypeAlias

from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.polynomials import Model, Poly, above, plus

_Terms: TypeAlias = tuple[tuple[int, int], ...]
_MAX_BITS = 512  # a coefficient longer than this costs more than one step


class _Infeasible(Exception):
    """The constraints so far contradict each other."""


def solve(equations: Iterable[Poly], rows: Iterable[Poly], budget: Budget) -> Model | None:
    """Integers with which every equation is 0 and every row is at least 0, if there are any."""
    return _System(budget).solve_with(equations, rows)


class _System:
    __slots__ = ("budget", "equations", "high", "low", "rows")

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.equations: list[Poly] = []
        self.low: dict[int, int] = {}
        self.high: dict[int, int] = {}
        self.rows: dict[_Terms, Poly] = {}  # the tightest one in each direction

    def solve_with(self, equations: Iterable[Poly], rows: Iterable[Poly]) -> Model | None:
        """Solve a copy of this system that has more constraints."""
        system = _System(self.budget)
        system.low, system.high, system.rows = self.low.copy(), self.high.copy(), self.rows.copy()
        system.equations.extend(equations)
        try:
            system._add(rows)
            return system._solve()
        except _Infeasible:
            return None

    def _add(self, rows: Iterable[Poly]) -> None:
        spend = self.budget.spend
        for row in rows:
            spend(1)
            constant = row.get(1, 0)
            terms = sorted(row.items())
            if constant:
                del terms[0]
            if len(terms) > 1:
                self._add_row(row, terms, constant)
            elif terms:
                self._add_bound(*terms[0], constant)
            elif constant < 0:
                raise _Infeasible

    def _add_bound(self, unknown: int, coefficient: int, constant: int) -> None:
        low, high = self.low.get(unknown), self.high.get(unknown)
        if coefficient > 0:
            bound = -(constant // coefficient)
            if low is not None and low >= bound:
                return
            self.low[unknown] = low = bound
        else:
            bound = constant // -coefficient
            if high is not None and high <= bound:
                return
            self.high[unknown] = high = bound
        if low is not None and high is not None and low >= high:
            if low > high:
                raise _Infeasible
            self.equations.append(above({unknown: 1}, low))

    def _add_row(self, row: Poly, terms: list[tuple[int, int]], constant: int) -> None:
        least = constant
        for unknown, coefficient in terms:
            bound = (self.low if coefficient > 0 else self.high).get(unknown)
            if bound is None:
                break
            least += coefficient * bound
        else:
            if least >= 0:
                return  # the bounds imply it
        if len(terms) > 8 or terms[0][1].bit_length() > _MAX_BITS:
            self.budget.spend(len(terms) * (1 + terms[0][1].bit_length() // _MAX_BITS) // 8)
        if (common := gcd(*[c for _, c in terms])) > 1:
            terms = [(unknown, c // common) for unknown, c in terms]
            row = dict(terms)
            if constant := constant // common:
                row[1] = constant
        direction = tuple(terms)
        known = self.rows.get(direction)
        if known is not None and known.get(1, 0) <= constant:
            return
        self.rows[direction] = row
        opposite = self.rows.get(tuple([(unknown, -c) for unknown, c in terms]))
        if opposite is not None and (width := constant + opposite.get(1, 0)) <= 0:
            if width < 0:
                raise _Infeasible
            self.equations.append(row)

    def _take(self, unknown: int) -> list[Poly]:
        """Remove the rows and bounds that mention an unknown."""
        taken = [self.rows.pop(key) for key in [k for k, r in self.rows.items() if unknown in r]]
        if (low := self.low.pop(unknown, None)) is not None:
            taken.append({unknown: 1, 1: -low} if low else {unknown: 1})
        if (high := self.high.pop(unknown, None)) is not None:
            taken.append({unknown: -1, 1: high} if high else {unknown: -1})
        return taken

    def _solve(self) -> Model:
        eliminated: list[tuple[int, Poly | list[Poly]]] = []
        model = None
        while model is None:
            self.budget.spend(1 + len(self.rows) // 4)
            if self.equations:
                if step := self._eliminate_by_equation():
                    eliminated.append(step)
            elif not self.rows:
                model = {unknown: min(high, 0) for unknown, high in self.high.items()}
                for unknown, low in self.low.items():
                    model[unknown] = max(low, model.get(unknown, 0))
                model[1] = 1
            else:
                inexact, growth, unknown = self._cheapest()
                if growth > 8 and (cases := self._narrowest_band(growth // 2)):
                    model = self._first_solution(cases)
                elif inexact:
                    model = self._solve_inexact(unknown)
                else:
                    bounds = self._take(unknown)
                    eliminated.append((unknown, bounds))
                    self._add(_shadow(unknown, bounds))
        for unknown, reason in reversed(eliminated):
            if isinstance(reason, dict):
                model[unknown] = sum([c * model.setdefault(u, 0) for u, c in reason.items()])
            else:
                _extend(model, unknown, reason)
        return model

    def _eliminate_by_equation(self) -> tuple[int, Poly] | None:
        equation = self.equations.pop()
        sizes = [(abs(c), -unknown) for unknown, c in equation.items() if unknown != 1]
        common = gcd(*[size for size, _ in sizes])
        if equation.get(1, 0) % common if common else equation:
            raise _Infeasible
        if not sizes:
            return None
        size, unknown = min(sizes)
        unknown = -unknown
        pivot = equation[unknown]
        # With a unit pivot this solves the equation. Otherwise it is a step of Euclid's
        # algorithm: a change of variable that leaves the equation with smaller coefficients.
        change = {u: q for u, c in equation.items() if (q := -((2 * c + pivot) // (2 * pivot)))}
        if size != common:
            del change[unknown]
            self.equations.append(equation)
        self.equations = [
            plus(e, change, e[unknown]) if unknown in e else e for e in self.equations
        ]
        self._add([plus(row, change, row[unknown]) for row in self._take(unknown)])
        return unknown, plus(change, {unknown: 1})

    def _cheapest(self) -> tuple[bool, int, int]:
        """Whether eliminating the best unknown is inexact, the rows it adds, and the unknown."""
        counts: dict[int, list[int]] = {}  # lower and upper bounds; the largest coefficient of each
        for terms in self.rows:
            for unknown, c in terms:
                count = counts.get(unknown)
                if count is None:
                    count = counts[unknown] = [unknown in self.low, unknown in self.high, 1, 1]
                if c > 0:
                    count[0] += 1
                    if c > count[2]:
                        count[2] = c
                else:
                    count[1] += 1
                    if -c > count[3]:
                        count[3] = -c
        coefficient, growth, unknown = min(
            [
                (min(a, b), lower * upper - lower - upper, -unknown)
                for unknown, (lower, upper, a, b) in counts.items()
            ]
        )
        return coefficient > 1, growth, -unknown

    def _narrowest_band(self, limit: int) -> Iterator[Poly] | None:
        """An equation for each value of the row that has the fewest, if at most `limit`."""
        bands = []
        for terms, row in self.rows.items():
            if opposite := self.rows.get(tuple([(unknown, -c) for unknown, c in terms])):
                bands.append((row.get(1, 0) + opposite.get(1, 0) + 1, row))
            for unknown, _ in terms:
                if unknown in self.high and (low := self.low.get(unknown)) is not None:
                    bands.append((self.high[unknown] - low + 1, above({unknown: 1}, low)))
        count, row = min(bands, key=lambda band: band[0], default=(limit + 1, {}))
        return (above(row, value) for value in range(count)) if count <= limit else None

    def _first_solution(self, cases: Iterable[Poly]) -> Model:
        for equation in cases:
            if model := self.solve_with((equation,), ()):
                return model
        raise _Infeasible

    def _solve_inexact(self, unknown: int) -> Model:
        bounds = self._take(unknown)
        model = self.solve_with((), _shadow(unknown, bounds))
        if model is None:
            raise _Infeasible
        if _extend(model, unknown, bounds):
            return model
        if model := self.solve_with((), _shadow(unknown, bounds, dark=True)):
            _extend(model, unknown, bounds)
            return model
        # A solution outside the dark shadow lies close to one of the bounds, on either side.
        sides = [_splinters(unknown, bounds, sign) for sign in (1, -1)]
        splinters = min(sides, key=lambda side: sum(count for _, count in side))
        self._add(bounds)
        return self._first_solution(
            self._narrowest_band(sum(count for _, count in splinters))
            or (above(row, value) for row, count in splinters for value in range(count))
        )


def _shadow(unknown: int, bounds: list[Poly], dark: bool = False) -> Iterator[Poly]:
    """Rows that leave room for a rational between the bounds, or, if dark, for an integer."""
    uppers = [row for row in bounds if row[unknown] < 0]
    for lower in bounds:
        if (a := lower[unknown]) > 0:
            for upper in uppers:
                b = -upper[unknown]
                row = plus(lower if b == 1 else {u: c * b for u, c in lower.items()}, upper, a)
                yield above(row, (a - 1) * (b - 1)) if dark else row


def _splinters(unknown: int, bounds: list[Poly], sign: int) -> list[tuple[Poly, int]]:
    """The bounds on one side, each with the number of its values that the dark shadow omits."""
    most = max(-sign * row[unknown] for row in bounds)
    side = [(row, sign * row[unknown]) for row in bounds]
    return [(row, (a * most - a - most) // most + 1) for row, a in side if a > 0]


def _extend(model: Model, unknown: int, bounds: list[Poly]) -> bool:
    """Give an unknown the value nearest to 0 within its bounds; False if they hold no integer."""
    model[unknown] = 0
    low = high = None
    for row in bounds:
        rest = 0
        for other, coefficient in row.items():
            rest += coefficient * model.setdefault(other, 0)
        if (coefficient := row[unknown]) > 0:
            if low is None or low * coefficient + rest < 0:
                low = -(rest // coefficient)
        elif high is None or high * coefficient + rest < 0:
            high = rest // -coefficient
    value = 0 if high is None or high > 0 else high
    model[unknown] = value = value if low is None or low < value else low
    return high is None or value <= high
