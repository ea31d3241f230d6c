"""The names of the inputs' dims, and the shapes that a user gives instead."""

import pytest

from shapesym import InputError, dim, symbol
from shapesym.onnx import analyze
from tests.support.runtime import parse


def model_with(*dims):
    return parse(f"(float[{', '.join(dims)}] x) => (y) {{ y = Relu (x) }}")


def shape(*dims, **options):
    return analyze(model_with(*(f'"{name}"' for name in dims)), **options)["y"].shape


@pytest.mark.parametrize(
    "name",
    ["batch size", "lambda", "seq-len", "N", "input:0_dim.1", "2*k + 1", "3", "n#1", "n[0]", "(n)",
     "n/2", "n >= 1", "n // 0", "n - n", "9**9**9**9", "größe", "`n`"],
)  # fmt: skip
def test_a_name_is_a_symbol_of_its_own(name):
    assert shape("n", name) == (symbol("n"), symbol(name))


@pytest.mark.parametrize("text", ["past + 1", "past+seq", "seq-past", "(seq//2)", "`a b` * 2"])
def test_a_formula_of_other_dims_is_that_formula_if_the_graph_bears_it_out(text):
    assume = f"x_dim0 == {text}"
    model = parse(f"""(float["{text}", 1] mask, float[past, seq, "a b"] sizes, float[?, 1] x) => (y)
        {{ y = Concat <axis = 1> (x, mask) }}""")
    assert analyze(model, assume=assume).inputs["mask"].shape[0] == dim(text)


def test_a_sum_with_a_part_that_is_no_dim_is_a_name():
    name = "past_sequence_length + sequence_length"
    assert shape("sequence_length", name)[1] == symbol(name)


@pytest.mark.parametrize("written", ["?", '"?"', '""', "-1", '"-1"', '"None"'])
def test_each_placeholder_is_a_size_of_its_own(written):
    assert str(analyze(model_with(written, written))["y"]) == "float32[x_dim0, x_dim1]"


def test_a_name_in_a_sequence_is_not_taken_to_hold_for_every_element():
    model = parse("(seq(float[n, 3]) xs, float[n] x) => (y) { y = Relu (x) }")
    assert str(analyze(model).inputs["xs"]).startswith("array(float32[?, 3]")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("batch,3,h", "batch, 3, h"),
        (" [1, 2*n + 1, max(n, 8)] ", "1, 2*n + 1, max(n, 8)"),
        ("?,-1,`a,b`", "x_dim0, x_dim1, `a,b`"),
        ("seq-len,0,k", "`seq-len`, 0, k"),
        ([None, symbol("k"), 5], "x_dim0, k, 5"),
    ],
)
def test_a_given_shape_replaces_the_declared_one(given, expected):
    analysis = analyze(model_with("1", "3", '"seq-len"'), inputs={"x": given})
    assert str(analysis["y"]) == f"float32[{expected}]"


def test_an_input_of_unknown_rank_takes_any_shape():
    model = parse("(float[] x) => (y) { y = Relu (x) }")
    assert analyze(model, inputs={"x": ""})["y"].shape == ()
    assert analyze(model, inputs={"x": "2,3"})["y"].shape == (2, 3)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"imgae": "1,2"}, "no input 'imgae'; did you mean 'image'"),
        ({"q": "1,2"}, "no input 'q'; it has image, xs"),
        ({"image": "1"}, r"has rank 2, but its new shape has rank 1"),
        ({"image": "1,-2"}, "shape of 'image': a size cannot be -2"),
        ({"image": "1,"}, "shape of 'image': cannot read"),
        ({"xs": "1"}, "not a tensor"),
    ],
)
def test_a_wrong_shape_is_named(inputs, message):
    model = parse("(float[n, 2] image, seq(float[]) xs) => (y) { y = Relu (image) }")
    with pytest.raises(InputError, match=message):
        analyze(model, inputs=inputs)


def test_an_input_that_is_declared_twice_is_refused():
    with pytest.raises(InputError, match="'x' is declared twice"):
        analyze(parse("(float[n] x, float[m, 2] x) => (y) { y = Relu (x) }"))


def test_none_in_a_given_shape_frees_a_size_that_the_file_fixes():
    analysis = analyze(model_with("n", "3"), inputs={"x": ["batch", None]})
    assert analysis["y"].shape == (symbol("batch"), symbol("x_dim1"))
