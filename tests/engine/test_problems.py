import pytest

import shapesym as ss
from shapesym import Graph, Node, Registry, Tensor

X = Tensor(["a", "b"], "float32")


def reshaped(shape, target):
    graph = Graph({"x": Tensor(shape, "float32")})
    graph.add("reshape", "x", target=target, allow_zero=True, output="y")
    return graph


def conditional(op, **attributes):
    graph = Graph({"x": X, "c": Tensor([], "bool", ["k > 3"])})
    then, otherwise = graph.region(), graph.region()
    then.output(then.add(op, "x", **attributes))
    otherwise.output("x")
    graph.add("if", "c", then_branch=then, else_branch=otherwise, output="y")
    return graph


@pytest.mark.parametrize(("sizes", "named"), [(["a"], "a"), (["a", "b"], "a or b")])
def test_a_node_that_runs_only_on_empty_inputs_gets_a_warning(sizes, named):
    analysis = ss.analyze(reshaped([*sizes, 64], [*sizes, 60]))
    assert analysis.warnings == [f"reshape y runs only if {named} is 0"]


def test_other_requirements_get_none():
    assert not ss.analyze(reshaped(["a", 64], [2, 64])).warnings
    assert not ss.analyze(reshaped(["a", 64], ["a", 60]), assume=["a == 0"]).warnings


def test_an_error_says_that_it_rests_on_a_chosen_assumption():
    graph = Graph({"x": X})
    graph.add("reshape", "x", target=[2, "a*b"], output="y")
    (error,) = ss.analyze(graph).errors
    assert "a*b >= 1 (assumed for reshape y)" in str(error)


def test_a_branch_that_fails_under_an_assumption_keeps_it_listed():
    analysis = ss.analyze(conditional("reshape", target=[2, "a*b"]))
    runs = {"a": 3, "b": 0, "k": 4}  # the 0 is copied, and [3, 0] becomes [2, 0]
    promised = all(ss.evaluate(s.condition, runs) for s in analysis.assumptions)
    assert not promised or ss.substitute(analysis["y"], runs).shape == (2, 0)


def test_a_malformed_node_in_a_branch_is_raised_when_strict():
    with pytest.raises(ss.ShapeError, match="has no attribute 'axs'"):
        ss.analyze(conditional("flatten", axs=1), strict=True)


def test_a_rule_that_overflows_does_not_rule_out_its_branch():
    registry = Registry()
    registry.add("broken", lambda facts, x: float(10**400))
    analysis = ss.analyze(conditional("broken"), registry)
    assert (analysis["y"], analysis.requirements) == (ss.UNKNOWN, ())


def test_a_node_keeps_the_attributes_that_it_was_given():
    graph, target = Graph({"x": Tensor([6], "float32")}), [2, 3]
    first = graph.add("reshape", "x", target=target)
    target.reverse()
    second = graph.add("reshape", "x", target=target)
    analysis = ss.analyze(graph)
    assert (analysis[first].shape, analysis[second].shape) == ((2, 3), (3, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.analyze("model.onnx"), "takes a Graph"),
        (lambda: ss.Session("model.onnx"), "takes a Graph"),
        (lambda: ss.analyze(Graph(), ["n >= 1"]), "expected a Registry"),
        (lambda: ss.analyze(Graph({"x": ["n", 3]})), "'x' must be a value"),
        (lambda: ss.analyze(Graph(constants={"w": [3]})), "'w' must be a value"),
        (lambda: Node("negative", "abc", ["y"]), "lists of names"),
        (lambda: Node("negative", ["x"], "out"), "lists of names"),
        (lambda: Graph().output(["x"]), "name of a value"),
        (lambda: ss.match(X, "float32[n, m]"), "match takes values"),
        (lambda: ss.same_shape(X, X, ["a >= 1"]), "expected Facts"),
        (lambda: Registry().rule(print), "names of operators"),
        (lambda: Registry().add("op", 3), "a rule is a function"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(TypeError, match=message):
        call()
