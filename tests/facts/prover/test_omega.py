import itertools
import random

import pytest

from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.omega import solve
from shapesym.limits import THOROUGH

X, Y, Z = UNKNOWNS = 2, 3, 5


def meets(model, equations, rows):
    def value(poly):
        return sum(
            c * (1 if unknown == 1 else model.get(unknown, 0)) for unknown, c in poly.items()
        )

    return not any(map(value, equations)) and all(value(row) >= 0 for row in rows)


def test_agrees_with_enumeration_in_a_box():
    rng = random.Random(0)

    def poly():
        return {u: c for u in (1, *UNKNOWNS) if (c := rng.randint(-11, 11))}

    box = [{unknown: sign, 1: 4} for unknown in UNKNOWNS for sign in (1, -1)]
    points = [
        dict(zip(UNKNOWNS, p, strict=True)) for p in itertools.product(range(-4, 5), repeat=3)
    ]
    verdicts = set()
    for _ in range(300):
        equations = [poly() for _ in range(rng.randrange(2))]
        rows = [poly() for _ in range(rng.randint(2, 6))]
        model = solve(equations, rows + box, Budget(THOROUGH))
        verdicts.add(model is None)
        if model is None:
            assert not any(meets(point, equations, rows) for point in points)
        else:
            assert meets(model, equations, rows + box)
    assert verdicts == {True, False}


def test_a_region_with_rational_points_only():
    # 27 <= 11x + 13y <= 45 and -10 <= 7x - 9y <= 4
    rows = [{X: 11, Y: 13, 1: -27}, {X: -11, Y: -13, 1: 45}]
    rows += [{X: 7, Y: -9, 1: 10}, {X: -7, Y: 9, 1: 4}]
    assert solve([], rows, Budget(THOROUGH)) is None


def test_an_equation_without_a_unit_coefficient():
    equation = {X: 6, Y: 10, Z: 15, 1: -1}
    assert meets(solve([equation], [], Budget(THOROUGH)), [equation], [])
    assert solve([{X: 6, Y: 10, 1: -1}], [], Budget(THOROUGH)) is None


def test_stops_when_the_budget_is_spent():
    with pytest.raises(LimitError):
        solve([], [{X: 1, Y: -k, 1: k} for k in range(1, 9)], Budget(4))
