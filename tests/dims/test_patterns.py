import random

import pytest

from shapesym import condition, dim, evaluate, substitute, symbol
from shapesym.dims.nodes import symbols_in
from shapesym.dims.patterns import in_order, named, numbered, pattern_of
from shapesym.dims.printing import to_text
from tests.support.random_conditions import RANGES, random_conditions


def some_conditions():
    rng = random.Random(0)
    found = [c for _ in range(60) for c in random_conditions(rng, linear=False)]
    return [each for each in found if each.symbols]


def test_only_the_names_are_lost():
    assert pattern_of(dim("max(h // 8, 1)")) is pattern_of(dim("max(w // 8, 1)"))
    assert pattern_of(dim("a // b")) is not pattern_of(dim("b // a"))
    assert pattern_of(dim("n // 8")) is not pattern_of(dim("n[0] // 8"))


def test_a_numbered_formula_has_the_same_value_and_gets_its_names_back():
    rng, every, compared = random.Random(1), in_order(symbols_in(dim("a + b + c + t[0]"))), 0
    for given in some_conditions():
        pattern = numbered(given, every)
        assert named(pattern, every) is given
        sizes = {name: rng.choice(values) for name, values in RANGES.items()}
        try:
            expected = evaluate(given, sizes)
        except ArithmeticError:
            continue
        numbers = dict(zip(["0", "1", "2", "3[0]"], sizes.values(), strict=True))
        assert evaluate(pattern, numbers) == expected
        compared += 1
    assert compared > 100


@pytest.mark.parametrize("names", [("a", "b", "c"), ("2", "1", "0"), ("x`0`", "{}", "if")])
def test_a_formula_is_written_by_its_pattern_as_it_is_without(names):
    new = dict(zip("abc", map(symbol, names), strict=True))
    for given in some_conditions():
        renamed = substitute(given, new)
        assert str(renamed) == to_text(renamed, {symbol("unused"): "unused"})
        assert condition(str(renamed)) is renamed
