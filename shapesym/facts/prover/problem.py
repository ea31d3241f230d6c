"""Conditions as polynomial constraints, with a variable for each atom.

A problem says that its conditions have a value and are true. So an atom is defined only once
a comparison that evaluates it is assumed, which for the parts of an `or` and the sides of a
conditional is when the search takes that case.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from shapesym.dims import nodes
from shapesym.dims.intervals import natural_bounds
from shapesym.dims.logic import negate
from shapesym.dims.nodes import TRUE, Condition, Expr, Known, Sum, Symbol
from shapesym.dims.traversal import value_at
from shapesym.errors import LimitError
from shapesym.facts.prover.algebra import (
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
from shapesym.facts.prover.budget import Budget


class Case(NamedTuple):
    """Constraints that hold together."""

    equations: tuple[Poly, ...] = ()  # each is 0
    rows: tuple[Poly, ...] = ()  # each is at least 0
    lemmas: tuple[Poly, ...] = ()  # rows that follow from the others
    condition: Condition = TRUE
    selected: tuple[Expr, Known] | None = None  # a conditional, and the side that it equals


Choice: TypeAlias = tuple[Case, ...]  # one of the cases holds


class Problem:
    """Equations, rows and open choices whose integer solutions are those of some conditions."""

    def __init__(self, budget: Budget, origin: Mapping[str, int]) -> None:
        self.budget = budget
        self.origin = origin  # the size of each symbol when its variable is 0, as models prefer
        self.equations: list[Poly] = []
        self.rows: list[Poly] = []
        self.lemmas: list[Poly] = []  # kept apart, since multiplying them again never ends
        self.choices: list[Choice] = []
        self.polys: dict[Expr, Poly] = {}
        self.quotients: dict[tuple[frozenset[tuple[int, int]], ...], Poly] = {}
        self.residues: list[tuple[Poly, int]] = []  # dividends with their constant divisors
        self.operands: list[Poly] = []  # symbolic divisors and their remainders
        self.turns: tuple[str, ...] = ()  # the tactics that led here
        self.variables = 0

    def branch(self, case: Case) -> Problem:
        """A copy in which the case holds. The choices that it brings come first."""
        self.budget.spend(2 + len(self.choices) // 4)
        copy = Problem(self.budget, self.origin)
        copy.equations = [*self.equations, *case.equations]
        copy.rows = [*self.rows, *case.rows]
        copy.lemmas = [*self.lemmas, *case.lemmas]
        copy.polys, copy.quotients = self.polys.copy(), self.quotients.copy()
        copy.residues, copy.variables = self.residues.copy(), self.variables
        copy.operands, copy.turns = self.operands.copy(), self.turns
        copy.assume(case.condition)
        if case.selected:
            copy.equations.append(minus(*map(copy.encode, case.selected)))
        copy.choices += self.choices
        return copy

    def assume(self, condition: Condition) -> None:
        kind = type(condition)
        if kind is nodes.NonNegative:
            self.rows.append(self.encode(condition.args[0]))
        elif kind is nodes.Zero:
            self.equations.append(self.encode(condition.args[0]))
        elif kind is nodes.NonZero:
            poly = self.encode(condition.args[0])
            self.choices.append((Case((), (above(poly, 1),)), Case((), (below(poly, -1),))))
        elif kind is nodes.And:
            for part in condition.args:
                self.assume(part)
        else:
            self.choices.append(tuple([Case(condition=part) for part in condition.args]))

    def replace(self, variable: int, value: Poly) -> None:
        """Substitute for a variable everywhere, products included."""

        def each(polys: Iterable[Poly]) -> list[Poly]:
            changed = [substitute(poly, variable, value) for poly in polys]
            self.budget.spend(sum(map(len, changed)) // 8)
            return changed

        self.equations, self.rows = each(self.equations), each(self.rows)
        self.operands, self.lemmas = each(self.operands), []
        self.choices = [
            tuple(Case(tuple(each(c.equations)), tuple(each(c.rows)), *c[2:]) for c in choice)
            for choice in self.choices
        ]
        self.polys = dict(zip(self.polys, each(self.polys.values()), strict=True))
        self.quotients = dict(zip(self.quotients, each(self.quotients.values()), strict=True))
        self.residues = [(substitute(poly, variable, value), m) for poly, m in self.residues]

    def sizes(self, model: Model) -> dict[str, int]:
        """What a model says of the symbols."""
        found = {s.name: value_in(p, model) for s, p in self.polys.items() if type(s) is Symbol}
        return {**self.origin, **found}

    def broken_choice(self, model: Model) -> int | None:
        """The position of the first choice of which the model meets no case."""
        sizes = None
        for position, choice in enumerate(self.choices):
            for equations, rows, _, condition, selected in choice:
                if condition is not TRUE:
                    sizes = sizes or self.sizes(model)
                    self.budget.spend(condition.size // 8)
                    if self._takes(condition, selected, model, sizes):
                        break
                elif _meets(model, equations, rows):
                    break
            else:
                return position
        return None

    def _takes(
        self,
        condition: Condition,
        selected: tuple[Expr, Known] | None,
        model: Model,
        sizes: dict[str, int],
    ) -> bool:
        try:
            return value_at(condition, sizes) and (
                not selected
                or value_in(self.polys[selected[0]], model) == value_at(selected[1], sizes)
            )
        except ArithmeticError:
            return False

    def fresh(self) -> Poly:
        if self.variables == len(VARIABLES):
            raise LimitError(f"a claim has more than {len(VARIABLES)} symbols and atoms")
        self.variables += 1
        return {VARIABLES[self.variables - 1]: 1}

    def encode(self, dim: Known) -> Poly:
        if isinstance(dim, int):
            return {1: dim} if dim else {}
        poly = self.polys.get(dim)
        if poly is not None:
            return poly
        if type(dim) is Sum:
            poly = {1: dim.constant} if dim.constant else {}
            for monomial, coefficient in dim.terms:
                poly = plus(poly, self.encode(monomial), coefficient)
            self.budget.spend(len(poly) * len(dim.terms) // 32)
        elif type(dim) is nodes.Product:
            poly = ONE
            for atom in dim.args:
                poly = times(poly, self.encode(atom))
            self.budget.spend(len(poly))
        else:
            poly = self.polys[dim] = self._define(dim)
        return poly

    def _define(self, atom: Expr) -> Poly:
        kind = type(atom)
        if isinstance(atom, Symbol):
            value = above(self.fresh(), -self.origin[atom.name])
            if atom.is_size:
                self.rows.append(value)
            return value
        if kind is nodes.FloorDiv or kind is nodes.Mod:
            dividend, divisor = map(self.encode, atom.args)
            quotient = self._quotient(dividend, divisor, atom)
            return quotient if kind is nodes.FloorDiv else minus(dividend, times(divisor, quotient))
        if kind is nodes.Min or kind is nodes.Max:
            return self._extreme([self.encode(arg) for arg in atom.args], kind is nodes.Max)
        value = self.fresh()
        self._bound(value, atom)
        if kind is nodes.Select:
            test, then, otherwise = atom.args
            sides = ((test, then), (negate(test), otherwise))
            self.choices.append(tuple(Case(condition=c, selected=(atom, side)) for c, side in sides))
        else:
            operands = [self.encode(arg) for arg in atom.args]
            same = [Case((minus(value, operand),)) for operand in operands]
            for case, operand in zip(same, operands, strict=True):
                self.choices.append((case, Case((above(operand, 1),))))
            self.choices.append(tuple(same))
        return value

    def _bound(self, poly: Poly, dim: Known) -> None:
        low, high = natural_bounds(dim)
        if low is not None:
            self.rows.append(above(poly, low))
        if high is not None:
            self.rows.append(below(poly, high))

    def _extreme(self, operands: list[Poly], greatest: bool) -> Poly:
        value = self.fresh()
        gaps = [minus(value, o) if greatest else minus(o, value) for o in operands]
        self.rows += gaps
        # The first operand to reach the value is the one taken, so that no two cases overlap.
        missed = [above(gap, 1) for gap in gaps[:-1]]
        self.choices.append(tuple([Case((gap,), tuple(missed[:i])) for i, gap in enumerate(gaps)]))
        return value

    def _quotient(self, dividend: Poly, divisor: Poly, atom: Expr) -> Poly:
        whole, rest = _split(dividend, divisor)
        key = frozenset(rest.items()), frozenset(divisor.items())
        quotient = self.quotients.get(key)
        if quotient is None:
            quotient = self.quotients[key] = self.fresh() if rest else {}
            remainder = minus(rest, times(divisor, quotient))
            positive = (remainder, above(minus(divisor, remainder), 1))
            low, _ = natural_bounds(atom.args[1])
            if low is not None and low >= 0:
                self.rows += positive
            else:
                negative = (below(remainder, 0), above(minus(remainder, divisor), 1))
                self.choices.append((Case((), positive), Case((), negative)))
            if type(atom.args[1]) is int:
                self.residues.append((rest, atom.args[1]))
            else:
                self.operands += (divisor, remainder)
        return plus(whole, quotient)


def _split(dividend: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    """`whole` and `rest` with `dividend == whole * divisor + rest`, where a term shows them."""
    if len(divisor) != 1:
        return {}, dividend
    ((monomial, coefficient),) = divisor.items()
    whole, rest = divide(dividend, monomial, coefficient)
    if monomial == 1 and (carry := rest.get(1, 0) // coefficient):
        return above(whole, -carry), above(rest, carry * coefficient)
    return whole, rest


def _meets(model: Model, equations: Iterable[Poly], rows: Iterable[Poly]) -> bool:
    for equation in equations:
        if value_in(equation, model):
            return False
    return all(value_in(row, model) >= 0 for row in rows)


def holds_at(conditions: Iterable[Condition], sizes: Mapping[str, int]) -> bool:
    """Whether every condition has a value and is true."""
    try:
        return all(value_at(condition, sizes) for condition in conditions)
    except ArithmeticError:
        return False
