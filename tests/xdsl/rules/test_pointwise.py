from itertools import product

import numpy as np
import pytest

from shapesym.xdsl import analyze
from tests.support.mlir import module, predicted, run

NUMBERS = [-7, -4, -1, 0, 1, 2, 7]
EXTREMES = [-128, -127, -3, -1, 0, 1, 5, 127]
INTERPRETED = ["addi", "subi", "muli", "divsi", "remsi", "floordivsi"]
SIGNED = {"minsi": np.minimum, "maxsi": np.maximum, "ceildivsi": lambda a, b: np.ceil(a / b)}
UNSIGNED = {
    "divui": np.floor_divide,
    "remui": np.remainder,
    "ceildivui": lambda a, b: np.uint8(np.ceil(a / b)),
    "minui": np.minimum,
    "maxui": np.maximum,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}
TESTS = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal"}
TESTS |= {"gt": "greater", "ge": "greater_equal"}


def binary(op, result="index"):
    return module("%a: index, %b: index", f"%r = arith.{op} %a, %b : index", result)


def on_constants(op, a, b):
    constants = f"%a = arith.constant {a} : i8\n%b = arith.constant {b} : i8\n"
    return predicted(analyze(module("", f"{constants}%r = arith.{op} %a, %b : i8", "i8")), {})


def bits(number):
    return np.int8(number).view(np.uint8)


def divides(op):
    return "div" in op or "rem" in op


@pytest.mark.parametrize("op", [*INTERPRETED, *SIGNED])
def test_signed_operators(op):
    program = binary(op)
    analysis = analyze(program)
    for a, b in product(NUMBERS, NUMBERS):
        found = predicted(analysis, {"a[0]": a, "b[0]": b})
        if b == 0 and divides(op):
            assert found is None
        else:
            assert found == (SIGNED[op](a, b) if op in SIGNED else run(program, a, b))


@pytest.mark.parametrize("op", UNSIGNED)
def test_unsigned_constants(op):
    for a, b in product(EXTREMES, [-128, -1, 1, 5]):
        assert on_constants(op, a, b) == UNSIGNED[op](bits(a), bits(b)).view(np.int8)


@pytest.mark.parametrize("op", ["divui", "remui", "ceildivui", "minui", "maxui"])
def test_unsigned_operators_on_sizes(op):
    analysis = analyze(binary(op), inputs={"a": "n", "b": "m"})
    for n, m in product(range(9), range(1, 5)):
        assert predicted(analysis, {"n": n, "m": m}) == UNSIGNED[op](n, m)


def test_an_unsigned_quotient_of_a_negative_number_is_not_the_signed_one():
    (quotient,) = analyze(binary("divui")).outputs.values()
    assert quotient.data is None  # only a run can tell


def test_shifts_and_wrapping():
    for a, count in product(EXTREMES, [0, 1, 7]):
        assert on_constants("shli", a, count) == np.int8(a) << count
        assert on_constants("shrsi", a, count) == np.int8(a) >> count
        assert on_constants("shrui", a, count) == (bits(a) >> count).view(np.int8)
    assert on_constants("addi", 127, 1) == -128


@pytest.mark.parametrize(
    ("op", "number"),
    [*product(["andi", "ori", "xori"], [7, -8, 0b10110, -6, 0, -1]), ("shli", 3), ("shrsi", 2)],
)
def test_bits_of_a_formula(op, number):
    body = f"%b = arith.constant {number} : index\n%r = arith.{op} %a, %b : index"
    program = module("%a: index", body, "index")
    analysis = analyze(program)
    for a in range(-20, 20):
        assert predicted(analysis, {"a[0]": a}) == run(program, a)


@pytest.mark.parametrize("name", ["eq", "ne", *(s + t for s in "su" for t in list(TESTS)[2:])])
def test_comparisons(name):
    analysis = analyze(binary(f"cmpi {name},", "i1"))
    for a, b in product(NUMBERS, NUMBERS):
        pair = (bits(a), bits(b)) if name[0] == "u" else (a, b)
        expected = getattr(np, TESTS[name[-2:]])(*pair)
        assert predicted(analysis, {"a[0]": a, "b[0]": b}) == expected


@pytest.mark.parametrize(
    ("cast", "number", "expected"),
    [
        ("extsi i8 i32", -3, -3),
        ("extui i8 i32", -3, 253),
        ("extsi i1 i32", 1, -1),
        ("extui i1 i32", 1, 1),
        ("index_cast i1 index", 1, -1),
        ("index_cast index i8", 200, -56),
        ("trunci i32 i1", 2, False),
        ("trunci i32 i1", 3, True),
    ],
)
def test_casts(cast, number, expected):
    op, source, target = cast.split()
    body = f"%a = arith.constant {number} : {source}\n%r = arith.{op} %a : {source} to {target}"
    assert predicted(analyze(module("", body, target)), {}) == expected


def test_integers_of_an_odd_width_are_not_followed():
    body = "%a = arith.constant 60 : i7\n%r = arith.addi %a, %a : i7"
    assert analyze(module("", body, "i7"))["r"].data is None


def test_affine_maps():
    formula = "(d + 3) floordiv 4 + s ceildiv 3 * 2 - d mod 5"
    body = f"""%t = affine.apply affine_map<(d)[s] -> ({formula})>(%a)[%b]
    %r = "affine.min"(%t, %b) <{{map = affine_map<(d)[s] -> (d, s - 1, 3)>}}>
        : (index, index) -> index"""
    analysis = analyze(module("%a: index, %b: index", body, "index"))
    for a, b in product(NUMBERS, NUMBERS):
        expected = min((a + 3) // 4 + np.ceil(b / 3) * 2 - a % 5, b - 1, 3)
        assert predicted(analysis, {"a[0]": a, "b[0]": b}) == expected
