"""What a fused model rests on, and that its file goes on saying so."""

import numpy as np
import pytest

import shapesym as ss
from shapesym.cli import main
from shapesym.onnx import analyze, fuse, infer_shapes, save
from shapesym.onnx.fusing.pipeline import fusion
from tests.onnx.test_labels import decoder, labels, ones
from tests.support.fusing import fused, operators, runner, wasteful
from tests.support.runtime import parse


def assumed(model):
    return {entry.key: entry.value for entry in model.metadata_props}["shapesym.assumes"]


@pytest.mark.parametrize("label", ["past + 1", "past+seq"])
def test_fusing_never_rests_on_a_formula(label):
    model = parse(f"""(float[seq] x, float[past] cache, float["{label}"] mask)
        => (int64[?] positions, float[?] y) <int64 one = {{1}}> {{
        keys = Concat <axis = 0> (cache, x) y = Add (keys, mask)
        total = Size (mask) count = Size (x) start = Sub (total, count)
        positions = Range (start, total, one) }}""")
    result = fuse(model)
    assert assumed(result) == ""
    for inputs in (ones(x=5, cache=0, mask=5), ones(x=2, cache=3, mask=1)):
        np.testing.assert_equal(runner(result, optimised=True)(inputs), runner(model)(inputs))


@pytest.mark.parametrize("use", ["broadcast", "concat", "gather"])
def test_a_formula_that_is_borne_out_stays_on_its_input_and_is_fixed_with_its_parts(use):
    model = decoder("seq+past", use)
    assert labels(fuse(model).graph.input[2]) == ["batch", "seq+past"]
    static = fusion(model, {"batch": 1, "seq": 2, "past": 7}, {})
    assert labels(static.model.graph.input[2]) == [1, 9]
    assert not static.assumptions and not static.dynamic


def two_inputs(nodes):
    return parse(f"(float[n] x, float[n] memory) => (float[?] y, float[?] z) {{ {nodes} }}")


def test_a_shared_name_is_not_rested_on_where_that_gains_nothing():
    model = two_inputs("y = Relu (x) t = Neg (memory) s = Shape (t) z = ConstantOfShape (s)")
    result = fuse(model)
    assert assumed(result) == ""
    assert [labels(info) for info in (*result.graph.input, *result.graph.output)] == [["n"]] * 4
    assert runner(result, optimised=True)(ones(x=3, memory=5))[1].shape == (5,)


BOTH_SHAPES = """s = Shape (x) y = ConstantOfShape (s) t = Shape (memory) z = ConstantOfShape (t)"""


def test_where_it_does_the_equality_is_an_assumption_for_good():
    result = fuse(two_inputs(BOTH_SHAPES))
    assert operators(result)["Shape"] == 1
    for model in (result, infer_shapes(result), fuse(result), fuse(infer_shapes(result))):
        assert assumed(model) == "memory_dim0 == n  # the label n"
    assert assumed(fuse(result, at={"n": 2})) == ""
    apart = analyze(result, ignore_labels=True)
    assert [str(each) for each in apart.assumptions] == ["memory_dim0 == x_dim0"]
    with pytest.raises(ss.InputError, match="fused assuming memory_dim0 == n"):
        analyze(result, inputs={"x": "3", "memory": "5"})


def test_unless_the_graph_forces_it_or_labels_are_ignored():
    forcing = (
        """a = Unsqueeze (x, axis) b = Unsqueeze (memory, axis) c = Concat <axis = 0> (a, b)"""
    )
    model = two_inputs(f"axis = Constant <value_ints = [0]> () {forcing} {BOTH_SHAPES}")
    assert assumed(fuse(model)) == "" and operators(fuse(model))["Shape"] == 1
    apart = fuse(two_inputs(BOTH_SHAPES), ignore_labels=True)
    assert assumed(apart) == ""
    assert [y.shape for y in runner(apart)(ones(x=3, memory=5))] == [(3,), (5,)]


def test_only_the_labels_that_a_rewrite_rests_on_are_listed():
    model = parse("""(float[n, k] x, float[n, k] w) => (int64[1] a, int64[1] b, float[?, ?] y) {
        a = Shape <end = 1> (x) t = Shape <end = 1> (w) b = Sub (a, t) y = Neg (w) }""")
    model = wasteful(model)
    assert assumed(fuse(model)) == "n == w_dim0  # the label n"


def test_the_command_prints_one_line_for_a_label_on_many_axes(tmp_path, capsys):
    inputs = ", ".join(f"float[n] x{i}" for i in range(8))
    sizes = " ".join(f"s{i} = Shape (x{i})" for i in range(8))
    total = f"y = Concat <axis = 0> ({', '.join(f's{i}' for i in range(8))})"
    save(
        parse(f"({inputs}) => (int64[8] y) {{ {sizes} {total} }}"), path := str(tmp_path / "m.onnx")
    )
    assert main(["fuse", path, "-o", path]) == 0
    assert "assumes:\n  all axes with the label n are equal\n" in capsys.readouterr().out
    assert len(assumed(ss.onnx.load(path)).splitlines()) == 7


EVEN = parse("""(float[n] x) => (float[?] y) <int64 two = {2}, int64 zero = {0}> {
    s = Size (x) r = Mod (s, two) c = Equal (r, zero)
    y = If (c) <then_branch = t () => (float[?] o) { o = Identity (x) },
                else_branch = e () => (float[?] p) { p = Concat <axis = 0> (x, x) }>
}""")


def test_an_assumption_that_a_rewrite_rested_on_stays():
    result = fuse(EVEN, assume="n % 2 == 0")
    for model in (infer_shapes(result), fuse(result), infer_shapes(fuse(infer_shapes(result)))):
        assert assumed(model) == "n % 2 == 0"
    assert assumed(infer_shapes(result, inputs={"x": "m"})) == "m % 2 == 0"
    assert assumed(infer_shapes(result, inputs={"x": "2*k"})) == ""
    with pytest.raises(ValueError, match="n % 2 == 0 is assumed"):
        analyze(result).shape_function()({"x": (3,)})
    with pytest.raises(ss.ShapeError, match="n % 2 == 0 is assumed"):
        fuse(result, at={"n": 3})
    with pytest.raises(ss.InputError, match="fused assuming n % 2 == 0"):
        fuse(result, inputs={"x": "3"})


def test_one_that_only_an_annotation_rested_on_does_not():
    assert assumed(infer_shapes(infer_shapes(EVEN, assume="n % 2 == 0"))) == ""


def test_corrupt_assumptions_are_refused():
    model = infer_shapes(EVEN)
    model.metadata_props.add(key="shapesym.rests_on", value="n %")
    with pytest.raises(ss.InputError, match=r"'shapesym.rests_on' is corrupt"):
        analyze(model)


def test_optionals_stay_optionals():
    model = wasteful("""(float[n, 4] x) => (optional(int64[2]) o, int64[?] y) {
        s = Shape (x) o = Optional (s)
        i = NonZero (x) full = Optional (i) back = OptionalGetElement (full) y = Shape (back) }""")
    assert operators(fused(model))["Optional"] == 1
