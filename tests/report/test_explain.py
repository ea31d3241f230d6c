"""Golden trails, of values and of errors."""

import numpy as np
import onnx
import pytest

import shapesym.onnx
from shapesym import Analysis, Graph, InputError, Tensor, analyze
from tests.support.runtime import parse
from tests.support.toy_graphs import everything, toy


def test_each_dim_is_followed_to_where_it_starts():
    assert everything().explain("kept").splitlines() == [
        "kept  float32[_u0, seq // 4]  keep_some kept",
        "axis 0 is _u0",
        "  _u0       keep_some kept",
        "            it became unknown here: what is known of the operands does not settle it",
        "axis 1 is seq // 4",
        "  seq       axis 1 of the input x",
        "            passed on by embed placed and embed again",
        "  seq // 2  halves left, from seq",
        "  seq // 4  pool pooled, from seq // 2",
        "            passed on by first_of chosen and keep_some kept",
    ]


def test_a_value_in_a_region_is_found():
    assert (
        everything().explain("pooled").startswith("pooled  float32[batch, seq // 4]  pool pooled")
    )


def test_a_missing_rule_is_named():
    analysis = toy({"x": ["n"]}, lambda g: g.add("drop", g.add("mystery", "x"), output="y"))
    assert analysis.explain("%0").splitlines()[1:] == [
        "not even the rank is known",
        "  ?  mystery %0",
        "     mystery has no rule; one in a Registry (--rules) would help",
    ]
    assert "taken on trust from the file" in everything().explain("custom")


def test_an_undeclared_input_is_named():
    assert "declaring its dims (--input) would help" in toy({"x": None}, lambda g: "x").explain("x")


def test_an_assumption_is_offered_only_if_it_was_tried():
    analysis = toy({"x": ["n", 1, 3]}, lambda g: g.add("drop_ones", "x", output="y"))
    assert analysis.explain("y").endswith("an assumption would help\n  n >= 2  float32[n, 3]")
    assert "assumption" not in everything().explain("kept")
    assert "assumption" not in Analysis.from_json(analysis.to_json()).explain("y")


def test_an_assumption_settles_a_broadcast():
    analysis = toy({"a": ["n"], "b": ["m"]}, lambda g: g.add("add", "a", "b", output="y"))
    assert analysis.explain("y").endswith("an assumption would help\n  m == n  float32[n]")


def test_a_size_from_data_is_followed_to_the_input():
    graph = Graph()
    graph.input("size", Tensor([1], "int64"))
    graph.constant("one", Tensor([], "float32"))
    graph.add("expand", "one", "size", output="y")
    text = analyze(graph).explain("y")
    assert "element 0 of the input size" in text
    assert "a constant in its place (--set) would help" in text


def test_an_error_shows_the_trails_of_both_dims():
    def build(g):
        small = g.add("relu", g.add("pool", "x", output="half"), output="small")
        return g.add("plus", small, "y", output="sum")

    analysis = toy({"x": ["n", 8], "y": ["n", 5]}, build)
    assert analysis.explain(analysis.errors[0]).splitlines() == [
        "error: plus sum can never run: 4 and 5 must be equal",
        "  operands",
        "    small  float32[n, 4]",
        "    y      float32[n, 5]",
        "  4 is axis 1 of small",
        "    8  axis 1 of the input x",
        "    4  pool half, from 8",
        "       passed on by relu small",
        "  5 is axis 1 of y",
        "    5  axis 1 of the input y",
        "  of the inputs' axes, the node requires y_dim1 == x_dim1 // 2",
    ]
    assert "it can never run: 4 and 5 must be equal" in analysis.explain("sum")


def test_a_clash_leads_to_the_input_and_not_to_a_weight_of_the_same_size():
    model = parse("""(float[1, 3, 6, 6] x) => (y) {
        small = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w)
        y = Conv (small, wide) }""")
    for name, side in (("w", 3), ("wide", 4)):
        weight = onnx.numpy_helper.from_array(np.zeros((3, 3, side, 1), np.float32), name)
        model.graph.initializer.append(weight)
    analysis = shapesym.onnx.analyze(model)
    lines = analysis.explain(analysis.errors[0]).splitlines()
    assert lines[4:7] == [
        "  3 is axis 2 of small",
        "    6  axis 2 of the input x",
        "    3  Conv small, from 6",
    ]
    assert lines[-1] == "  of the inputs' axes, the node requires x_dim2 >= 7"


def test_a_clash_leads_to_one_of_many_inputs_of_one_shape():
    caches = [f"past{layer}" for layer in range(20)]
    inputs = ", ".join(f"float[1, 6] {name}" for name in caches)
    model = parse(f"""({inputs}, float[1, 4] mask) => (y) {{
        all = Sum ({", ".join(caches)})  y = Concat <axis = 0> (all, mask) }}""")
    analysis = shapesym.onnx.analyze(model)
    last = analysis.explain(analysis.errors[0]).splitlines()[-1]
    assert last == "  of the inputs' axes, the node requires mask_dim1 == past0_dim1"


def test_an_error_without_dims_shows_the_operands():
    analysis = toy({"x": ["n"]}, lambda g: g.add("refuse", "x", output="y"))
    assert analysis.explain(analysis.errors[0]).splitlines() == [
        "error: refuse y can never run: it refuses everything",
        "  operands",
        "    x  float32[n]",
    ]


def test_an_error_in_a_region_leads_out_of_it():
    def build(g):
        taken = g.region()
        taken.output(taken.add("plus", "x", "y", output="sum"))
        return g.add("first_of", taken=taken, other=g.region())

    analysis = toy({"x": [3], "y": [5]}, build)
    assert "3  axis 0 of the input x" in analysis.explain(analysis.errors[0])


def test_a_long_trail_keeps_its_ends():
    def build(g):
        name = "x"
        for step in range(1_500):
            name = g.add("relu", g.add("make", name, shape=(f"n + {step + 1}",)))
        return g.add("relu", name, output="y")

    lines = toy({"x": ["n"]}, build).explain("y").splitlines()
    assert len(lines) < 60
    assert lines[2].split() == ["n", "axis", "0", "of", "the", "input", "x"]
    assert any(line.split() == ["...", "1477", "more", "steps"] for line in lines)
    assert lines[-2].startswith("  n + 1500  make")


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="no value is named 'kpet'; did you mean 'kept'"):
        everything().explain("kpet")


def test_a_number_is_not_said_to_come_from_a_symbol():
    graph = Graph()
    graph.add("shape_of", graph.input("x", Tensor(["n"], "float32")), output="sizes")
    axis = analyze(graph).explain("sizes").split("element 0")[0].splitlines()[1:]
    assert [line.split() for line in axis] == [["axis", "0", "is", "1"], ["1", "shape_of", "sizes"]]
