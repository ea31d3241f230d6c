"""Rows that tie products to their factors, chosen to rule out a model that gets one wrong."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from shapesym.facts.prover.algebra import (
    ONE,
    Model,
    Poly,
    above,
    below,
    times,
    value_in,
    variables_of,
)
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.ranges import Ranges


class Lemmas:
    """The consequences of multiplying facts: if `f >= 0` and `g >= 0`, then `f*g >= 0`."""

    def __init__(self, rows: list[Poly], ranges: Ranges, model: Model, budget: Budget) -> None:
        self.ranges, self.model, self.budget = ranges, model, budget
        self.products = [m for m in model if len(variables_of(m)) > 1]
        self.degree = max(len(variables_of(m)) for row in [ONE, *rows] for m in row)
        self.rows_with: dict[int, list[Poly]] = {}
        for row in rows:
            if len(row) - (1 in row) > 1:
                for monomial in row:
                    self.rows_with.setdefault(monomial, []).append(row)

    def broken(self, new_monomials: int) -> list[Poly]:
        """Lemmas that the model breaks, with at most so many monomials that it lacks."""
        bounds = [] if new_monomials else [r for p in self.products for r in self.ranges.rows(p)]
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
        return self.ranges.signs(monomial) + self.rows_with.get(monomial, [])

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
