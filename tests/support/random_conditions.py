"""Seeded random conditions, and the box of sizes in which to check them by enumeration."""

import itertools

from shapesym.dims import condition
from shapesym.dims.traversal import value_at
from shapesym.errors import InputError

RANGES = {"a": range(7), "b": range(7), "c": range(5), "t[0]": range(-4, 5)}


def dim_text(rng, depth, linear):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["a", "a", "b", "b", "c", "t[0]", str(rng.randint(-2, 6))])
    x, y = dim_text(rng, depth - 1, linear), dim_text(rng, depth - 1, linear)
    k = rng.choice([2, 2, 3, 4, 5, 8, -3])
    forms = [f"{x} + {y}", f"{x} - {y}", f"{k} * {x}", f"{x} // {k}", f"{x} % {k}"] * 2
    forms += [f"min({x}, {y})", f"max({x}, {y})", f"broadcast({x}, {y})", None]
    if not linear:
        forms += [f"{x} * {y}", f"{x} * {y}", f"{x} // {y}", f"{x} % {y}"] * 2
    return f"({rng.choice(forms) or f'{x} if {condition_text(rng, depth - 1, linear)} else {y}'})"


def condition_text(rng, depth, linear):
    if depth and rng.random() < 0.2:
        x, y = condition_text(rng, depth - 1, linear), condition_text(rng, depth, linear)
        return rng.choice([f"({x} and {y})", f"({x} or {y})", f"(not ({x} and {y}))"])
    relation = rng.choice(["==", "==", "!=", "<", "<=", ">", ">="])
    return f"{dim_text(rng, depth, linear)} {relation} {dim_text(rng, max(depth - 1, 0), linear)}"


def random_conditions(rng, linear):
    """Two to five conditions, which contradict each other about half of the time."""
    conditions = []
    for _ in range(rng.randint(2, 5)):
        try:
            conditions.append(condition(condition_text(rng, rng.randint(1, 3), linear)))
        except InputError:  # it divides by the constant 0, say
            continue
    return tuple(conditions)


def all_true(conditions, sizes):
    try:
        return all(value_at(c, sizes) for c in conditions)
    except ArithmeticError:
        return False


def enumerate_sizes(conditions):
    """The first sizes in the box at which all conditions are true."""
    names = sorted({symbol.name for c in conditions for symbol in c.symbols})
    for values in itertools.product(*[RANGES[name] for name in names]):
        if all_true(conditions, sizes := dict(zip(names, values, strict=True))):
            return sizes
    return None
