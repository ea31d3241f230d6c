"""The main laws on far more expressions than Hypothesis has time to draw, from the same grammar."""

import ast
import random
from functools import lru_cache

from hypothesis import settings

from shapesym import InputError, ShapeError, simplify
from shapesym.dims.parsing import formula
from shapesym.strategies.formulas import Grammar
from tests.support.python_oracle import BOX, SYMBOLS, value, values_of

GRAMMAR = Grammar(SYMBOLS, max_constant=8)
POINTS = 8


def distinct_texts(rng, count):
    seen = set()
    while len(seen) < count:
        is_condition = rng.random() < 0.05
        text = GRAMMAR.sample(rng, is_condition, rng.choice((2,) * 9 + (3,)) - is_condition)
        if text not in seen:
            seen.add(text)
            yield text


def has_a_part_without_value(text):
    parts = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.BinOp | ast.Call))
    return any(not values_of(ast.unparse(part), BOX) for part in parts)


@lru_cache(20_000)  # many texts have one normal form
def checked_simplify(built):
    simplified = simplify(built)
    assert formula(str(built)) == built
    if simplified != built:
        assert formula(str(simplified)) == simplified
        assert simplify(simplified) == simplified
    return simplified


def check_laws(text, points):
    """Returns how many values were compared."""
    try:
        built = formula(text)
        simplified = checked_simplify(built)
    except (InputError, ShapeError):
        assert has_a_part_without_value(text)
        return 0
    expected_values = values_of(text, points)
    for sizes, expected in expected_values:
        assert value(built, sizes) == expected, sizes
        assert value(simplified, sizes) == expected, sizes
    return len(expected_values)


def test_building_printing_and_simplifying_keep_the_value(capsys):
    is_long = not settings().derandomize
    rng = random.Random(None if is_long else 0)
    covered = compared = 0
    for text in distinct_texts(rng, 1_000_000 if is_long else 1_000):
        try:
            compared += check_laws(text, rng.sample(BOX, POINTS))
        except Exception as error:
            error.add_note(f"expression {covered + 1}: {text}")
            raise
        covered += 1
    assert compared > covered * POINTS // 2
    if is_long:
        with capsys.disabled():
            print(f"\n{covered:,} distinct expressions, {compared:,} values compared with Python's")
