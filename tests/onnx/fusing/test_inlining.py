"""Fusing inlines a model's functions. `fused` runs both models and compares their results."""

import pytest

from shapesym.onnx import fuse
from tests.support.fusing import fused, operators
from tests.support.runtime import parse


def model_of(nodes, *functions, opset=21):
    text = f"(float[n, 1] x) => (float[?, ?] y) {{ {nodes} }}\n{''.join(functions)}"
    return parse(text, opset, {"l": 1})


def function(text, imports='"": 21'):
    return f'<domain: "l", opset_import: [{imports}, "l": 1]> {text}\n'


LEAKY = function("""Leaky <slope: float = 0.5, cut: int = 0> (p) => (q) {
    r = LeakyRelu <alpha: float = @slope> (p)
    q = Flatten <axis: int = @cut> (r)
}""")
TILED = function("""Tiled <k: ints = [4, 1]> (p) => (q) {
    c = Constant <value_ints: ints = @k> ()
    q = Tile (p, c)
}""")
OUTER = function("Outer <slope> (p) => (q) { q = l.Leaky <slope: float = @slope> (p) }")
SHADOWING = function("""Shadowing (p) => (q) {
    c = Constant <value = bool {1}> ()
    trips = Constant <value = int64 {2}> ()
    q = Loop (trips, c, p) <body = b (int64 i, bool go, float[?, ?] x) => (bool on, float[?, ?] y) {
        on = Identity (go)
        [join] y = Concat <axis = 0> (x, p)
    }>
}""")


@pytest.mark.parametrize(
    "nodes",
    [
        "y = l.Leaky (x)",
        "y = l.Leaky <cut = 1> (x)",
        "y = l.Tiled (x)",
        "y = l.Outer (x)",
        "r = l.Outer <slope = 0.25> (x) y = l.Leaky (r)",
        "q = l.Shadowing (x) y = l.Shadowing (q)",
    ],
)
def test_calls_keep_their_attributes_and_defaults(nodes):
    result = fused(model_of(nodes, LEAKY, TILED, OUTER, SHADOWING))
    assert not result.functions and not any(node.domain for node in result.graph.node)


def test_the_model_imports_what_a_function_did():
    binary = function("F (a) => (b) { b = ai.onnx.ml.Binarizer (a) }", '"": 21, "ai.onnx.ml": 1')
    assert operators(fused(model_of("y = l.F (x)", binary))) == {"Binarizer": 1}


NEGATE = function("G (a) => (b) { b = Neg (a) }", '"": 18')


def test_another_opset_is_inlined_where_its_operators_are_the_same():
    older = function("F (a) => (b) { r = Relu (a) b = l.G (r) }", '"": 17')
    result = fused(model_of("y = l.F (x)", older, NEGATE, opset=18))
    assert operators(result) == {"Relu": 1, "Neg": 1}


def test_otherwise_the_call_stays_with_the_functions_that_it_needs():
    older = function("F (a) => (b) { r = ReduceMax <axes = [1]> (a) b = l.G (r) }", '"": 17')
    result = fuse(model_of("y = l.F (x)", older, NEGATE, LEAKY, opset=18))
    assert operators(result) == {"F": 1}
    assert [each.name for each in result.functions] == ["F", "G"]


def test_overloads_are_told_apart():
    first, second = (function(f"F (a) => (b) {{ b = {op} (a) }}") for op in ("Neg", "Abs"))
    model = model_of("t = l.F (x) y = l.F (t)", first, second)
    model.functions[1].overload = model.graph.node[0].overload = "other"
    assert [node.op_type for node in fused(model).graph.node] == ["Abs", "Neg"]


def test_a_result_may_be_omitted():
    pair = function("F (a) => (b, c) { b = Neg (a) c = Relu (b) }")
    model = model_of("unused, y = l.F (x)", pair)
    model.graph.node[0].output[0] = ""
    assert operators(fuse(model)) == {"Neg": 1, "Relu": 1}
