import itertools
import math
import random

import pytest
import sympy

from shapesym import to_sympy
from shapesym.dims import Symbol, condition, dim, symbol
from shapesym.dims.sympy_bridge import cancel, factor, from_sympy
from shapesym.dims.traversal import value_at
from shapesym.errors import InputError, LimitError
from tests.support.random_conditions import RANGES, condition_text, dim_text

n, m = sympy.symbols("n m", integer=True, nonnegative=True)


def random_formulas(count):
    rng = random.Random(0)
    for _ in range(count):
        try:
            formulas = dim(dim_text(rng, 2, False)), condition(condition_text(rng, 1, False))
        except InputError:
            continue
        for formula in formulas:
            yield formula, [{k: rng.choice(v) for k, v in RANGES.items()} for _ in range(4)]


def test_both_directions_keep_the_value():
    compared = 0
    for formula, points in random_formulas(80):
        written = to_sympy(formula)
        back = from_sympy(written)
        for sizes in points:
            try:
                value = value_at(formula, sizes)
            except ArithmeticError:
                continue
            compared += 1
            assert value_at(back, sizes) == value, formula
            numbers = {to_sympy(name): size for name, size in sizes.items()}
            assert written.subs(numbers) == sympy.sympify(value), formula
    assert compared > 400


@pytest.mark.parametrize("text", ["(n - 3) // 2", "(3 - n) % m", "max(n, 2*m) - t[1]", "n*m >= 4"])
def test_round_trips(text):
    formula = condition(text) if ">" in text else dim(text)
    assert from_sympy(to_sympy(formula)) is formula


def test_names_stay_apart():
    for name in (symbol("past + seq"), symbol("lambda"), symbol("t[0]"), Symbol("t", 0)):
        assert from_sympy(to_sympy(name)) is name
    assert to_sympy("n") == n
    assert to_sympy("t[0]").is_integer
    assert to_sympy("t[0]").is_nonnegative is None


@pytest.mark.parametrize(
    "expression",
    [
        sympy.floor(n / 2 - m / 3 + sympy.Rational(1, 4)),
        sympy.ceiling((n - 7) / (m + 1)),
        sympy.ceiling(n / (m - 9) + 1 / (n + 1) ** 2),
        sympy.floor(sympy.Max(n / 2, 5 / (m - 9), 1)),
        sympy.floor(sympy.Mod(n / 2, sympy.Rational(4, 3)) * 5),
        sympy.floor(sympy.Abs(n / (m - 9))),
        sympy.Mod(n - 3, -m - 1) + sympy.Min(n, m) * sympy.sign(n - m),
        sympy.floor(sympy.Piecewise((n / 2, n < m), (m / 3, sympy.Eq(n, 4)), (7, True))),
        n / (m - 9) < sympy.Rational(-1, 2),
        sympy.Xor(n > 2, m > 2, n > m),
        sympy.Implies(n >= 2, sympy.Ne(m, n)),
        sympy.Equivalent(n <= 2, m <= 2, n <= m),
        sympy.ITE(n > 2, m > 2, ~((n > m) & (m > 0))),
    ],
    ids=str,
)
def test_reads_what_sympy_evaluates(expression):
    formula = from_sympy(expression)
    for a, b in itertools.product((0, 1, 3, 4), (0, 2, 3, 11)):
        value = value_at(formula, {"n": a, "m": b})
        assert sympy.sympify(value) == expression.subs({n: a, m: b})


@pytest.mark.parametrize(
    ("name", "operands", "text"),
    [
        ("FloorDiv", (n - 3, m), "(n - 3) // m"),
        ("CleanDiv", (n, 4), "n // 4"),
        ("CeilDiv", (n, 4), "(n + 3) // 4"),
        ("PythonMod", (n - 3, m), "(n - 3) % m"),
        ("ModularIndexing", (n, 4, m), "n // 4 % m"),
        ("Max", (n, m, 2), "max(n, m, 2)"),
        ("PowByNatural", (n, 2), "n * n"),
        ("Where", (n > 4, m, 2), "m if n > 4 else 2"),
    ],
)
def test_reads_the_functions_of_pytorch_by_name(name, operands, text):
    function = type(name, (sympy.Function,), {})
    assert from_sympy(function(*operands)) is dim(text)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (n / 2, "need not be an integer"),
        (n / m, "need not be an integer"),
        (sympy.floor(n * 0.5), "Float is not supported"),
        (2**n, "Pow is not supported"),
        (sympy.oo, "not an integer formula"),
        (sympy.Dummy("n"), "no name of its own"),
        (sympy.Symbol("x", negative=True), "cannot be a size"),
        (sympy.Symbol("p") & (n > 1), "not a condition on sizes"),
        (sympy.IndexedBase("t")[n], "one constant index"),
        (sympy.Mod(n, 0, evaluate=False), "is undefined"),
    ],
    ids=str,
)
def test_refuses_what_is_no_integer_formula(expression, message):
    with pytest.raises(InputError, match=message):
        from_sympy(expression)


def test_refuses_other_input():
    with pytest.raises(TypeError, match="SymPy"):
        from_sympy("n")
    with pytest.raises(InputError, match="unknown"):
        to_sympy("?")
    deep = n
    for _ in range(2_000):
        deep = sympy.Add(deep, m, evaluate=False)
    with pytest.raises(LimitError):
        from_sympy(deep)


@pytest.mark.parametrize(
    "factors",
    [["n - 2", "n - 2"], ["-6", "a", "a - b", "c + 1"], ["m + n // 2", "m - n // 2"], ["7"], ["0"]],
)
def test_factor(factors):
    whole = math.prod(map(dim, factors))
    assert len(factor(whole)) == len(factors)
    assert math.prod(factor(whole)) == whole


def test_factor_leaves_a_large_polynomial_whole():
    assert factor(dim("n**20 - 1")) == (dim("n**20 - 1"),)


def test_cancel():
    assert cancel(dim("2*n*n - 2"), dim("4*n*m + 4*m")) == (dim("n - 1"), dim("2*m"))
    assert cancel(dim("n + 1"), dim("m + 1")) == (dim("n + 1"), dim("m + 1"))
