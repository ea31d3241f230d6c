"""Linear lemmas about products, and constant bounds on monomials."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from shapesym.facts.prover.budget import MAX_BITS, Budget
from shapesym.facts.prover.polynomials import (
    ONE,
    Model,
    Poly,
    above,
    below,
    term_count,
    times,
    value_in,
    variables_of,
)

_ROUNDS = 3


class Ranges:
    """Bounds that follow from some inequalities."""

    def __init__(self, inequalities: list[Poly], budget: Budget) -> None:
        self.low: dict[int, int] = {1: 1}
        self.high: dict[int, int] = {1: 1}
        products = {
            m: None for inequality in inequalities for m in inequality if len(variables_of(m)) > 1
        }
        for _ in range(_ROUNDS):
            budget.spend(1 + (len(inequalities) + len(products)) // 2)
            before = self.low.copy(), self.high.copy()
            for inequality in inequalities:
                self._propagate(inequality)
            for product in products:
                self._multiply(product)
                self._divide(product)
            if before == (self.low, self.high):
                break

    def inequalities(self, monomial: int) -> list[Poly]:
        """The bounds of a monomial, as inequalities."""
        self._multiply(monomial)
        low, high = self.low.get(monomial), self.high.get(monomial)
        inequalities = [] if low is None else [above({monomial: 1}, low)]
        return inequalities if high is None else [*inequalities, below({monomial: 1}, high)]

    def has_sign(self, variable: int) -> bool:
        return bool(self._sign(variable)[0])

    def signs(self, monomial: int) -> list[Poly]:
        """The bounds of a monomial, and its sign, whose multiples have fewer terms."""
        inequalities = self.inequalities(monomial)
        if self.low.get(monomial, 0) > 0:
            inequalities.append({monomial: 1})
        if self.high.get(monomial, 0) < 0:
            inequalities.append({monomial: -1})
        return inequalities

    def _raise(self, monomial: int, low: int) -> None:
        if low > self.low.get(monomial, low - 1) and low.bit_length() <= MAX_BITS:
            self.low[monomial] = low

    def _lower(self, monomial: int, high: int) -> None:
        if high < self.high.get(monomial, high + 1) and high.bit_length() <= MAX_BITS:
            self.high[monomial] = high

    def _propagate(self, inequality: Poly) -> None:
        most, unbounded = 0, 0
        for monomial, c in inequality.items():
            bound = (self.high if c > 0 else self.low).get(monomial)
            if bound is not None:
                most += c * bound
            elif unbounded:
                return
            else:
                unbounded = monomial
        for monomial, c in inequality.items():
            if monomial != 1 and unbounded in (0, monomial):
                others = most - (
                    0 if unbounded else c * (self.high if c > 0 else self.low)[monomial]
                )
                if c > 0:
                    self._raise(monomial, -(others // c))
                else:
                    self._lower(monomial, others // -c)

    def _sign(self, variable: int) -> tuple[int, int, int | None]:
        """The sign of a variable, or 0 if it may have either, and bounds on its magnitude."""
        low, high = self.low.get(variable), self.high.get(variable)
        if low is not None and low >= 0:
            return 1, low, high
        if high is not None and high <= 0:
            return -1, -high, None if low is None else -low
        return 0, 0, None if low is None or high is None else max(-low, high)

    def _multiply(self, monomial: int) -> None:
        """Bound a product by its factors."""
        variables = variables_of(monomial)
        if len(variables) < 2:
            return
        sign, least = 1, 1
        most: int | None = 1
        for variable in variables:
            own, low, high = self._sign(variable)
            sign *= own if variables.count(variable) % 2 else 1
            least *= low
            most = None if most is None or high is None else most * high
        if sign > 0:
            self._raise(monomial, least)
        elif most is not None:
            self._raise(monomial, -most)
        if sign < 0:
            self._lower(monomial, -least)
        elif most is not None:
            self._lower(monomial, most)

    def _divide(self, product: int) -> None:
        """Bound each factor by the product, where the other factors are not negative."""
        low, high = self.low.get(product), self.high.get(product)
        for variable in variables_of(product):
            least = 1
            for other in variables_of(product // variable):
                if self.low.get(other, -1) < 0:
                    break
                least *= self.low[other]
            else:
                if low is not None and (low > 0 or least):
                    self._raise(variable, 1 if low > 0 else -(-low // least))
                if high is not None and (high < 0 or least):
                    self._lower(variable, -1 if high < 0 else high // least)


class Lemmas:
    """The consequences of multiplying facts: if `f >= 0` and `g >= 0`, then `f*g >= 0`."""

    def __init__(
        self, inequalities: list[Poly], ranges: Ranges, model: Model, budget: Budget
    ) -> None:
        self.ranges, self.model, self.budget = ranges, model, budget
        self.products = [m for m in model if len(variables_of(m)) > 1]
        self.degree = max(
            len(variables_of(m)) for inequality in [ONE, *inequalities] for m in inequality
        )
        self.inequalities_with: dict[int, list[Poly]] = {}
        for inequality in inequalities:
            if term_count(inequality) > 1:
                for monomial in inequality:
                    self.inequalities_with.setdefault(monomial, []).append(inequality)

    def broken(self, new_monomials: int) -> list[Poly]:
        """Lemmas that the model breaks, with at most so many monomials that it lacks."""
        bounds = (
            [] if new_monomials else [r for p in self.products for r in self.ranges.inequalities(p)]
        )
        found = {frozenset(r.items()): r for r in bounds if value_in(r, self.model) < 0}
        for lacking, f, g in self._candidates:
            if lacking == new_monomials:
                self.budget.spend(1 + len(f) * len(g) // 16)
                lemma = times(f, g)
                if value_in(lemma, self.model) < 0:
                    found[frozenset(lemma.items())] = lemma
        return list(found.values())

    @cached_property
    def _candidates(self) -> list[tuple[int, Poly, Poly]]:
        candidates = []
        for f, g in self._pairs():
            self.budget.spend(1 + len(f) * len(g) // 32)
            candidates.append((self._lacking(f, g), f, g))
        return sorted(candidates, key=lambda c: len(c[1]) * len(c[2]))

    def _lacking(self, f: Poly, g: Poly) -> int:
        model = self.model
        lacking = {a * b for a in f for b in g if a * b not in model}
        return sum(1 if len(variables_of(m)) <= self.degree else 3 for m in lacking)

    def _pairs(self) -> Iterator[tuple[Poly, Poly]]:
        """Pairs of facts whose product mentions a product that the model has."""
        facts: dict[int, list[Poly]] = {}
        seen = set()
        for product in self.products:
            for left, right in _factorings(product):
                for monomial in (left, right):
                    if monomial not in facts:
                        facts[monomial] = self._facts_on(monomial)
                for f in facts[left]:
                    for g in facts[right]:
                        if (id(f), id(g)) not in seen:
                            seen.add((id(f), id(g)))
                            yield f, g
            yield from self._squares(product)

    def _facts_on(self, monomial: int) -> list[Poly]:
        return self.ranges.signs(monomial) + self.inequalities_with.get(monomial, [])

    def _squares(self, product: int) -> Iterator[tuple[Poly, Poly]]:
        """No integer lies between `k` and `k + 1`, so `(p - k) * (p - k - 1) >= 0`."""
        for x, y in _factorings(product):
            if x * x in self.model and y * y in self.model:
                for base in [{x: 1}] if x == y else [{x: 1, y: 1}, {x: 1, y: -1}]:
                    value = value_in(base, self.model)
                    yield above(base, value), above(base, value + 1)
                    yield below(base, value), below(base, value - 1)


def _factorings(product: int) -> list[tuple[int, int]]:
    """The ways to write a monomial as two; a long one only loses one or two variables."""
    variables = variables_of(product)
    parts = dict.fromkeys([*variables, *[x * y for x, y in combinations(variables, 2)]])
    pairs = [(min(p, product // p), max(p, product // p)) for p in parts if p != product]
    return list(dict.fromkeys(pairs))
