"""What to do about a model whose products are wrong: add lemmas, or split into cases.

This is incremental linearization. The linear solver takes each product for an unknown of its
own, and a tactic then rules out the model in which that unknown differs from the true product.

To prove `i*w + j < h*w` from `i < h` and `j < w`, the solver is given `iw + j >= hw`, with `iw`
and `hw` as unknowns, and finds a model such as `i = j = iw = hw = 0`, `h = w = 1`. There `hw` is
wrong. Multiplying the facts `h - i - 1 >= 0` and `w >= 0` gives the lemma `hw - iw - w >= 0`,
which the model breaks. With it `j >= w` follows, so no model is left.

A. Cimatti, A. Griggio, A. Irfan, M. Roveri and R. Sebastiani, "Incremental linearization for
satisfiability and verification modulo nonlinear arithmetic and transcendental functions", 2018.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property
from math import gcd, lcm

from shapesym.caching import cached
from shapesym.dims.nodes import TRUE, Expr
from shapesym.dims.traversal import value_at
from shapesym.facts.prover.encoding import Case, Choice, Problem, scatter
from shapesym.facts.prover.lemmas import Lemmas, Ranges
from shapesym.facts.prover.polynomials import (
    ONE,
    Model,
    Poly,
    above,
    below,
    divide,
    euclid_step,
    exact_value,
    minus,
    plus,
    term_count,
    times,
    value_in,
    variables_of,
)

_LEMMAS_AT_ONCE = 6
_MAX_MODULUS = 16


def wrong_products(problem: Problem, model: Model) -> list[int]:
    """The monomials of a problem, lemmas aside, that a model takes for something else."""
    wrong = {m for m, value in model.items() if value != exact_value(m, model)}
    open_cases = [
        p for choice in problem.choices for c in choice for p in c.equations + c.inequalities
    ]
    polys = problem.equations + problem.inequalities + open_cases + list(problem.polys.values())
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
        self.inequalities = (
            problem.inequalities + problem.equations + [below(e, 0) for e in problem.equations]
        )
        self.ranges = Ranges(self.inequalities, problem.budget)

    @cached_property
    def lemmas(self) -> Lemmas:
        return Lemmas(self.inequalities, self.ranges, self.model, self.problem.budget)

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

    def split_difference(self) -> Choice:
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
        """Where a bound has `x * p` between `x*k` and `x*(k + 1)`, try `p <= k` and `p > k`."""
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
        """For each factor of a wrong product in an inequality, the terms that have it, factored."""
        for inequality in self.inequalities:
            for x in dict.fromkeys(
                v for m in self.wrong if m in inequality for v in variables_of(m)
            ):
                self.problem.budget.spend(1 + len(inequality) // 8)
                part = [m for m in inequality if m % x == 0 and m != x]
                common = gcd(*part) if len(part) > 1 else x
                if part := [m for m in part if m != common]:
                    scale = gcd(*[inequality[m] for m in part])
                    yield common, {m // common: inequality[m] // scale for m in part}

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


# A tactic of cost `c` gets about one turn in `c` on each path of the search. The costs rank how
# much a tactic grows the problem against how often it ends a proof; they affect no answer's truth.
_COSTS: dict[Callable[[_Refinement], Choice], int] = {
    _Refinement.split_difference: 1,  # seldom applies, and then removes a variable
    _Refinement.multiply_facts: 2,  # no new case and no new unknown
    _Refinement.split_choice: 2,  # cases that the problem has anyway
    _Refinement.split_cofactor: 3,  # two cases, each with its lemmas
    _Refinement.multiply_facts_freely: 5,  # new products, which may be wrong in turn
    _Refinement.split_residue: 7,  # up to `_MAX_MODULUS` cases
    _Refinement.raise_degree: 11,  # many new products
    _Refinement.split_value: 20,  # always applies, but ends only on a bounded factor
}


@cached
def _growth(atom: Expr) -> tuple[int, ...]:
    """How an atom changes between some scattered points; nothing if it is undefined at one."""
    points = [{s.name: scatter(s, seed) % 4_096 for s in atom.symbols} for seed in range(8)]
    try:
        first, *others = [value_at(atom, point) for point in points]
    except ArithmeticError:
        return ()
    return tuple([value - first for value in others])


def _adding(inequalities: list[Poly]) -> Choice:
    return (Case(lemmas=tuple(inequalities[:_LEMMAS_AT_ONCE])),) if inequalities else ()


def _each_value(poly: Poly, count: int) -> Choice:
    return tuple(Case((above(poly, value),)) for value in range(count))


def _around(poly: Poly, value: int) -> Choice:
    return (
        Case((above(poly, value),)),
        Case((), (below(poly, value - 1),)),
        Case((), (above(poly, value + 1),)),
    )


def substitute_equations(problem: Problem) -> bool:
    """Solve equations for variables, and replace those everywhere. False if none can be."""
    _tidy(problem)
    changed = False
    while change := next((c for e in problem.equations for c in _changes(problem, e)), None):
        problem.replace(*change)
        changed = True
    for equation in problem.equations:
        variables = list(_linear_variables(equation))
        if len(variables) == 1 and any(
            variables[0] in inequality for inequality in problem.inequalities
        ):
            # `3*n == c*q` gives no integer `n`, but a tripled inequality can do without it.
            problem.inequalities = [
                _cancel(inequality, equation, variables[0]) for inequality in problem.inequalities
            ]
            problem.operands, changed = [], True
    return changed


def _cancel(inequality: Poly, equation: Poly, variable: int) -> Poly:
    if variable not in inequality:
        return inequality
    pivot = equation[variable]
    return plus(
        times(inequality, {1: abs(pivot)}),
        equation,
        -inequality[variable] if pivot > 0 else inequality[variable],
    )


def merge_factors(problem: Problem) -> bool:
    """Where sizes occur only as `x*y`, let `y` be 1: then `x` still gives every value of `x*y`."""
    cases = [case for choice in problem.choices for case in choice]
    if any(case.condition is not TRUE for case in cases):
        return False  # what it says of the sizes is not known yet
    polys = problem.equations + [
        poly for case in cases for poly in case.equations + case.inequalities
    ]
    least: dict[int, int] = {}
    for inequality in problem.inequalities:
        x = max(inequality, default=1)
        if inequality in ({x: 1}, {x: 1, 1: -1}) and len(variables_of(x)) == 1:
            least[x] = max(least.get(x, 0), -inequality.get(1, 0))
        else:
            polys.append(inequality)
    monomials = [variables_of(m) for m in {m for poly in polys for m in poly}]
    problem.budget.spend(1 + len(least) * len(monomials) // 32)
    kept: dict[tuple[int, ...], int] = {}
    changed = False
    for y in sorted(least, key=least.__getitem__):  # the one kept can be 0 if any of them can
        exponents = tuple([monomial.count(y) for monomial in monomials])
        if any(exponents) and kept.setdefault(exponents, y) != y:
            problem.replace(y, ONE)
            changed = True
    return changed


def name_operands(problem: Problem) -> bool:
    """Make each symbolic divisor and remainder a variable, in place of one that it mentions.

    With `n` written as `c*q + r`, a second division of `n` by `c` shows `c * (q - q2)`.
    """
    named: set[int] = set()
    changed = False
    while problem.operands:
        operand = problem.operands.pop(0)
        if term_count(operand) > 1:
            for variable in _linear_variables(operand, named):
                if abs(sign := operand[variable]) == 1:
                    name = problem.fresh()
                    rest = minus(name, divide(operand, variable)[1])
                    problem.replace(variable, {m: c * sign for m, c in rest.items()})
                    operand, changed = name, True
                    break
        if term_count(operand) == 1:
            named.update(v for monomial in operand for v in variables_of(monomial))
    return changed


def _linear_variables(poly: Poly, excluded: Container[int] = ()) -> Iterator[int]:
    """The variables that are in no product of a polynomial."""
    for variable in poly:
        alone = len(variables_of(variable)) == 1 and sum(m % variable == 0 for m in poly) == 1
        if alone and variable not in excluded:
            yield variable


def _changes(problem: Problem, equation: Poly) -> Iterator[tuple[int, Poly]]:
    """Ways to solve an equation, or else to shrink its coefficients as Euclid's algorithm does."""
    common = gcd(*equation.values())
    least = min((abs(c) for m, c in equation.items() if m != 1), default=0)
    for variable in _linear_variables(equation):
        pivot, rest = equation[variable], divide(equation, variable)[1]
        if abs(pivot) == common:
            yield variable, {m: -c // pivot for m, c in rest.items()}
        elif abs(pivot) == least and any(c % pivot for m, c in rest.items() if m != 1):
            yield variable, plus(problem.fresh(), euclid_step(rest, pivot))


def _tidy(problem: Problem) -> None:
    """Keep the tightest inequality in each direction, and make an equation of two that meet."""
    problem.budget.spend(len(problem.inequalities) // 2)
    constants: dict[frozenset[tuple[int, int]], int] = {}
    inequalities = {}
    for inequality in problem.inequalities:
        terms = {m: c for m, c in inequality.items() if m != 1}
        common = gcd(*terms.values()) or 1
        terms = {m: c // common for m, c in terms.items()}
        direction, constant = frozenset(terms.items()), inequality.get(1, 0) // common
        if (terms or constant < 0) and constant < constants.get(direction, constant + 1):
            constants[direction] = constant
            inequalities[direction] = terms | {1: constant} if constant else terms
    problem.inequalities = []
    problem.equations = [equation for equation in problem.equations if equation]
    for direction, inequality in inequalities.items():
        opposite = frozenset([(m, -c) for m, c in direction])
        if constants.get(opposite) != -constants[direction]:
            problem.inequalities.append(inequality)
        elif below(inequality, 0) not in problem.equations:
            problem.equations.append(inequality)
