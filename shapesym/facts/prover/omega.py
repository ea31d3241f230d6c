"""Linear constraints over the integers, decided by Pugh's Omega test.

Each monomial counts as one unknown. Unknowns are eliminated one by one, equations first, and
a solution is built on the way back, with each value as near to 0 as the earlier ones allow.

An unknown with the bounds `a*x >= L` and `b*x <= U` is eliminated as by Fourier and Motzkin:

- The real shadow `a*U - b*L >= 0` says that a rational `x` fits. If `a` or `b` is 1, so does
  an integer, and the step is exact.
- The dark shadow `a*U - b*L >= (a - 1)*(b - 1)` says that an integer is sure to fit.
- Any other solution lies on a splinter: one of a few planes `a*x == L + k` next to a bound.

Take `3*x >= y` and `2*x <= y - 1`, with `y <= 4`. The real shadow is `y >= 3`, and the dark
shadow is `y >= 5`, which cannot hold. The first is tried at `y = 3`, where `x = 1` fits. With
`y == 4` no integer lies between 4/3 and 3/2, and the splinters would show that.

W. Pugh, "The Omega test: a fast and practical integer programming algorithm for dependence
analysis", Supercomputing 1991.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import gcd
from typing import TypeAlias

from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.polynomials import Model, Poly, above, euclid_step, plus

_Terms: TypeAlias = tuple[tuple[int, int], ...]
_MAX_BITS = 512  # a coefficient longer than this costs more than one step


class _Infeasible(Exception):
    """The constraints so far contradict each other."""


def solve(equations: Iterable[Poly], inequalities: Iterable[Poly], budget: Budget) -> Model | None:
    """Integers that make each equation 0 and each inequality at least 0, if there are any."""
    return _System(budget).solve_with(equations, inequalities)


class _System:
    __slots__ = ("budget", "equations", "high", "inequalities", "low")

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.equations: list[Poly] = []
        self.low: dict[int, int] = {}
        self.high: dict[int, int] = {}
        self.inequalities: dict[_Terms, Poly] = {}  # the tightest one in each direction

    def solve_with(self, equations: Iterable[Poly], inequalities: Iterable[Poly]) -> Model | None:
        """Solve a copy of this system that has more constraints."""
        system = _System(self.budget)
        system.low, system.high, system.inequalities = (
            self.low.copy(),
            self.high.copy(),
            self.inequalities.copy(),
        )
        system.equations.extend(equations)
        try:
            system._add(inequalities)
            return system._solve()
        except _Infeasible:
            return None

    def _add(self, inequalities: Iterable[Poly]) -> None:
        spend = self.budget.spend
        for inequality in inequalities:
            spend(1)
            constant = inequality.get(1, 0)
            terms = sorted(inequality.items())
            if constant:
                del terms[0]
            if len(terms) > 1:
                self._add_inequality(inequality, terms, constant)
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

    def _add_inequality(
        self, inequality: Poly, terms: list[tuple[int, int]], constant: int
    ) -> None:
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
            inequality = dict(terms)
            if constant := constant // common:
                inequality[1] = constant
        direction = tuple(terms)
        known = self.inequalities.get(direction)
        if known is not None and known.get(1, 0) <= constant:
            return
        self.inequalities[direction] = inequality
        opposite = self.inequalities.get(tuple([(unknown, -c) for unknown, c in terms]))
        if opposite is not None and (width := constant + opposite.get(1, 0)) <= 0:
            if width < 0:
                raise _Infeasible
            self.equations.append(inequality)

    def _take(self, unknown: int) -> list[Poly]:
        """Remove the inequalities and bounds that mention an unknown."""
        taken = [
            self.inequalities.pop(key)
            for key in [k for k, r in self.inequalities.items() if unknown in r]
        ]
        if (low := self.low.pop(unknown, None)) is not None:
            taken.append({unknown: 1, 1: -low} if low else {unknown: 1})
        if (high := self.high.pop(unknown, None)) is not None:
            taken.append({unknown: -1, 1: high} if high else {unknown: -1})
        return taken

    def _solve(self) -> Model:
        eliminated: list[tuple[int, Poly | list[Poly]]] = []
        model = None
        while model is None:
            self.budget.spend(1 + len(self.inequalities) // 4)
            if self.equations:
                if step := self._eliminate_by_equation():
                    eliminated.append(step)
            elif not self.inequalities:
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
        change = euclid_step(equation, pivot)
        if size != common:
            del change[unknown]
            self.equations.append(equation)
        self.equations = [
            plus(e, change, e[unknown]) if unknown in e else e for e in self.equations
        ]
        self._add(
            [plus(inequality, change, inequality[unknown]) for inequality in self._take(unknown)]
        )
        return unknown, plus(change, {unknown: 1})

    def _cheapest(self) -> tuple[bool, int, int]:
        """Whether the best elimination is inexact, the inequalities it adds, and its unknown."""
        counts: dict[int, list[int]] = {}  # lower and upper bounds; the largest coefficient of each
        for terms in self.inequalities:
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
        """An equation for each value of the inequality that has the fewest, if at most `limit`."""
        bands = []
        for terms, inequality in self.inequalities.items():
            if opposite := self.inequalities.get(tuple([(unknown, -c) for unknown, c in terms])):
                bands.append((inequality.get(1, 0) + opposite.get(1, 0) + 1, inequality))
            for unknown, _ in terms:
                if unknown in self.high and (low := self.low.get(unknown)) is not None:
                    bands.append((self.high[unknown] - low + 1, above({unknown: 1}, low)))
        count, inequality = min(bands, key=lambda band: band[0], default=(limit + 1, {}))
        return (above(inequality, value) for value in range(count)) if count <= limit else None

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
            or (
                above(inequality, value)
                for inequality, count in splinters
                for value in range(count)
            )
        )


def _shadow(unknown: int, bounds: list[Poly], dark: bool = False) -> Iterator[Poly]:
    """What leaves room for a rational between the bounds, or, if dark, for an integer."""
    uppers = [inequality for inequality in bounds if inequality[unknown] < 0]
    for lower in bounds:
        if (a := lower[unknown]) > 0:
            for upper in uppers:
                b = -upper[unknown]
                inequality = plus(
                    lower if b == 1 else {u: c * b for u, c in lower.items()}, upper, a
                )
                yield above(inequality, (a - 1) * (b - 1)) if dark else inequality


def _splinters(unknown: int, bounds: list[Poly], sign: int) -> list[tuple[Poly, int]]:
    """The bounds on one side, each with the number of its values that the dark shadow omits."""
    most = max(-sign * inequality[unknown] for inequality in bounds)
    side = [(inequality, sign * inequality[unknown]) for inequality in bounds]
    return [(inequality, (a * most - a - most) // most + 1) for inequality, a in side if a > 0]


def _extend(model: Model, unknown: int, bounds: list[Poly]) -> bool:
    """Give an unknown the value nearest to 0 within its bounds; False if they hold no integer."""
    model[unknown] = 0
    low = high = None
    for inequality in bounds:
        rest = 0
        for other, coefficient in inequality.items():
            rest += coefficient * model.setdefault(other, 0)
        if (coefficient := inequality[unknown]) > 0:
            if low is None or low * coefficient + rest < 0:
                low = -(rest // coefficient)
        elif high is None or high * coefficient + rest < 0:
            high = rest // -coefficient
    value = 0 if high is None or high > 0 else high
    model[unknown] = value = value if low is None or low < value else low
    return high is None or value <= high
