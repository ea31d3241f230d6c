"""Conditions as polynomial constraints, with a variable for each atom.

`n // 4` is a variable `q` with `0 <= n - 4*q <= 3`, and `n % 4` is `n - 4*q`. `min(a, b)` is a
variable `v` with `v <= a` and `v <= b`, and the choice that `v == a` or `v == b`.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias
from zlib import crc32

from shapesym.caching import cached
from shapesym.dims import nodes
from shapesym.dims.bounds import natural_bounds
from shapesym.dims.nodes import TRUE, Condition, Expr, Known, Sum, Symbol
from shapesym.dims.normal_form import negate
from shapesym.dims.traversal import holds_at, value_at
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget, check_magnitude
from shapesym.facts.prover.polynomials import (
    ONE,
    VARIABLES,
    Model,
    Poly,
    above,
    below,
    divide,
    minus,
    plus,
    substitute,
    times,
    value_in,
)

Sizes: TypeAlias = dict[str, int]


class Case(NamedTuple):
    """Constraints that hold together."""

    equations: tuple[Poly, ...] = ()  # each is 0
    inequalities: tuple[Poly, ...] = ()  # each is at least 0
    lemmas: tuple[Poly, ...] = ()  # inequalities that follow from the others
    condition: Condition = TRUE
    selected: tuple[Expr, Known] | None = None  # a conditional, and the side that it equals


Choice: TypeAlias = tuple[Case, ...]  # one of the cases holds


class Problem:
    """Constraints and open choices whose integer solutions are those of some conditions."""

    def __init__(self, budget: Budget, zeros: Sizes) -> None:
        self.budget = budget
        self.zeros = zeros  # for the symbols that no constraint mentions yet
        self.variables = 0
        self.equations: list[Poly] = []
        self.inequalities: list[Poly] = []
        self.lemmas: list[Poly] = []  # kept apart, since multiplying them again never ends
        self.choices: list[Choice] = []
        self.polys: dict[Expr, Poly] = {}  # of the atoms
        self.quotients: list[tuple[Poly, Poly, Poly]] = []  # dividend, divisor, quotient
        self.fractions: dict[int, tuple[Poly, Poly]] = {}  # what each quotient is the floor of
        self.residues: list[tuple[Poly, int]] = []  # remainders with their constant divisors
        self.operands: list[Poly] = []  # symbolic divisors and their remainders
        self.turns: tuple[str, ...] = ()  # the tactics that led here

    def copy(self) -> Problem:
        self.budget.spend(2 + len(self.choices) // 4)
        copy = Problem(self.budget, self.zeros)
        copy.variables, copy.turns = self.variables, self.turns
        copy.equations, copy.inequalities = self.equations.copy(), self.inequalities.copy()
        copy.lemmas, copy.choices = self.lemmas.copy(), self.choices.copy()
        copy.polys, copy.quotients = self.polys.copy(), self.quotients.copy()
        copy.fractions, copy.residues = self.fractions.copy(), self.residues.copy()
        copy.operands = self.operands.copy()
        return copy

    def fresh(self) -> Poly:
        if self.variables == len(VARIABLES):
            raise LimitError(f"a claim has more than {len(VARIABLES)} symbols and atoms")
        self.variables += 1
        return {VARIABLES[self.variables - 1]: 1}

    def replace(self, variable: int, value: Poly) -> None:
        """Substitute for a variable everywhere, products included."""

        def change(poly: Poly) -> Poly:
            changed = substitute(poly, variable, value)
            if changed is not poly:
                check_magnitude(changed.values())
                self.budget.spend(1 + len(changed) // 4)
            return changed

        self.budget.spend(1 + (len(self.inequalities) + len(self.choices) + len(self.polys)) // 8)
        self.equations = list(map(change, self.equations))
        self.inequalities = list(map(change, self.inequalities))
        self.choices = [
            tuple(
                Case(tuple(map(change, c.equations)), tuple(map(change, c.inequalities)), *c[2:])
                for c in choice
            )
            for choice in self.choices
        ]
        self.polys = {atom: change(poly) for atom, poly in self.polys.items()}
        self.residues = [(change(poly), modulus) for poly, modulus in self.residues]
        self.operands = list(map(change, self.operands))
        self.lemmas, self.quotients, self.fractions = [], [], {}  # these only save work

    def sizes(self, model: Model) -> Sizes:
        """What a model says of the symbols."""
        found = {s.name: value_in(p, model) for s, p in self.polys.items() if type(s) is Symbol}
        return self.zeros | found

    def broken_choice(self, model: Model) -> int | None:
        """The position of the first choice of which the model meets no case."""
        sizes = None
        for position, choice in enumerate(self.choices):
            for case in choice:
                if case.condition is not TRUE:
                    sizes = sizes or self.sizes(model)
                    if self._takes(case, model, sizes):
                        break
                elif _meets(case, model):
                    break
            else:
                return position
        return None

    def _takes(self, case: Case, model: Model, sizes: Sizes) -> bool:
        self.budget.spend((case.selected[0] if case.selected else case.condition).size // 8)
        if not holds_at((case.condition,), sizes):
            return False
        if not case.selected:
            return True
        conditional, side = case.selected
        try:
            return value_in(self.polys[conditional], model) == value_at(side, sizes)
        except ArithmeticError:
            return False


def _meets(case: Case, model: Model) -> bool:
    if any(value_in(equation, model) for equation in case.equations):
        return False
    return all(value_in(inequality, model) >= 0 for inequality in case.inequalities)


@cached
def scatter(symbol: Symbol, seed: int) -> int:
    """A number that looks random, and depends on nothing but a name and a seed."""
    return crc32(ascii(symbol.name).encode(), seed) ** 2 >> 16


def branch(parent: Problem, case: Case) -> Problem:
    """A copy of a problem in which a case holds. The choices that the case brings come first."""
    problem = parent.copy()
    problem.equations += case.equations
    problem.inequalities += case.inequalities
    problem.lemmas += case.lemmas
    if case.condition is not TRUE:
        problem.choices = []
        assume(problem, case.condition)
        if case.selected:
            problem.equations.append(minus(*[_encode(problem, dim) for dim in case.selected]))
        problem.choices += parent.choices
    return problem


def assume(problem: Problem, condition: Condition) -> None:
    if type(condition) is nodes.NonNegative:
        problem.inequalities.append(_encode(problem, condition.operand))
    elif type(condition) is nodes.Zero:
        problem.equations.append(_encode(problem, condition.operand))
    elif type(condition) is nodes.NonZero:
        poly = _encode(problem, condition.operand)
        problem.choices.append((Case((), (above(poly, 1),)), Case((), (below(poly, -1),))))
    elif type(condition) is nodes.And:
        for part in condition.args:
            assume(problem, part)
    else:
        problem.choices.append(tuple([Case(condition=part) for part in condition.args]))


def _encode(problem: Problem, dim: Known) -> Poly:
    if isinstance(dim, int):
        return {1: dim} if dim else {}
    poly = problem.polys.get(dim)
    if poly is not None:
        return poly
    if type(dim) is Sum:
        poly = {1: dim.constant} if dim.constant else {}
        for monomial, coefficient in dim.terms:
            poly = plus(poly, _encode(problem, monomial), coefficient)
        problem.budget.spend(len(dim.terms) // 2)
    elif type(dim) is nodes.Product:
        poly = ONE
        for atom in dim.args:
            poly = times(poly, _encode(problem, atom))
            problem.budget.spend(len(poly) // 2)
    else:
        poly = problem.polys[dim] = _define(problem, dim)
    return poly


def _define(problem: Problem, atom: Expr) -> Poly:
    kind = type(atom)
    if isinstance(atom, Symbol):
        value = problem.fresh()
        if atom.is_size or atom.is_flag:
            problem.inequalities.append(value)
        if atom.is_flag:
            problem.inequalities.append(minus(ONE, value))
        return value
    if type(atom) is nodes.Select:
        sides = ((atom.condition, atom.then), (negate(atom.condition), atom.otherwise))
        problem.choices.append(tuple(Case(condition=c, selected=(atom, side)) for c, side in sides))
        return _bounded(problem, atom)
    operands = [_encode(problem, arg) for arg in atom.args]
    if isinstance(atom, nodes.Division):
        dividend, divisor = operands
        low, _ = natural_bounds(atom.divisor)
        whole, rest = _split(dividend, divisor)
        quotient = plus(whole, _quotient(problem, rest, divisor, low is not None and low >= 0))
        return quotient if kind is nodes.FloorDiv else minus(dividend, times(divisor, quotient))
    if kind is nodes.Broadcast:
        value = _bounded(problem, atom)
        same = [Case((minus(value, operand),)) for operand in operands]
        ones = [Case((above(operand, 1),)) for operand in operands]
        problem.choices += [*zip(same, ones, strict=True), tuple(same)]
        return value
    value = problem.fresh()
    gaps = [minus(value, o) if kind is nodes.Max else minus(o, value) for o in operands]
    problem.inequalities += gaps
    # The first operand to reach the value is the one taken, so that no two cases overlap.
    missed = [above(gap, 1) for gap in gaps[:-1]]
    problem.choices.append(tuple([Case((gap,), tuple(missed[:i])) for i, gap in enumerate(gaps)]))
    return value


def _bounded(problem: Problem, atom: Expr) -> Poly:
    value, (low, high) = problem.fresh(), natural_bounds(atom)
    if low is not None:
        problem.inequalities.append(above(value, low))
    if high is not None:
        problem.inequalities.append(below(value, high))
    return value


def _split(dividend: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    """`whole` and `rest` with `dividend == whole * divisor + rest`, where a term shows them."""
    if len(divisor) != 1:
        return {}, dividend
    ((monomial, coefficient),) = divisor.items()
    whole, rest = divide(dividend, monomial, coefficient)
    if monomial == 1 and (carry := rest.get(1, 0) // coefficient):
        return above(whole, -carry), above(rest, carry * coefficient)
    return whole, rest


def _quotient(problem: Problem, dividend: Poly, divisor: Poly, is_positive: bool) -> Poly:
    """`dividend // divisor`, which `%` shares. It is defined by the range of the remainder."""
    for known_dividend, known_divisor, quotient in problem.quotients:
        if known_dividend == dividend and known_divisor == divisor:
            return quotient
    quotient = _floor_of(problem, dividend, divisor, is_positive) if dividend else {}
    problem.quotients.append((dividend, divisor, quotient))
    remainder = minus(dividend, times(divisor, quotient))
    positive = (remainder, above(minus(divisor, remainder), 1))
    if is_positive:
        problem.inequalities += positive
    else:
        negative = (below(remainder, 0), above(minus(remainder, divisor), 1))
        problem.choices.append((Case((), positive), Case((), negative)))
    if divisor.keys() != {1}:
        problem.operands += (divisor, remainder)
    elif is_positive:
        problem.residues.append((remainder, divisor[1]))
    return quotient


def _floor_of(problem: Problem, top: Poly, bottom: Poly, is_positive: bool) -> Poly:
    """The variable for the floor of a fraction; equal fractions of products share theirs."""
    for variable, coefficient in top.items():
        if is_positive and coefficient == 1 and variable in problem.fractions:
            # (x // a + y) // b == (x + a*y) // (a*b), if b > 0
            x, a = problem.fractions[variable]
            top, bottom = plus(x, times(a, minus(top, {variable: 1}))), times(a, bottom)
            break
    if bottom.keys() != {1}:
        for variable, (x, a) in problem.fractions.items():
            problem.budget.spend(1 + len(top) * len(a) // 8)
            if len(x) == len(top) and times(x, bottom) == times(top, a):
                return {variable: 1}
    quotient = problem.fresh()
    (variable,) = quotient
    problem.fractions[variable] = top, bottom
    return quotient
