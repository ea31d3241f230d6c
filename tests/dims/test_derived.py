"""The operations that compilers write, against Python's own."""

import math
from fractions import Fraction
from itertools import product

import pytest

import shapesym as ss

PYTHON = {
    "ceildiv": lambda a, b: math.ceil(Fraction(a) / b),
    "truncdiv": lambda a, b: math.trunc(Fraction(a) / b),
    "truncmod": lambda a, b: int(math.fmod(a, b)),
    "ceil": math.ceil,
    "floor": math.floor,
}


@pytest.mark.parametrize(
    "text",
    [
        *(f"{f}({a}, {b})" for f in list(PYTHON)[:3] for a in "nx" for b in ("m", "y", 4, -4)),
        *(f"{f}({a})" for f in ("ceil", "floor") for a in ("n / 4", "x / y", "-(x / 2 - n / 4)")),
        *(f"x {op} {mask}" for op in "&|^" for mask in (0, 1, 7, 12, 45, -1, -8, -6)),
        *("x << 3", "x >> 2", "7 & x", "~x", "1 << 4", "12 & 10"),
        *("n * (x < y)", "int(x < y) + (n == m)", "(x < y) == (n < m)", "(x < y) ^ (n < m)"),
        *("(x < y) & (n < m) | (x == 0)", "x < 0 if n > m else y < 0"),
    ],
)
def test_reads_as_python_evaluates(text):
    is_condition = isinstance(eval(text, PYTHON, dict.fromkeys("nmxy", 1)), bool)
    parsed = (ss.condition if is_condition else ss.dim)(text, signed="x y")
    for n, m, x, y in product((0, 1, 6), (1, 4), range(-9, 50, 3), (-4, -1, 2)):
        sizes = {"n": n, "m": m, "x": x, "y": y}
        assert ss.evaluate(parsed, sizes) == eval(text, PYTHON, sizes), sizes


def test_objects_build_what_strings_do():
    n, x = ss.symbol("n"), ss.symbol("x", signed=True)
    assert (x << 2) + (x >> 1) + (x & 6) == ss.dim("(x << 2) + (x >> 1) + (x & 6)", signed=[x])
    assert n * ss.lt(x, 3) == ss.dim("n * (signed(x) < 3)")
    for name in ("ceildiv", "truncdiv", "truncmod"):
        assert getattr(ss, name)(n, x) == ss.dim(f"{name}(n, signed(x))")
        assert getattr(ss, name)(n, ss.UNKNOWN) is ss.UNKNOWN
