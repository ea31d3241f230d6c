"""The state of the search: polynomial constraints, and the choices that are still open."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias
from zlib import crc32

from shapesym.caching import cached
from shapesym.dims.nodes import TRUE, Condition, Expr, Known, Symbol
from shapesym.dims.traversal import value_at
from shapesym.errors import LimitError
from shapesym.facts.prover.algebra import VARIABLES, Model, Poly, substitute, value_in
from shapesym.facts.prover.budget import Budget, check_magnitude

Sizes: TypeAlias = dict[str, int]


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

    def __init__(self, budget: Budget, zeros: Sizes) -> None:
        self.budget = budget
        self.zeros = zeros  # for the symbols that no constraint mentions yet
        self.variables = 0
        self.equations: list[Poly] = []
        self.rows: list[Poly] = []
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
        copy.equations, copy.rows = self.equations.copy(), self.rows.copy()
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

        self.budget.spend(1 + (len(self.rows) + len(self.choices) + len(self.polys)) // 8)
        self.equations = list(map(change, self.equations))
        self.rows = list(map(change, self.rows))
        self.choices = [
            tuple(
                Case(tuple(map(change, c.equations)), tuple(map(change, c.rows)), *c[2:])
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
    return all(value_in(row, model) >= 0 for row in case.rows)


def holds_at(conditions: Iterable[Condition], sizes: Mapping[str, int]) -> bool:
    """Whether every condition has a value and is true."""
    try:
        return all(value_at(condition, sizes) for condition in conditions)
    except ArithmeticError:
        return False


@cached
def scatter(symbol: Symbol, seed: int) -> int:
    """A number that looks random, and depends on nothing but a name and a seed."""
    return crc32(ascii(symbol.name).encode(), seed) ** 2 >> 16
