from fractions import Fraction

import numpy as np
import pytest

from shapesym import UNKNOWN, Facts, ShapeError, Tensor, dim, evaluate, ops
from shapesym.ops import pointwise

A = Tensor([2, 1], "int64", ["a - 3", "2*a"])
B = Tensor([2], "int64", ["b - 2", 3])


def truncated(a, b):
    return np.sign(a) * np.sign(b) * (abs(a) // abs(b))


@pytest.mark.parametrize(
    ("operator", "reference"),
    [
        (ops.add, np.add),
        (ops.subtract, np.subtract),
        (ops.multiply, np.multiply),
        (ops.divide, truncated),
        (ops.floor_divide, np.floor_divide),
        (ops.remainder, lambda a, b: a - a // b * b),
        (pointwise.truncated_remainder, lambda a, b: a - truncated(a, b) * b),
        (ops.minimum, np.minimum),
        (ops.maximum, np.maximum),
        (ops.equal, np.equal),
        (ops.not_equal, np.not_equal),
        (ops.less, np.less),
        (ops.less_equal, np.less_equal),
        (ops.greater, np.greater),
        (ops.greater_equal, np.greater_equal),
        (lambda f, a, b: ops.where(f, ops.less(f, a, b), a, b), np.minimum),
        (lambda f, a, b: pointwise.absolute(f, a), lambda a, b: abs(a)),
        (lambda f, a, b: pointwise.sign(f, a), lambda a, b: np.sign(a)),
        (lambda f, a, b: ops.cast(f, b, "bool"), lambda a, b: b != 0),
    ],
)
def test_integer_data(agrees_with_numpy, operator, reference):
    agrees_with_numpy(operator, reference, A, B, has_data=True)


@pytest.mark.parametrize(
    ("left", "right"), [(["a + 1"], ["b"]), (["a + 1"], ["a + 2"]), (["a", 1], ["b", "a", 3])]
)
def test_broadcasting(agrees_with_numpy, left, right):
    agrees_with_numpy(ops.add, np.add, Tensor(left, "float32"), Tensor(right, "float32"))


def scaled(facts, x, operator, factor, rounding, dtype="float32"):
    number = operator(facts, ops.cast(facts, x, dtype), Tensor([], dtype, [factor]))
    return ops.cast(facts, rounding(facts, number), "int64")


@pytest.mark.parametrize("factor", [0.75, 2.5, 3.0, -1.5])
@pytest.mark.parametrize(
    ("rounding", "rounded"),
    [(pointwise.floor, np.floor), (pointwise.ceil, np.ceil), (ops.identity, np.trunc)],
)
@pytest.mark.parametrize(
    ("operator", "reference"), [(ops.multiply, np.multiply), (ops.divide, np.divide)]
)
def test_sizes_through_floats(agrees_with_numpy, operator, reference, rounding, rounded, factor):
    agrees_with_numpy(
        lambda facts, x: scaled(facts, x, operator, factor, rounding),
        lambda x: rounded(reference(x.astype("float32"), np.float32(factor))).astype("int64"),
        Tensor([1], "int64", ["n - 4"]),
        up_to=24,
        has_data=True,
    )


def test_ties_round_to_even(agrees_with_numpy):
    agrees_with_numpy(
        lambda facts, x: scaled(facts, x, ops.multiply, 0.25, pointwise.round_to_even),
        lambda x: np.round(x * 0.25).astype("int64"),
        Tensor([1], "int64", ["n - 9"]),
        up_to=24,
        has_data=True,
    )


def test_a_float_that_rounds_at_ordinary_sizes_gives_no_formula():
    facts, size = Facts(), Tensor([], "int64", ["n"])
    assert scaled(facts, size, ops.multiply, 0.5, pointwise.floor, "float16").data is None
    (whole,) = scaled(facts, size, ops.multiply, np.float32(0.7), pointwise.floor, "float32").data
    assert str(facts.fresh_symbols[whole].from_float) == "float32(n)*0.7"
    assert facts.assumptions == ()


def test_a_float_is_assumed_exact_only_once_a_size_depends_on_it():
    facts = Facts()
    number = ops.cast(facts, Tensor([], "int64", ["n"]), "float32")
    assert facts.assumptions == ()
    ops.cast(facts, number, "int64")
    assert [str(a.condition) for a in facts.assumptions] == [f"n <= {2**24}"]


def test_constant_floats_round_as_the_hardware_does():
    a, b = np.float32(10), np.float32(0.7)
    operands = Tensor([], "float32", [a]), Tensor([], "float32", [b])
    assert ops.multiply(Facts(), *operands).data == (Fraction(float(a * b)),)
    assert ops.divide(Facts(), *operands).data == (Fraction(float(a / b)),)


def test_narrow_integers_wrap_or_become_unknown():
    wide = Tensor([3], "int64", [300, "n", "n % 100"])
    wrapped = int(np.int64(300).astype("int8"))
    assert ops.cast(Facts(), wide, "int8").data == (wrapped, UNKNOWN, dim("n % 100"))


def test_a_sum_that_overflows_is_unknown():
    largest = Tensor([], "int64", [2**63 - 1])
    assert ops.add(Facts(), largest, Tensor([], "int64", ["n"])).data is None


def test_dtypes_must_agree():
    with pytest.raises(ShapeError, match="float32 and int64"):
        ops.add(Facts(), Tensor([1], "float32"), Tensor([1], "int64"))


def test_add_n_takes_nested_lists_and_does_not_broadcast():
    ten = Tensor([10], "float32")
    assert ops.add_n(Facts(), [ten, [ten, [ten, ten]], ten]) == ten
    with pytest.raises(ShapeError):
        ops.add_n(Facts(), [ten, Tensor([1], "float32")])


@pytest.mark.parametrize("name", ops.__all__)
def test_an_operator_has_its_own_name(name):
    assert getattr(ops, name).__qualname__ == name


@pytest.mark.parametrize("op", ["bitwise_and", "bitwise_or", "bitwise_xor"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_bits_of_a_size_and_a_constant_are_numpys(op, dtype):
    ends = np.iinfo(dtype)
    for mask in (0, 7, 0b1011100, ends.max, ends.min, ends.min // 16):
        size, constant = Tensor([], dtype, ["n"]), Tensor([], dtype, [mask])
        data = getattr(ops, op)(Facts(["n <= 127"]), size, constant).data
        assert data or mask not in (0, 7, 0b1011100)
        if data:
            expected = getattr(np, op)(np.arange(128, dtype=dtype), np.array(mask, dtype))
            assert [evaluate(data[0], {"n": n}) for n in range(128)] == expected.tolist()
