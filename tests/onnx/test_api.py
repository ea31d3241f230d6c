"""What `analyze` makes of initializers, declared shapes, opsets and bad attributes."""

import pytest

from shapesym import UNKNOWN, Registry, ShapeError, Tensor, dim
from shapesym.onnx import analyze, infer_shapes
from tests.support.runtime import parse

OVERRIDABLE = "(float[n, 6] x, int64[2] to = {-1, 3}) => (y) { y = Reshape (x, to) }"
CUSTOM = """(float[n, 4] x) => (y) <float["n + 1", other, 4] t> {
    t = my.Op (x)
    y = Relu (t)
}"""


def test_an_initializer_that_is_an_input_may_be_overridden():
    analysis = analyze(parse(OVERRIDABLE))
    assert analysis["y"].shape[1] != 3
    assert analysis.graph.defaults["to"].data == (-1, 3)
    (warning,) = analysis.warnings
    assert "--freeze-initializers" in warning


def test_it_is_a_constant_when_frozen_and_before_ir_version_4():
    old = parse(OVERRIDABLE)
    old.ir_version = 3
    for analysis in (analyze(parse(OVERRIDABLE), freeze_initializers=True), analyze(old)):
        assert str(analysis["y"]) == "float32[2*n, 3]"
        assert list(analysis.inputs) == ["x"] and not analysis.warnings


@pytest.mark.parametrize("op", ["Relu", "NonZero"])
def test_freezing_is_not_suggested_where_it_would_not_help(op):
    model = parse(
        f"(float[n, 2] x, float[2] w = {{1, 2}}) => (y) {{ t = Add (x, w) y = {op} (t) }}"
    )
    assert not analyze(model).warnings


def declaring(declared):
    return analyze(parse(f"(float[n, m] x) => ({declared} y) {{ y = Concat <axis = 0> (x, x) }}"))


@pytest.mark.parametrize(
    "declared", ["float[2, m]", "float[n, m]", 'float["2*n", n]', "float[?]", "int64[?, ?]"]
)
def test_a_stale_shape_is_ignored_with_a_warning(declared):
    analysis = declaring(declared)
    assert str(analysis["y"]) == "float32[2*n, m]"
    (warning,) = analysis.warnings
    assert warning.startswith("the file declares 'y' as") and "float32[2*n, m]" in warning


@pytest.mark.parametrize(
    "declared", ["float[]", "float[-1, ?]", "float[rows, m]", 'float["n+n", m]']
)
def test_a_vaguer_shape_is_no_clash(declared):
    assert not declaring(declared).warnings


def test_a_shape_that_the_requirements_make_right_is_no_clash():
    model = parse(
        "(float[n, a] x, float[b, k] w) => (float[n, b] y) { y = Concat <axis = 0> (x, x) }"
    )
    assert analyze(model).warnings
    assert not analyze(model, assume=["a == b", "n == 0"]).warnings


def test_an_operator_without_a_rule_is_taken_on_trust():
    analysis = analyze(parse(CUSTOM, domains={"my": 1}))
    first, second, third = analysis["y"].shape
    assert (first, third) == (dim("n + 1"), 4)
    assert second in analysis.result.fresh_symbols
    assert analysis.result.trusted == ["t"]


@pytest.mark.parametrize(
    ("given", "known"), [("k,4", [4]), ("n,c", []), ("n,4", [dim("n + 1"), 4])]
)
def test_trust_ends_where_an_input_is_reshaped(given, known):
    analysis = analyze(parse(CUSTOM, domains={"my": 1}), inputs={"x": given})
    assert [s for s in analysis["y"].shape if s not in analysis.result.fresh_symbols] == known


def test_a_users_rule_comes_first():
    registry = Registry()
    registry.add("Relu", lambda facts, x: Tensor([7], x.dtype))
    model = parse("(float[n] x) => (y) { y = Relu (x) }")
    assert analyze(model, registry=registry)["y"].shape == (7,)
    assert analyze(model)["y"].shape == (dim("n"),)


@pytest.mark.parametrize(("opset", "word"), [(999, "newer"), (6, "older")])
def test_an_opset_out_of_range_gets_one_warning(opset, word):
    analysis = analyze(parse("(float[n] x) => (y) { t = Relu (x) y = Relu (t) }", opset))
    (warning,) = analysis.warnings
    assert f"opset {opset}" in warning and word in warning
    assert str(analysis["y"]) == "float32[n]"


def test_the_default_domain_may_be_spelt_out():
    model = parse("(float[n] x) => (y) { y = ai.onnx.Unsqueeze <axes = [0]> (x) }", 11)
    model.opset_import[0].domain = "ai.onnx"
    assert str(analyze(model)["y"]) == "float32[1, n]"


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('Concat <axis = "0">', "'axis' must be of type INT, not STRING"),
        ("Flatten <axis = 1.0>", "'axis' must be of type INT, not FLOAT"),
        ("Transpose <perm = 1>", "'perm' must be of type INTS, not INT"),
        ("Flatten <axes = 0>", "no attribute 'axes' at opset 22; did you mean 'axis'"),
        ("Relu <alpha = 1.0>", "no attribute 'alpha'"),
        ("Concat", "'axis' is missing"),
    ],
)
def test_a_bad_attribute_is_an_error_at_each_of_its_nodes(node, message):
    model = parse(f"(float[n, 2] x) => (c) {{ a = {node} (x) b = {node} (x) c = Neg (x) }}")
    analysis = analyze(model)
    assert [error.node.outputs for error in analysis.errors] == [("a",), ("b",)]
    assert all(message in str(error) for error in analysis.errors)
    assert analysis["a"] is UNKNOWN and str(analysis["c"]) == "float32[n, 2]"
    with pytest.raises(ShapeError, match=message):
        infer_shapes(model, strict=True)


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'asume'"):
        infer_shapes(parse(OVERRIDABLE), asume=[])
