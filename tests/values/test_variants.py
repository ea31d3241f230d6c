"""Building the four variants, and visiting them."""

from dataclasses import FrozenInstanceError
from fractions import Fraction

import numpy as np
import pytest

import shapesym as ss
from shapesym import UNKNOWN, Null, RankedTensorArray, Tensor, TensorList


class Kind(ss.Visitor):
    def visit_null(self, value):
        return "null"

    def visit_tensor(self, value):
        return "tensor"

    def visit_list(self, value):
        return [self.visit(item) for item in value.items]

    def visit_array(self, value):
        return "array"


def test_a_visitor_reaches_each_variant():
    values = [Null(), Tensor([]), TensorList([Tensor([1])]), RankedTensorArray([2])]
    assert [Kind().visit(value) for value in values] == ["null", "tensor", ["tensor"], "array"]


def test_a_visitor_that_misses_a_variant_cannot_be_made():
    class OnlyNull(ss.Visitor):
        def visit_null(self, value):
            return None

    with pytest.raises(TypeError, match="visit_array"):
        OnlyNull()


@pytest.mark.parametrize(("item", "cause"), [(UNKNOWN, "unknown kind"), ([2], "not list")])
def test_a_visitor_refuses_what_is_no_variant(item, cause):
    with pytest.raises(TypeError, match=cause):
        Kind().visit(item)


def test_one_value_however_it_is_written():
    plain = Tensor((ss.symbol("n") + 1, 4, UNKNOWN), "float32")
    other = Tensor(["1 + n", np.int64(4), None], np.float32)
    assert plain == other
    assert hash(plain) == hash(other)
    with pytest.raises(FrozenInstanceError):
        plain.dtype = "int64"


def test_data_takes_the_form_of_its_dtype():
    assert Tensor([2], "int64", ["n", 3]).data == (ss.symbol("n"), 3)
    assert Tensor([2], "float32", [0.5, float("nan")]).data == (Fraction(1, 2), UNKNOWN)
    assert Tensor([2], "bool", [1, "n > 1"]).data == (ss.condition("True"), ss.gt("n", 1))


def test_data_that_says_nothing_or_is_too_large_is_dropped():
    assert Tensor([2], "int64", [UNKNOWN, "?"]) == Tensor([2], "int64")
    assert Tensor([10_000], "int64", range(10_000)).data is None


def test_an_array_knows_its_concatenated_length():
    assert RankedTensorArray([3, "?"], size="n").total(0) == ss.dim("3*n")
    assert RankedTensorArray([3, "?"], size="n").total(1) is UNKNOWN
    assert RankedTensorArray(["?"], totals=["m"]).total(0) == ss.dim("m")


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda: Tensor([-1]), ss.ShapeError, "cannot be negative"),
        (lambda: Tensor("n"), TypeError, "a sequence of dims"),
        (lambda: Tensor([2.5]), TypeError, "not float"),
        (lambda: Tensor([2], 7), TypeError, "a dtype is a name"),
        (lambda: Tensor([2], "int64", [1]), ss.InputError, "do not fit the shape"),
        (lambda: TensorList([Null()]), TypeError, "holds tensors"),
        (lambda: RankedTensorArray([2], size=-1), ss.ShapeError, "cannot be negative"),
    ],
)
def test_bad_arguments_name_the_cause(build, error, cause):
    with pytest.raises(error, match=cause):
        build()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("number", [0.7, 2049, 0.1 + 0.2, -3])
def test_float_data_is_what_the_dtype_holds(dtype, number):
    assert Tensor([], dtype, [number]).data == (Fraction(float(np.array(number, dtype))),)


def test_integer_data_is_made_of_integers():
    assert Tensor([2, 2], "int64", np.eye(2)) == Tensor([2, 2], "int64", [1, 0, 0, 1])
    assert Tensor([2], "int64", [True, None]).data == (1, UNKNOWN)
    with pytest.raises(ss.InputError, match=r"cannot hold 1\.5"):
        Tensor([1], "int64", [1.5])
