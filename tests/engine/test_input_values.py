"""Inputs whose elements decide shapes: as symbols, in assumptions, and with given values."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import shapesym as ss
from shapesym import Tensor
from shapesym.cli import main
from shapesym.dims.printing import operator_count
from shapesym.onnx import analyze, fuse, infer_shapes, load
from tests.support.runtime import check, parse, session

DECODER = str(Path(__file__).parents[2] / "docs" / "examples" / "merged_decoder.onnxtxt")
SHAPES = {"x": (2, 4), "cache": (3, 4), "use_cache": (1,)}
RESIZE = """(float[1, 3, h, w] image, int64[2] size) => (y) {
    lead = Shape <end = 2> (image) target = Concat <axis = 0> (lead, size)
    y = Resize (image, , , target) }"""


def test_a_flag_picks_the_shapes_and_the_requirements():
    analysis = analyze(DECODER)
    assert str(analysis["present"]) == "float32[past + seq if use_cache[0] else seq, 4]"
    shapes = analysis.shape_function()
    assert shapes(SHAPES, {"use_cache": np.array([True])})["present"] == (5, 4)
    assert shapes(SHAPES | {"x": (9, 4)}, {"use_cache": False})["present"] == (9, 4)
    assert shapes(SHAPES)["present"] == (None, 4)
    with pytest.raises(ValueError, match=r"past \+ seq <= 8 or not use_cache\[0\]"):
        shapes(SHAPES | {"x": (6, 4)}, {"use_cache": [True]})
    assert dict(ss.Analysis.from_json(analysis.to_json())) == dict(analysis)


@pytest.mark.parametrize(
    ("assumption", "size"),
    [
        ("use_cache[0]", "past + seq"),
        ("use_cache[0] == 1", "past + seq"),
        ("use_cache[0] != 0", "past + seq"),
        ("not use_cache[0]", "seq"),
        ("use_cache[0] == 0", "seq"),
    ],
)
def test_a_flag_can_be_assumed_in_any_spelling(assumption, size):
    general = analyze(DECODER)
    assert analyze(DECODER, assume=[assumption])["present"].shape == (ss.dim(size), 4)
    editor = ss.Session(general.graph, general.registry, assume=[assumption])
    assert editor["present"].shape == (ss.dim(size), 4)


def test_a_long_requirement_is_listed_under_its_flag():
    text = """(float[a] x, float[b] y, float[c] z, bool masked) => (out) { out = If (masked) <
        then_branch = t () => (float[] t) { all = Concat <axis = 0> (x, y) t = Add (all, z) },
        else_branch = e () => (float[] e) { e = Identity (x) }> }"""
    assert check(text, sizes=(1, 2, 3), feeds={"masked": True}, exact=False).refused


def test_an_integer_as_a_condition_is_any_but_zero():
    (statement,) = analyze(parse(RESIZE), assume=["size[0]"]).assumptions
    assert statement.condition is ss.ne("size[0]", 0)


def test_a_size_is_annotated_with_the_element_that_decides_it():
    dims = infer_shapes(parse(RESIZE)).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param for dim in dims[2:]] == ["size[0]", "size[1]"]
    assert not analyze(parse(RESIZE)).result.fresh_symbols


@pytest.mark.parametrize("target", [[3, 4], [-1, 2], [0, -1], [12, 1]])
def test_a_reshape_by_an_input_is_a_formula_for_any_target(target):
    text = "(float[n, m] x, int64[2] k) => (y) { y = Reshape (x, k) }"
    outcome = check(text, sizes=(2, 3, 4, 6), feeds={"k": target}, exact=False)
    assert not outcome.analysis.result.fresh_symbols
    assert not outcome.analysis.assumptions


@pytest.mark.parametrize("grid", [[1, 6, 8], [2, -2, 4], [0, 1, -3], [-1, 4, 2]])
def test_a_long_formula_of_elements_gets_a_name_that_generated_code_computes(grid):
    model = parse("""(float[n, 4] x, int64[3] grid) => (y) <int64[3] by = {1, 2, 2}> {
        halves = Div (grid, by) blocks = Reshape (x, halves) y = Flatten <axis = 0> (blocks) }""")
    analysis = analyze(model)
    assert max(map(operator_count, (*analysis["blocks"].shape, *analysis["y"].shape))) <= 24
    assert analysis.result.fresh_symbols
    feeds = {"x": np.zeros((3, 4), "float32"), "grid": np.array(grid)}
    found = analysis.shape_function(["blocks", "y"])({"x": (3, 4), "grid": (3,)}, {"grid": grid})
    assert [*found.values()] == [array.shape for array in session(model).run([*found], feeds)]


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [
        ("bool[1]", True, "bool[1] = [True]"),
        ("bool[]", "False", "bool[] = [False]"),
        ("int64[1, 2]", "3, -4", "int64[1, 2] = [3, -4]"),
        ("int8[n, 2]", [1, 2, 3, 4], "int8[2, 2] = [1, 2, 3, 4]"),
        ("int32[...]", np.array([[7]]), "int32[1, 1] = [7]"),
        ("float32[2]", "0.5,2", "float32[2] = [0.5, 2.0]"),
        ("int64[n]", [], "int64[0]"),
    ],
)
def test_the_forms_of_a_value(declared, given, expected):
    graph = ss.Graph({"k": ss.value(declared)})
    assert str(ss.analyze(graph, values={"k": given})["k"]) == expected
    assert graph.inputs["k"] == ss.value(declared)


@pytest.mark.parametrize(
    ("declared", "given", "message"),
    [
        ("bool[1]", 2, "bool cannot hold 2"),
        ("int8[]", 128, "int8 cannot hold 128"),
        ("int64[]", 1.5, "int64 cannot hold 1.5"),
        ("int64[]", True, "int64 cannot hold True"),
        ("float32[]", 1e39, "float32 cannot hold"),
        ("int64[2]", [1, 2, 3], r"it is int64\[2\]"),
        ("int64[n, m]", [[1], [2, 3]], "rows differ"),
        ("int64[n]", [0] * 257, "at most 256"),
        ("int64[]", "many", "expected true, false or numbers"),
        ("int64[] = [3]", 4, "is fixed as"),
        ("list(int64[])", 1, "only a tensor"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(declared, given, message):
    with pytest.raises(ss.InputError, match=message):
        ss.analyze(ss.Graph({"k": ss.value(declared)}), values={"k": given})


def test_a_value_for_a_shared_symbol_holds_for_the_other_inputs():
    graph = ss.Graph({"k": Tensor([], "int64", ["n"]), "x": Tensor(["n"])})
    assert ss.analyze(graph, values={"k": 4})["x"].shape == (4,)


@pytest.mark.parametrize("flag", [True, False])
def test_fusing_removes_the_input_and_the_dead_branch(flag):
    model = load(DECODER)
    fused = fuse(model, values={"use_cache": flag})
    onnx.checker.check_model(fused, full_check=True)
    assert [info.name for info in fused.graph.input] == ["x", "cache"]
    assert "If" not in [node.op_type for node in fused.graph.node]
    inputs = {"x": np.ones((2, 4), "f"), "cache": np.zeros((3, 4), "f")}
    (expected,) = session(model).run(["present"], inputs | {"use_cache": np.array([flag])})
    assert np.array_equal(session(fused).run(["present"], inputs)[0], expected)


def test_a_model_that_was_fused_for_one_flag_refuses_the_other():
    fused = fuse(DECODER, at={"use_cache[0]": False})
    assert not fuse(fused, values={"use_cache": False}).metadata_props[-1].value
    with pytest.raises(ss.InputError, match=r"fused assuming not use_cache\[0\]"):
        analyze(fused, values={"use_cache": True})


def test_a_value_overrides_an_initializer_and_is_recorded():
    model = parse(RESIZE.replace("size) => (y)", "size = {2, 2}) => (y)"))
    annotated = infer_shapes(model, values={"size": [5, 7]}, freeze_initializers=True)
    assert annotated.graph.output[0].type.tensor_type.shape.dim[3].dim_value == 7
    recorded = {entry.key: entry.value for entry in annotated.metadata_props}
    assert recorded["shapesym.values"] == "size = int64[2] = [5, 7]"


def test_the_commands_take_values_and_elements(capsys):
    assert main(["infer", DECODER, "--at", "use_cache[0]=true,seq=2,past=3"]) == 0
    assert "[5, 4]" in capsys.readouterr().out
    assert main(["explain", DECODER, "present", "--set", "use_cache=false"]) == 0
    assert "float32[seq, 4]" in capsys.readouterr().out
    assert main(["check", DECODER, "--runs", "2"]) == 0
    assert capsys.readouterr().out.count("use_cache[0]=0") == 1
    assert main(["check", DECODER, "--runs", "2", "--set", "use_cache=true"]) == 0
    assert main(["infer", DECODER, "--set", "use_cach=true"]) != 0
    assert "'use_cache'" in capsys.readouterr().err
    assert main(["infer", DECODER, "--at", "use_cache[0]=2"]) != 0
    assert "is a bool" in capsys.readouterr().err


def test_a_label_does_not_tie_the_inputs_of_one_branch_to_the_dummies_of_the_other():
    model = parse("""(float[b, n] states, float[b, n] key, float[b, n] value, float[b] x,
        bool cached) => (y) { r = Relu (x) y = If (cached) <
            then_branch = t () => (float[] t) { t = Add (key, value) },
            else_branch = e () => (float[] e) { e = Identity (states) }> }""")
    assert str(analyze(model)["y"]) == "float32[b, key_dim1 if cached[0] else n]"
    annotated = infer_shapes(model)
    assert infer_shapes(annotated) == annotated
    given = {"key": "b,n", "value": "b,n"}
    assert str(analyze(model, inputs=given)["y"]) == "float32[b, n]"
