"""Conditions as polynomial constraints, with a variable for each atom.

A problem says that its conditions have a value and are true. So an atom is defined only once
a comparison that evaluates it is assumed, which for the parts of an `or` and the sides of a
conditional is when the search takes that case.
"""

from __future__ import annotations

from shapesym.dims import nodes
from shapesym.dims.intervals import natural_bounds
from shapesym.dims.logic import negate
from shapesym.dims.nodes import TRUE, Condition, Expr, Known, Sum, Symbol
from shapesym.facts.prover.algebra import ONE, Poly, above, below, divide, minus, plus, times
from shapesym.facts.prover.problem import Case, Problem


def branch(parent: Problem, case: Case) -> Problem:
    """A copy of a problem in which a case holds. The choices that the case brings come first."""
    problem = parent.copy()
    problem.equations += case.equations
    problem.rows += case.rows
    problem.lemmas += case.lemmas
    if case.condition is not TRUE:
        problem.choices = []
        assume(problem, case.condition)
        if case.selected:
            problem.equations.append(minus(*[_encode(problem, dim) for dim in case.selected]))
        problem.choices += parent.choices
    return problem


def assume(problem: Problem, condition: Condition) -> None:
    kind = type(condition)
    if kind is nodes.NonNegative:
        problem.rows.append(_encode(problem, condition.args[0]))
    elif kind is nodes.Zero:
        problem.equations.append(_encode(problem, condition.args[0]))
    elif kind is nodes.NonZero:
        poly = _encode(problem, condition.args[0])
        problem.choices.append((Case((), (above(poly, 1),)), Case((), (below(poly, -1),))))
    elif kind is nodes.And:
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
        if atom.is_size:
            problem.rows.append(value)
        return value
    if kind is nodes.Select:
        test, then, otherwise = atom.args
        sides = ((test, then), (negate(test), otherwise))
        problem.choices.append(tuple(Case(condition=c, selected=(atom, side)) for c, side in sides))
        return _bounded(problem, atom)
    operands = [_encode(problem, arg) for arg in atom.args]
    if kind is nodes.FloorDiv or kind is nodes.Mod:
        dividend, divisor = operands
        low, _ = natural_bounds(atom.args[1])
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
    problem.rows += gaps
    # The first operand to reach the value is the one taken, so that no two cases overlap.
    missed = [above(gap, 1) for gap in gaps[:-1]]
    problem.choices.append(tuple([Case((gap,), tuple(missed[:i])) for i, gap in enumerate(gaps)]))
    return value


def _bounded(problem: Problem, atom: Expr) -> Poly:
    value, (low, high) = problem.fresh(), natural_bounds(atom)
    if low is not None:
        problem.rows.append(above(value, low))
    if high is not None:
        problem.rows.append(below(value, high))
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
        problem.rows += positive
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
    for variable, coefficient in top.items() if is_positive else ():
        if coefficient == 1 and variable in problem.fractions:
            # (x // a + y) // b == (x + a*y) // (a*b), if b > 0
            x, a = problem.fractions[variable]
            top, bottom = plus(x, times(a, minus(top, {variable: 1}))), times(a, bottom)
            break
    for variable, (x, a) in problem.fractions.items() if bottom.keys() != {1} else ():
        problem.budget.spend(1 + len(top) * len(a) // 8)
        if len(x) == len(top) and times(x, bottom) == times(top, a):
            return {variable: 1}
    quotient = problem.fresh()
    (variable,) = quotient
    problem.fractions[variable] = top, bottom
    return quotient
