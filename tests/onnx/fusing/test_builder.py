import pytest
from hypothesis import given, strategies as st

import shapesym as ss
from shapesym import strategies
from shapesym.dims.parsing import formula
from shapesym.onnx import fuse
from tests.support.fusing import fused, operators, runner, wasteful
from tests.support.python_oracle import BOX, value
from tests.support.runtime import make_inputs

SYMBOLS = ("n", "m")
TEXTS = st.tuples(st.just("int64"), strategies.dim_texts(symbols=SYMBOLS)) | st.tuples(
    st.just("bool"), strategies.condition_texts(symbols=SYMBOLS)
)


@pytest.mark.parametrize("opset", [9, 11, 22])
@given(TEXTS)
def test_any_formula_has_its_value(opset, drawn):
    dtype, text = drawn
    rules = ss.Registry()
    rules.add("Size", lambda facts, x: ss.Tensor([], dtype, [text]))
    model = wasteful(f"(float[n, m] x) => ({dtype} y) {{ y = Size (x) }}", opset)
    points = [sizes for sizes in BOX[::5] if value(formula(text), sizes) is not None]
    if points:
        result = fuse(model, registry=rules)
        assert "Size" not in operators(result)
        run = runner(result)
        for sizes in BOX[::5]:  # where it has no value, it must not divide by zero either
            (found,) = run(make_inputs(model, {name: sizes[name] for name in SYMBOLS}))
            assert sizes not in points or found == value(formula(text), sizes)


@pytest.mark.parametrize("opset", [7, 8, 9, 10, 11, 12, 13, 22])
def test_div_truncates_at_every_opset(opset):
    text = """(float[n, m] x) => (int64[2] y, int64[2] z)
        <int64[2] shift = {4, 3}, int64[2] by = {3, -2}, int64[2] swap = {1, 0}> {
            sizes = Shape (x)
            shifted = Sub (sizes, shift)
            y = Div (shifted, by)
            swapped = Gather (sizes, swap)
            positive = Add (swapped, shift)
            z = Div (shifted, positive)
        }"""
    fused(wasteful(text, opset))


def test_each_formula_is_computed_once():
    twice = """
        sizes_@ = Shape (x_@)
        doubled_@ = Mul (sizes_@, two)
        y_@ = Tile (x_@, doubled_@)
    """
    body = "x_1 = Relu (x_0)" + twice.replace("@", "0") + twice.replace("@", "1")
    model = fused(f"(float[n] x_0) => (y_0, y_1) <int64 two = {{2}}> {{ {body} }}")
    assert operators(model) == {"Relu": 1, "Shape": 1, "Mul": 1, "Tile": 2}


def test_other_dtypes_and_ranks_as_outputs():
    text = """(float[n, 3] x) => (narrow, tests, table, constant, again, root, same_root)
        <int64[2] limits = {2, 2}, int64[2] column = {2, 1}, int64 one = {1}> {
            sizes = Shape (x)
            narrow = Cast <to = 6> (sizes)
            tests = Greater (sizes, limits)
            table = Reshape (sizes, column)
            constant = Gather (sizes, one)
            again = Identity (sizes)
            real = Cast <to = 1> (sizes)
            root = Sqrt (real)
            same_real = Cast <to = 1> (again)
            same_root = Sqrt (same_real)
        }"""
    for model in (text, wasteful(text)):
        assert operators(fused(model))["Sqrt"] == 1


def test_sizes_that_depend_on_data_are_read_where_they_arise():
    text = """(float[n] x, int64[1] end) => (y) <int64[1] zero = {0}, int64[1] two = {2}> {
        head = Slice (x, zero, end)
        positive = Relu (head)
        length = Shape (positive)
        y = Div (length, two)
    }"""
    model = fused(wasteful(text), feeds={"end": [(1 << 63) - 1]})
    assert "Relu" not in operators(model)


def test_an_input_that_is_declared_as_a_formula():
    text = """(float["2*n + 1"] x, float["p + q"] z) => (y) <int64[1] two = {2}> {
        both = Concat <axis = 0> (x, z, z)
        length = Shape (both)
        y = Div (length, two)
    }"""
    model = fused(wasteful(text), sizes={"2*n + 1": (1, 3, 9)})
    assert "Concat" not in operators(model)
