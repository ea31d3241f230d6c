import pytest

import shapesym as ss
from shapesym import Graph, Registry, Tensor


def floats(*shape):
    return Tensor(shape, "float32")


def required(analysis):
    return [str(statement.condition) for statement in analysis.requirements]


def test_a_cast_binds_symbols_for_later_attributes_and_states_its_conditions():
    graph = Graph({"x": floats("n", "m")})
    graph.add("match_cast", "x", to=floats("k", "2*j"), output="y")
    graph.add("reshape", "y", target=["k*j", 2], output="z")
    analysis = ss.analyze(graph, assume=["n >= 1", "m >= 1"])
    assert analysis["y"] == floats("n", "m")
    assert ss.substitute(analysis["z"], {"n": 3, "m": 10}) == floats(15, 2)
    assert required(analysis) == ["m % 2 == 0"]
    assert "every shape known" in repr(analysis)


def test_a_symbol_that_is_bound_already_is_a_requirement():
    graph = Graph({"x": floats("n"), "y": floats("m"), "z": floats("p")})
    for name, declared in (("x", "k"), ("y", "k"), ("z", "n + 1")):
        graph.add("match_cast", name, to=f"float32[{declared}]")
    assert ss.analyze(graph).facts.proves("n == m and p == n + 1")


def test_a_cast_ties_the_sizes_of_a_value_of_which_nothing_was_known():
    graph = Graph({"x": ss.UNKNOWN})
    graph.add("match_cast", "x", to=floats("k", "k", 4), output="y")
    analysis = ss.analyze(graph)
    (size,) = analysis.result.fresh_symbols.keys() & ss.free_symbols(analysis["y"])
    assert analysis["y"] == floats(size, size, 4)


def test_a_cast_binds_the_elements_of_a_shape():
    graph = Graph({"x": floats("n"), "shape": Tensor([2], "int64", ["n + 1", 3])})
    graph.add("match_cast", "shape", to=Tensor([2], "int64", ["a", "b"]))
    graph.add("tile", "x", repeats=["a*b"], output="y")
    assert ss.analyze(graph)["y"] == floats("3*n*(n + 1)")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("int64[k, 3]", "dtype is float32, not int64"),
        ("float32[k]", "rank"),
        ("float32[k, 4]", "size 3, not 4"),
        ("float32[k, 2*j]", "declared with 2 where it has 3"),
        (7, "a type is a value"),
    ],
)
def test_a_cast_that_cannot_hold_is_an_error(declared, message):
    graph = Graph({"x": floats("n", 3)})
    graph.add("match_cast", "x", to=declared)
    (error,) = ss.analyze(graph).errors
    assert message in str(error)


def test_a_string_parameter_is_no_dim():
    registry, seen = Registry(), []

    @registry.rule("look")
    def look(facts, x, *, mode: str, size):
        seen.append((mode, size))
        return x

    graph = Graph({"x": floats("n")})
    graph.add("look", graph.add("match_cast", "x", to=floats("k")), mode="k", size="k")
    ss.analyze(graph, registry)
    assert seen == [("k", ss.dim("n"))]


def test_a_type_constrains_a_result_that_has_a_rule():
    graph = Graph({"x": floats("n", "m")}, types={"a": floats(None, 4), "c": floats(5, None)})
    for name in "abc":
        graph.add("negative", "x", output=name)
    analysis = ss.analyze(graph)
    assert analysis["x"] == floats(5, 4)
    assert [r.origins for r in analysis.requirements] == [("negative a",), ("negative c",)]


def test_a_type_fills_in_what_a_rule_leaves_unknown():
    graph = Graph({"x": Tensor(None)}, types={"y": floats(2, 3), "z": floats(7)})
    graph.add("negative", "x", output="y")
    graph.add("mystery", "x", output="z")
    analysis = ss.analyze(graph)
    assert (analysis["y"], analysis["z"]) == (floats(2, 3), floats(7))


def function(graph):
    """Its `n` and `m` are not the caller's."""
    callee = graph.region()
    callee.input("p", floats("n"))
    callee.input("q", floats("m", "n"))
    callee.output(callee.add("tile", "p", repeats=["m"], output="tiled"))
    return callee


def test_each_call_binds_the_parameters_symbols_anew():
    graph = Graph({"a": floats("m"), "b": floats("n", "p"), "c": floats(2), "d": floats(3, 2)})
    callee = function(graph)
    graph.add("call", "a", "b", body=callee, output="y")
    graph.add("call", "c", "d", body=callee, output="z")
    graph.add("tile", "c", repeats=["m"], output="after")
    analysis = ss.analyze(graph)
    assert analysis["y", "z", "after"] == (floats("m*n"), floats(6), floats("2*m"))
    assert required(analysis) == ["m == p"]
    assert analysis.inside("z", "body")["tiled"] == floats(6)
    with pytest.raises(ss.InputError, match="choose one with `inside`"):
        analysis["tiled"]


def test_a_wrong_argument_is_an_error_of_the_call():
    graph = Graph({"c": floats(2), "d": floats(3, 5)})
    graph.add("call", "c", "d", body=function(graph), output="y")
    (error,) = ss.analyze(graph).errors
    assert "call y" in str(error) and "axis 1 of the argument q has size 5, not 2" in str(error)


def test_what_a_region_binds_ends_with_it():
    graph = Graph({"x": floats("n"), "y": floats("m")})
    body = graph.region()
    body.output(body.add("match_cast", "x", to=floats("k")))
    graph.add("call", body=body)
    graph.add("match_cast", "y", to=floats("k"))
    assert not ss.analyze(graph).requirements


def test_tuples_nest_and_mix_kinds():
    graph, pieces = Graph(), ss.TensorList([floats(1), floats(2)])
    state = graph.input("state", (floats("n"), (pieces, ss.Null())))
    swap = graph.region()
    first, rest = swap.input("t", (ss.UNKNOWN, (ss.UNKNOWN, ss.UNKNOWN)))
    swap.output((rest, first))
    swapped = graph.add("call", state, body=swap, output=(("a", "b"), "c"))
    graph.output(swapped)
    assert ss.analyze(graph)[swapped] == ((pieces, ss.Null()), floats("n"))
    assert graph.outputs == ["a", "b", "c"]


def test_values_in_regions_can_be_asked_for():
    graph = Graph({"x": floats("n")}, {"yes": Tensor([], "bool", [True])})
    then, otherwise = graph.region(), graph.region()
    then.output(then.add("concat", ["x", "x"], output="twice"))
    otherwise.output(otherwise.add("negative", "x", output="dead"))
    graph.add("if", "yes", then_branch=then, else_branch=otherwise, output="y")
    analysis = ss.analyze(graph)
    assert analysis["twice", "dead"] == (floats("2*n"), ss.UNKNOWN)
    assert analysis.inside("y", "then_branch") == {"twice": floats("2*n")}
    with pytest.raises(ss.InputError, match="no region 'body'; it has then_branch, else_branch"):
        analysis.inside("y", "body")


def test_an_unbound_symbol_is_no_known_shape():
    graph = Graph({"x": floats("n")})
    graph.add("tile", "x", repeats=["typo"])
    assert "1 shape with unbound symbols" in repr(ss.analyze(graph))


def test_a_group_binds_the_symbols_in_its_attributes():
    graph = Graph({"x": floats("b", "s", 8)})
    graph.add("match_cast", "x", to=floats("k", None, 8))
    flat = graph.add("reshape", "x", target=[-1, 8])
    graph.add("tile", flat, repeats=[1, "k"], output="tiled")
    graph.add("reshape", flat, target=["b", "s", 8], output="back")
    analysis = ss.analyze(graph)
    for name in ("tiled", "back"):
        group = ss.analyze_group(analysis, [name])
        assert "every shape known" in repr(group.analysis)
        assert group.restore(group.analysis[name]) == analysis[name]
        assert not group.analysis.requirements
