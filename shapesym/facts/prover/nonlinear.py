"""What to do about a model whose products are wrong: add lemmas, or split into cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from math import gcd, lcm

from shapesym.caching import cached
from shapesym.dims.nodes import Expr
from shapesym.dims.traversal import value_at
from shapesym.facts.prover.algebra import (
    Model,
    Poly,
    above,
    below,
    exact_value,
    minus,
    plus,
    times,
    value_in,
    variables_of,
)
from shapesym.facts.prover.equations import merge_factors, name_operands, substitute_equations
from shapesym.facts.prover.problem import Case, Choice, Problem, scatter
from shapesym.facts.prover.products import Lemmas
from shapesym.facts.prover.ranges import Ranges

_LEMMAS_AT_ONCE = 6
_MAX_MODULUS = 16


def wrong_products(problem: Problem, model: Model) -> list[int]:
    """The monomials of a problem, lemmas aside, that a model takes for something else."""
    wrong = {m for m, value in model.items() if value != exact_value(m, model)}
    open_cases = [p for choice in problem.choices for c in choice for p in c.equations + c.rows]
    polys = problem.equations + problem.rows + open_cases + list(problem.polys.values())
    return list({m: None for poly in polys for m in poly if m in wrong})


def refine(problem: Problem, model: Model, wrong: list[int], rename: bool) -> Choice:
    """Cases that cover the problem and rule out the model, or the same problem made simpler."""
    simpler = substitute_equations(problem) | merge_factors(problem)
    if (rename and name_operands(problem)) or simpler:
        return (Case(),)
    state = _Refinement(problem, model, wrong)
    # No tactic is sure to end, so they take turns, each as often as its cost allows.
    turns = problem.turns
    for tactic in sorted(_COSTS, key=lambda t: (turns.count(t.__name__) + 1) * _COSTS[t]):
        if choice := tactic(state):
            problem.turns += (tactic.__name__,)
            return choice
    raise AssertionError("splitting on a value always applies")


class _Refinement:
    def __init__(self, problem: Problem, model: Model, wrong: list[int]) -> None:
        self.problem, self.model, self.wrong = problem, model, wrong
        self.rows = problem.rows + problem.equations + [below(e, 0) for e in problem.equations]
        self.ranges = Ranges(self.rows, problem.budget)

    @cached_property
    def lemmas(self) -> Lemmas:
        return Lemmas(self.rows, self.ranges, self.model, self.problem.budget)

    def multiply_facts(self) -> Choice:
        """Products of facts that mention no new monomial."""
        fixed = [
            above({variable: 1}, low)
            for variable in dict.fromkeys(v for m in self.wrong for v in variables_of(m))
            if (low := self.ranges.low.get(variable)) is not None
            and low == self.ranges.high.get(variable)
        ]
        return (Case(tuple(fixed)),) if fixed else _adding(self.lemmas.broken(0))

    def multiply_facts_freely(self) -> Choice:
        return _adding(self.lemmas.broken(1) or self.lemmas.broken(2))

    def raise_degree(self) -> Choice:
        """Products of facts of a higher degree than any fact, for a factor to be cancelled from."""
        return _adding(self.lemmas.broken(3) or self.lemmas.broken(4) or self.lemmas.broken(6))

    def split_choice(self) -> Choice:
        """Take an open choice that decides a factor, although the model meets it."""
        for position, choice in enumerate(self.problem.choices):
            for equations, _, _, _, selected in choice:
                polys = (self.problem.polys[selected[0]],) if selected else equations
                if any(gcd(m, product) > 1 for p in polys for m in p for product in self.wrong):
                    return self.problem.choices.pop(position)
        return ()

    def split_twins(self) -> Choice:
        """Try whether two factors that seem to differ by a constant do, so that one can go."""
        seen: dict[tuple[int, ...], Poly] = {}
        factors = lcm(*[m for m in self.model if len(variables_of(m)) > 1])
        for atom, poly in self.problem.polys.items():
            if any(gcd(m, factors) > 1 for m in poly):
                self.problem.budget.spend(1)
                if growth := _growth(atom):
                    gap = minus(poly, seen.setdefault(growth, poly))
                    if gap.keys() - {1} and all(len(variables_of(m)) <= 1 for m in gap):
                        return _around(gap, value_in(gap, self.model))
        return ()

    def split_cofactor(self) -> Choice:
        """Where a row has `x * p` between `x*k` and `x*(k + 1)`, try `p <= k` and `p > k`."""
        best: tuple[tuple[int, ...], int, Poly, int] | None = None
        for x, cofactor in self._factored_parts():
            factor, value = value_in({x: 1}, self.model), value_in(cofactor, self.model)
            claimed = value_in(times(cofactor, {x: 1}), self.model)
            if claimed != factor * value:
                k, inexact = divmod(claimed, factor) if factor else (0, 0)
                k -= not inexact and value < k
                rank = (len(cofactor) == 1, not factor, not inexact, -len(cofactor), abs(k))
                if best is None or rank < best[0]:
                    best = (rank, x, cofactor, k)
        if best is None:
            return ()
        _, x, cofactor, k = best
        for variable in variables_of(x):
            if not self.ranges.has_sign(variable) or not self.model.get(variable):
                return _around({variable: 1}, 0)
        signs = self.ranges.signs(x)
        sides = (below(cofactor, k), above(cofactor, k + 1))
        return tuple(Case((), (side,), tuple(times(side, s) for s in signs)) for side in sides)

    def _factored_parts(self) -> Iterator[tuple[int, Poly]]:
        """For each factor of a wrong product in a row, the terms that have it, factored."""
        for row in self.rows:
            for x in dict.fromkeys(v for m in self.wrong if m in row for v in variables_of(m)):
                self.problem.budget.spend(1 + len(row) // 8)
                part = [m for m in row if m % x == 0 and m != x]
                common = gcd(*part) if len(part) > 1 else x
                if part := [m for m in part if m != common]:
                    scale = gcd(*[row[m] for m in part])
                    yield common, {m // common: row[m] // scale for m in part}

    def split_residue(self) -> Choice:
        """Try each remainder of a factor, where a remainder of its product or of itself matters."""
        for remainder, modulus in self.problem.residues:
            for m, c in remainder.items():
                error = c * (self.model[m] - exact_value(m, self.model)) if m in self.wrong else 0
                # The least divisor of the modulus that shows the error, or else that leads to one.
                period = modulus // gcd(c, modulus)
                divisors = [d for d in range(2, _MAX_MODULUS + 1) if period % d == 0]
                if error % modulus and divisors:
                    step = next((d for d in divisors if error // c % d), divisors[-1])
                    x = {variables_of(m)[0]: 1}
                    return _each_value(plus(x, self.problem.fresh(), -step), step)
        for remainder, modulus in self.problem.residues:
            is_factor = any(m > 1 and product % m == 0 for m in remainder for product in self.wrong)
            if is_factor and modulus <= _MAX_MODULUS:
                return _each_value(remainder, modulus)
        return ()

    def split_value(self) -> Choice:
        """Try a factor at its value in the model, below it and above it."""
        low, high = self.ranges.low, self.ranges.high

        def rank(x: int) -> tuple[bool, int, int]:
            shared = sum(m % x == 0 for m in self.wrong)
            if x in low and x in high:
                return False, high[x] - low[x], -shared
            return True, abs(self.model.get(x, 0)), -shared

        x = min((v for m in self.wrong for v in variables_of(m)), key=rank)
        return _around({x: 1}, self.model.get(x, 0))


_COSTS: dict[Callable[[_Refinement], Choice], int] = {
    _Refinement.split_twins: 1,
    _Refinement.multiply_facts: 2,
    _Refinement.split_choice: 2,
    _Refinement.split_cofactor: 3,
    _Refinement.multiply_facts_freely: 5,
    _Refinement.split_residue: 7,
    _Refinement.raise_degree: 11,
    _Refinement.split_value: 20,
}


@cached
def _growth(atom: Expr) -> tuple[int, ...]:
    """How an atom changes between some scattered points; nothing if it lacks a value at one."""
    points = [{s.name: scatter(s, seed) % 4_096 for s in atom.symbols} for seed in range(8)]
    try:
        first, *others = [value_at(atom, point) for point in points]
    except ArithmeticError:
        return ()
    return tuple([value - first for value in others])


def _adding(rows: list[Poly]) -> Choice:
    return (Case(lemmas=tuple(rows[:_LEMMAS_AT_ONCE])),) if rows else ()


def _each_value(poly: Poly, count: int) -> Choice:
    return tuple(Case((above(poly, value),)) for value in range(count))


def _around(poly: Poly, value: int) -> Choice:
    return (
        Case((above(poly, value),)),
        Case((), (below(poly, value - 1),)),
        Case((), (above(poly, value + 1),)),
    )
