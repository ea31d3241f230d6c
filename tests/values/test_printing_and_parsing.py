"""The text form parses back, and the `repr` evaluates back."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st

import shapesym
from shapesym import (
    UNKNOWN,
    InputError,
    Null,
    RankedTensorArray,
    Tensor,
    TensorList,
    condition,
    dim,
    strategies,
    symbol,
    value,
)
from shapesym.values import Ratio

n, u, v = map(symbol, ["n", "_u0", "_u1"])
ODD_CHARACTERS = "a1_ .,=*?`\\[](){}'\n\x00\x1bé\u202e\U0001f600"
ROW = Tensor(["n"], "float32")

FORMS = {
    "?": UNKNOWN,
    "null": Null(),
    "float32[n, 4]": Tensor(["n", 4], "float32"),
    "float32[]": Tensor([], "float32"),
    "?[?, max(n, 2)]": Tensor([None, "max(n, 2)"]),
    "int8[...]": Tensor(None, "int8"),
    "int8[*_u0]": Tensor(None, "int8", shape_name=u),
    "int64[_u0] = [*_u1]": Tensor([u], "int64", data_name=v),
    "int64[1] = [3] = [*_u1]": Tensor([1], "int64", [3], data_name=v),
    "int64[3] = [n, ?, -4]": Tensor([3], "int64", ["n", UNKNOWN, -4]),
    "int64[1] = [ends[0]]": Tensor([1], "int64", ["ends[0]"]),
    "bool[3] = [True, False, n >= 2]": Tensor([3], "bool", [1, 0, "n >= 2"]),
    "float32[3] = [0.1, 2.0, 1e-05]": Tensor([3], "float32", np.float32([0.1, 2, 1e-5])),
    "float16[] = [0.1]": Tensor([], "float16", [np.float16(0.1)]),
    "float64[2] = [0.1, -1/3]": Tensor([2], "float64", [0.1, Fraction(-1, 3)]),
    "float32[] = [0.1]": Tensor([], "float32", [0.1]),
    "?[2] = [2, 2.0]": Tensor([2], None, [2, 2.0]),
    "float32[] = [ratio(n, 1)]": Tensor([], "float32", ["n"]),
    "float32[] = [ratio(n + 1, 3, provided=n <= 99, rounded)]": Tensor(
        [], "float32", [Ratio(n + 1, 3, condition("n <= 99"), True)]
    ),
    "int64[n, 2] columns [0, n - 1, 3, 3]": Tensor(["n", 2], "int64", columns=[0, "n - 1", 3, 3]),
    "int64[n] in [0 .. n - 1]": Tensor(["n"], "int64", extremes=[0, "n - 1"]),
    "optional(float32[n])": Tensor(["n"], "float32", optional=True),
    "list()": TensorList([]),
    "optional(list(float32[n], int8[2] = [1, 2]))": TensorList(
        [ROW, Tensor([2], "int8", [1, 2])], optional=True
    ),
    "array(float32[?, 3], size=n)": RankedTensorArray([None, 3], "float32", "n"),
    "array(?[...], size=?)": RankedTensorArray(None),
    "array(int8[...], size=0, dynamic_size, blank)": RankedTensorArray(
        None, "int8", 0, dynamic_size=True, blank=True
    ),
    "optional(array(int8[?, 3], size=2, totals=[n, ?]))": RankedTensorArray(
        [None, 3], "int8", 2, totals=["n", None], optional=True
    ),
    "`!my.type<a, b>`[`batch size`, `a]..,(`]": Tensor(
        [symbol("batch size"), symbol("a]..,(")], "!my.type<a, b>"
    ),
    "list[ratio, size]": Tensor(["ratio", "size"], "list"),
}


def evaluated(source):
    namespace = {}
    exec("from shapesym import *", namespace)
    return eval(source, namespace)


def assert_round_trips(original):
    for copy in (value(str(original)), evaluated(repr(original))):
        assert copy == original
        assert str(copy) == str(original)  # tells 2 from 2.0, which are equal


@pytest.mark.parametrize("text", FORMS)
def test_each_field_has_a_form(text):
    assert str(FORMS[text]) == text
    assert_round_trips(FORMS[text])


def test_repr_is_a_call_of_the_constructor():
    assert repr(Tensor(["n", 4], "float32")) == "Tensor(['n', 4], 'float32')"
    assert repr(value("list(bool[] = [True])")) == "TensorList([Tensor([], 'bool', data=[True])])"
    assert repr(value("array(?[?], size=n)")) == "RankedTensorArray([UNKNOWN], size='n')"


@given(strategies.values())
def test_any_value_round_trips(original):
    assert_round_trips(original)


@given(st.text(ODD_CHARACTERS, min_size=1), st.text(ODD_CHARACTERS))
def test_any_name_round_trips_and_prints_on_one_line(name, dtype):
    original = Tensor([1], dtype, [symbol(name)], extremes=[symbol(name)] * 2)
    assert_round_trips(TensorList([original, Tensor(None, shape_name=symbol(name))]))
    assert str(original).isprintable()


@given(st.data(), st.sampled_from([16, 32, 64]))
def test_a_float_reads_as_numpy_reads_it(data, bits):
    number = data.draw(st.floats(width=bits, allow_nan=False, allow_infinity=False))
    original = Tensor([], f"float{bits}", [number])
    assert_round_trips(original)
    literal = str(original).removeprefix(f"float{bits}[] = [").removesuffix("]")
    assert np.dtype(f"float{bits}").type(literal) == number


def test_spaces_do_not_matter():
    assert value(" int64 [ 2 ]=[n,4]in[0..n] ") == Tensor([2], "int64", ["n", 4], extremes=[0, "n"])
    assert value("float32[(n+1)//2]").shape == (dim("(n + 1) // 2"),)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "expected dtype"),
        ("float32", "expected dtype"),
        ("[n]", "expected a dtype"),
        ("float32[n", "`]` is missing"),
        ("float32[n)", "closes nothing"),
        ("float32[n,]", "cannot read ''"),
        ("float32[-1]", "cannot be negative"),
        ("float32[n] x", "expected `= \\[data\\]`"),
        ("int64[2] = [1]", "do not fit"),
        ("int64[1] = [1] = [2]", "given twice"),
        ("int64[n] in [0]", "least .. greatest"),
        ("float16[] = [1e9]", "too large"),
        ("float32[] = [1/0]", "write //"),
        ("float32[] = [ratio(n)]", "expected ratio"),
        ("float32[] = [ratio(?, 2)]", "no unknown"),
        ("float32[*n + 1]", "expected a name"),
        ("lst(float32[n])", "did you mean 'list'"),
        ("list(null)", "only tensors"),
        ("optional(null)", "takes one"),
        ("array()", "starts with"),
        ("array(int8[n], length=3)", "one of size="),
        ("array(int8[n], totals=[1, 2])", "one dim for each axis"),
        ("list(" * 5_000 + ")" * 5_000, "unexpected"),
        ("float32[__import__('os')]", "the functions are"),
    ],
    ids=lambda item: item[:30],
)
def test_bad_text_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        shapesym.value(text)


def test_only_text_is_read():
    with pytest.raises(TypeError, match="text of a value"):
        value(3)
