import onnx
import pytest

import shapesym as ss
import shapesym.onnx
from shapesym.errors import InputError
from tests.support.fusing import fused, operators
from tests.support.runtime import check, parse

DOMAINS = {"local": 1}


def function(text, opset=22):
    return f'<domain: "local", opset_import: ["": {opset}, "local": 1]> {text}\n'


JOIN = function("Join <along: int = 0> (a, b) => (c) { c = Concat <axis: int = @along> (a, b) }")


def test_attributes_by_reference_with_defaults_through_nested_calls():
    twice = function("Twice <on> (a) => (c) { c = local.Join <along: int = @on> (a, a) }")
    calls = "y = local.Twice <on = 1> (x) z = local.Twice (y) w = local.Join <along = 1> (x, y)"
    check(f"(float[n, m] x) => (y) {{ {calls} }}\n{JOIN}{twice}", domains=DOMAINS)


def test_a_reference_inside_a_subgraph():
    either = function("""Either <on> (a, test) => (c) { c = If (test) <
        then_branch = t () => (float[?, ?] p) { p = Concat <axis: int = @on> (a, a) },
        else_branch = e () => (float[?, ?] q) { q = Identity (a) }> }""")
    graph = """(float[n, m] x) => (y) <int64 four = {4}> {
        size = Size (x) small = Less (size, four) y = local.Either <on = 1> (x, small) }"""
    check(f"{graph}\n{either}", domains=DOMAINS)


def test_omitted_inputs():
    cut = function("Cut (x, from, to, axes, steps) => (y) { y = Slice (x, from, to, axes, steps) }")
    graph = """(float[n, m] x) => (y) <int64[1] one = {1}, int64[1] two = {2}, int64[1] six = {6}> {
        y = local.Cut (x, one, six) w = local.Cut (x, one, six, "", two) }"""
    check(f"{graph}\n{cut}", domains=DOMAINS)


def test_a_function_has_its_own_opset():
    halves = function("Halves (x) => (a) { a, b = Split (x) }", opset=13)
    model = parse(f"(float[n] x) => (y) {{ y = local.Halves (x) }}\n{halves}", domains=DOMAINS)
    assert shapesym.onnx.analyze(model).facts.proves("n % 2 == 0")


def test_overloads():
    same = function("Join (a, b) => (c) { c = Identity (a) }")
    calls = "y = local.Join (x, x) z = local.Join (x, x)"
    model = parse(f"(float[n] x) => (y) {{ {calls} }}\n{JOIN}{same}", domains=DOMAINS)
    model.functions[1].overload = model.graph.node[1].overload = "first"
    analysis = shapesym.onnx.analyze(model)
    assert (analysis["y"].shape, analysis["z"].shape) == ((ss.dim("2*n"),), (ss.dim("n"),))


def test_annotating_leaves_the_functions_alone():
    model = parse(f"(float[n] x) => (y) {{ y = local.Join (x, x) }}\n{JOIN}", domains=DOMAINS)
    annotated = shapesym.onnx.infer_shapes(model)
    onnx.checker.check_model(annotated)
    assert annotated.functions == model.functions


@pytest.mark.parametrize(
    ("call", "message"),
    [("local.Ping (x)", "'Ping' -> 'Pong' -> 'Ping'"), ("local.Join (x, x, x)", "has 2 inputs")],
)
def test_calls_that_cannot_be_made(call, message):
    ping = function("Ping (a) => (b) { b = local.Pong (a) }")
    pong = function("Pong (a) => (b) { b = local.Ping (a) }")
    model = parse(f"(float[n] x) => (y) {{ y = {call} }}\n{JOIN}{ping}{pong}", domains=DOMAINS)
    with pytest.raises(InputError, match=message):
        shapesym.onnx.analyze(model)


def test_an_attribute_may_be_named_body():
    rows = function(
        "Rows <body> (a) => (b) { b = Scan <num_scan_inputs = 1, body: graph = @body> (a) }"
    )
    graph = """(float[n, m] x) => (float[?, ?] y) {
        y = local.Rows <body = b (float[m] r) => (float[?] o) { o = Concat <axis = 0> (r, r) }> (x)
    }"""
    model = parse(f"{graph}\n{rows}", domains=DOMAINS)
    assert str(shapesym.onnx.analyze(model)["y"]) == "float32[n, 2*m]"
    assert shapesym.onnx.infer_shapes(model).graph.node == model.graph.node
    assert operators(fused(model, sizes=(1, 2, 3))) == {"Scan": 1, "Concat": 1}


def test_an_overload_does_not_take_the_place_of_an_operator():
    model = parse("""(float[n] x) => (y) { y = Relu (x) z = Relu (x) w = Relu (x) }
        <domain: "", overload: "t", opset_import: ["": 22]>
        Relu (a) => (b) { b = Concat <axis = 0> (a, a) }""")
    model.graph.node[1].overload = "t"
    analysis = shapesym.onnx.analyze(model, strict=True)
    assert [str(analysis[name].shape[0]) for name in "yzw"] == ["n", "2*n", "n"]


def chain(length, body, last="b = Relu (a)", call="local.F0 (x)", attributes=""):
    functions = [
        function(f"F{i} {attributes} (a) => (b) {{ {body.replace('NEXT', f'local.F{i + 1}')} }}")
        for i in range(length)
    ]
    functions.append(function(f"F{length} {attributes} (a) => (b) {{ {last} }}"))
    return parse(f"(float[n] x) => (y) {{ y = {call} }}\n{''.join(functions)}", domains=DOMAINS)


def test_calls_that_double_are_refused_before_they_are_expanded():
    doubling = "t = NEXT (a) b = NEXT (t)"
    assert str(shapesym.onnx.analyze(chain(4, doubling))["y"]) == "float32[n]"
    for action in (shapesym.onnx.analyze, shapesym.onnx.fuse):
        with pytest.raises(ss.LimitError, match="expand to over 500,000 nodes"):
            action(chain(24, doubling))


def test_so_is_a_graph_attribute_that_doubles():
    both = "If (a) <then_branch: graph = @g, else_branch: graph = @g>"
    call = "local.F0 <g = t () => (o) { o = Relu (x) }> (x)"
    body = f"b = NEXT <g = t () => (o) {{ o = {both} }}> (a)"
    with pytest.raises(ss.LimitError, match="expand to over"):
        shapesym.onnx.analyze(chain(24, body, f"b = {both}", call, "<g>"))


def test_calls_that_nest_too_deep_are_refused():
    with pytest.raises(ss.LimitError, match="nested more than 32 deep"):
        shapesym.onnx.analyze(chain(2000, "b = NEXT (a)"))
