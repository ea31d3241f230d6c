"""Changes of variable that reach into products, where linear reasoning cannot."""

from __future__ import annotations

from collections.abc import Container, Iterator
from math import gcd

from shapesym.dims.nodes import TRUE
from shapesym.facts.prover.algebra import ONE, Poly, below, divide, minus, plus, times, variables_of
from shapesym.facts.prover.problem import Problem


def substitute_equations(problem: Problem) -> bool:
    """Solve equations for variables, and replace those everywhere. False if none can be."""
    _tidy(problem)
    changed = False
    while change := next((c for e in problem.equations for c in _changes(problem, e)), None):
        problem.replace(*change)
        changed = True
    for equation in problem.equations:
        variables = list(_linear_variables(equation))
        if len(variables) == 1 and any(variables[0] in row for row in problem.rows):
            # `3*n == c*q` gives no integer `n`, but a row that is tripled can do without it.
            problem.rows = [_cancel(row, equation, variables[0]) for row in problem.rows]
            problem.operands, changed = [], True
    return changed


def _cancel(row: Poly, equation: Poly, variable: int) -> Poly:
    if variable not in row:
        return row
    pivot = equation[variable]
    return plus(
        times(row, {1: abs(pivot)}), equation, -row[variable] if pivot > 0 else row[variable]
    )


def merge_factors(problem: Problem) -> bool:
    """Where sizes occur only as `x*y`, let `y` be 1: then `x` still gives every value of `x*y`."""
    cases = [case for choice in problem.choices for case in choice]
    if any(case.condition is not TRUE for case in cases):
        return False  # what it says of the sizes is not known yet
    polys = problem.equations + [poly for case in cases for poly in case.equations + case.rows]
    least: dict[int, int] = {}
    for row in problem.rows:
        x = max(row, default=1)
        if row in ({x: 1}, {x: 1, 1: -1}) and len(variables_of(x)) == 1:
            least[x] = max(least.get(x, 0), -row.get(1, 0))
        else:
            polys.append(row)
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
        if len(operand) - (1 in operand) > 1:
            for variable in _linear_variables(operand, named):
                if abs(sign := operand[variable]) == 1:
                    name = problem.fresh()
                    rest = minus(name, divide(operand, variable)[1])
                    problem.replace(variable, {m: c * sign for m, c in rest.items()})
                    operand, changed = name, True
                    break
        if len(operand) - (1 in operand) == 1:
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
            shift = {m: q for m, c in rest.items() if (q := (2 * c + pivot) // (2 * pivot))}
            yield variable, minus(problem.fresh(), shift)


def _tidy(problem: Problem) -> None:
    """Keep the tightest row in each direction, and make an equation of two that meet."""
    problem.budget.spend(len(problem.rows) // 2)
    constants: dict[frozenset[tuple[int, int]], int] = {}
    rows = {}
    for row in problem.rows:
        terms = {m: c for m, c in row.items() if m != 1}
        common = gcd(*terms.values()) or 1
        terms = {m: c // common for m, c in terms.items()}
        direction, constant = frozenset(terms.items()), row.get(1, 0) // common
        if (terms or constant < 0) and constant < constants.get(direction, constant + 1):
            constants[direction] = constant
            rows[direction] = terms | {1: constant} if constant else terms
    problem.rows = []
    problem.equations = [equation for equation in problem.equations if equation]
    for direction, row in rows.items():
        opposite = frozenset([(m, -c) for m, c in direction])
        if constants.get(opposite) != -constants[direction]:
            problem.rows.append(row)
        elif below(row, 0) not in problem.equations:
            problem.equations.append(row)
