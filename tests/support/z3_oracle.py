"""z3 as a second opinion on dims and conditions, with Python's `//` and `%`."""

import ast
import math
import operator
from functools import reduce

import z3

from shapesym.dims import nodes

STEPS = 300_000  # z3's own count of work, so that a verdict does not depend on the machine


def _is_positive(term):
    return z3.is_int_value(term) and term.as_long() > 0


def floor_divide(a, b):
    # z3 rounds so that the remainder is never negative, which is Python's way for b > 0 only.
    return a / b if _is_positive(b) else z3.If(b > 0, a / b, -a / -b)


def remainder(a, b):
    return a % b if _is_positive(b) else z3.If(b > 0, a % b, -(-a % -b))


def least(values):
    return reduce(lambda a, b: z3.If(a <= b, a, b), values)


def greatest(values):
    return reduce(lambda a, b: z3.If(a >= b, a, b), values)


def not_one(values):
    return reduce(lambda a, b: z3.If(a == 1, b, a), values)


_VALUES = {
    nodes.Sum: lambda v: z3.Sum([*map(operator.mul, v[:-1:2], v[1::2]), v[-1]]),
    nodes.Product: math.prod,
    nodes.FloorDiv: lambda v: floor_divide(*v),
    nodes.Mod: lambda v: remainder(*v),
    nodes.Min: least,
    nodes.Max: greatest,
    nodes.Broadcast: not_one,
    nodes.Select: lambda v: z3.If(*v),
    nodes.NonNegative: lambda v: v[0] >= 0,
    nodes.Zero: lambda v: v[0] == 0,
    nodes.NonZero: lambda v: v[0] != 0,
    nodes.And: z3.And,
    nodes.Or: z3.Or,
}


def to_z3(formula):
    """The value of a dim or a condition, and the condition under which it has one."""
    if isinstance(formula, int):
        return z3.IntVal(formula), z3.BoolVal(True)
    if isinstance(formula, nodes.Symbol):
        return z3.Int(formula.name), z3.BoolVal(True)
    kind = type(formula)
    parts = [to_z3(arg) for arg in formula.args]
    values, defined = [v for v, _ in parts], [d for _, d in parts]
    value = _VALUES[kind](values)
    if kind is nodes.Select:
        return value, z3.And(defined[0], z3.If(values[0], defined[1], defined[2]))
    if kind in (nodes.And, nodes.Or):
        decisive = [z3.And(d, v == (kind is nodes.Or)) for v, d in parts]
        return value, z3.Or(z3.And(defined), *decisive)
    if kind in (nodes.FloorDiv, nodes.Mod):
        defined.append(values[1] != 0)
    if kind is nodes.Broadcast:
        defined += [z3.Or(v == 1, v == value) for v in values]
    return value, z3.And(defined)


def z3_entails(premises, claim, steps=STEPS):
    """Whether the claim holds wherever it and the premises have a value; None if z3 gives up."""
    symbols = sorted({s.name for c in (*premises, claim) for s in c.symbols if s.is_size})
    value, defined = to_z3(claim)
    given = [part for premise in premises for part in to_z3(premise)]
    sizes = [z3.Int(name) >= 0 for name in symbols]
    return is_unsatisfiable([*sizes, *given, defined, z3.Not(value)], steps)


def denial_from_text(claim, assume=(), signed=False):
    """Assertions that have no solution if a claim over sizes, or signed symbols, holds.

    This does not go through the normal form. Every division and broadcast is taken to have a
    value, even under a guard.
    """
    sizes, given = {}, []
    denial, *premises = [
        _read(ast.parse(text, mode="eval").body, sizes, given) for text in (claim, *assume)
    ]
    bounds = [] if signed else [size >= 0 for size in sizes.values()]
    return [*bounds, *given, *premises, z3.Not(denial)]


def is_unsatisfiable(assertions, steps=STEPS):
    """True, False, or None if z3 gives up."""
    solver = z3.SimpleSolver()
    solver.set(rlimit=steps, timeout=5_000)  # its non-linear part does not always count steps
    solver.add(assertions)
    verdict = solver.check()
    return None if verdict == z3.unknown else verdict == z3.unsat


_SYNTAX = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: floor_divide,
    ast.Mod: remainder,
    ast.USub: operator.neg,
    ast.Not: z3.Not,
    ast.And: z3.And,
    ast.Or: z3.Or,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    "min": least,
    "max": greatest,
    "broadcast": not_one,
    "abs": lambda v: greatest([v[0], -v[0]]),
}


def _read(node, sizes, given):
    def each(*parts):
        return [_read(part, sizes, given) for part in parts]

    match node:
        case ast.Constant(value=bool()):
            return z3.BoolVal(node.value)
        case ast.Constant():
            return z3.IntVal(node.value)
        case ast.Name():
            if node.id not in sizes:
                sizes[node.id] = z3.Int(node.id)
            return sizes[node.id]
        case ast.UnaryOp():
            return _SYNTAX[type(node.op)](*each(node.operand))
        case ast.BinOp():
            left, right = each(node.left, node.right)
            if isinstance(node.op, ast.FloorDiv | ast.Mod) and not _is_positive(right):
                given.append(right != 0)
            return _SYNTAX[type(node.op)](left, right)
        case ast.BoolOp():
            return _SYNTAX[type(node.op)](each(*node.values))
        case ast.Compare():
            sides = each(node.left, *node.comparators)
            return z3.And([_SYNTAX[type(op)](*sides[i : i + 2]) for i, op in enumerate(node.ops)])
        case ast.IfExp():
            return z3.If(*each(node.test, node.body, node.orelse))
    operands = each(*node.args)
    value = _SYNTAX[node.func.id](operands)
    if node.func.id == "broadcast":
        given += [z3.Or(operand == 1, operand == value) for operand in operands]
    return value
