"""What to do about a model whose products are wrong: substitute, add lemmas, or split."""

from __future__ import annotations

from math import gcd

from shapesym.facts.prover.algebra import (
    Model,
    Poly,
    above,
    below,
    divide,
    variables_of,
)
from shapesym.facts.prover.problem import Case, Choice, Problem
from shapesym.facts.prover.products import Lemmas
from shapesym.facts.prover.ranges import Ranges

_LEMMAS_AT_ONCE = 6


def refine(problem: Problem, model: Model, wrong: list[int]) -> Choice:
    """Cases that cover the problem and bring the search nearer to an answer."""
    if _substitute_equations(problem):
        return (Case(),)
    rows = problem.rows + problem.equations + [below(e, 0) for e in problem.equations]
    ranges = Ranges(rows, problem.budget)
    lemmas = Lemmas(rows, ranges, model, problem.budget)
    found = lemmas.broken_bounds() or lemmas.broken(0)
    if found:
        return (Case(rows=tuple(found[:_LEMMAS_AT_ONCE])),)
    variable = variables_of(wrong[0])[0]
    return _around({variable: 1}, model.get(variable, 0))


def _around(poly: Poly, value: int) -> Choice:
    return (
        Case((above(poly, value),)),
        Case(rows=(below(poly, value - 1),)),
        Case(rows=(above(poly, value + 1),)),
    )


def _substitute_equations(problem: Problem) -> bool:
    """Solve equations for variables and put the solutions into products. False if none can be."""
    changed = False
    while solution := next(filter(None, map(_solution, problem.equations)), None):
        problem.replace(*solution)
        changed = True
    return changed


def _solution(equation: Poly) -> tuple[int, Poly] | None:
    common = gcd(*equation.values())
    for variable, c in equation.items():
        if abs(c) == common and len(variables_of(variable)) == 1:
            cofactor, rest = divide(equation, variable)
            if len(cofactor) == 1:
                return variable, {m: -d // c for m, d in rest.items()}
    return None
