"""No symbol is taken for another, and none is shown that says nothing."""

import pytest

import shapesym as ss
from shapesym import Graph, Tensor

X = Tensor(["n"], "float32")


def with_nonzero(**fields):
    graph = Graph({"x": X}, **fields)
    graph.add("nonzero", "x", output="found")
    return graph


def test_a_constant_from_another_analysis_keeps_its_symbols_to_itself():
    earlier = ss.analyze(with_nonzero())["found"]
    analysis = ss.analyze(with_nonzero(constants={"earlier": earlier}))
    assert ss.same_shape(analysis["found"], analysis["earlier"]) is None


@pytest.mark.parametrize("position", [0, 1])
def test_a_declared_name_is_not_taken_for_a_fresh_symbol(position):
    graph = with_nonzero(declared={"y": Tensor([1, "_u0"], "int64")})
    graph.nodes.insert(position, ss.Node("mystery", ["x"], ["y"]))
    analysis = ss.analyze(graph)
    assert ss.same_shape(analysis["found"], analysis["y"]) is None


def test_a_declared_size_is_no_input():
    graph = Graph({"x": X, "z": Tensor(["m", 2], "float32")}, declared={"y": Tensor(["k"])})
    graph.add("reshape", "z", graph.add("shape_of", graph.add("mystery", "x", output="y")))
    assert ss.analyze(graph).assumptions == ()
    graph.nodes.pop()
    graph.add("add_n", ["x", "y"], output="sum")
    assert ss.analyze(graph)["sum"] == X


def test_a_declared_size_may_differ_from_trip_to_trip():
    graph = Graph({"x": X, "trips": Tensor([], "int64", ["t"])})
    body = graph.region()
    _, goes_on, grown = map(body.input, ("trip", "goes_on", "grown"))
    body.declared = {"piece": Tensor(["k"], "float32")}
    body.output(goes_on, body.add("concat", [grown, body.add("mystery", "x", output="piece")]))
    graph.add("loop", "trips", None, "x", body=body, output="y")
    assert ss.symbol("k") not in ss.free_symbols(ss.analyze(graph)["y"])


def test_the_facts_of_an_analysis_know_its_symbols():
    graph = with_nonzero()
    graph.input("z", Tensor(["m"], "float32"))
    graph.add("like", graph.add("mystery", "x"))
    analysis = ss.analyze(graph)
    assert analysis.facts.fresh() not in analysis.result.fresh_symbols
    assert ss.match(analysis["x"], analysis["z"], analysis.facts).holds is None


def test_content_that_nothing_depends_on_has_no_symbols():
    graph = Graph({"ids": Tensor(["n"], "int64"), "pair": Tensor([2], "float32")})
    graph.add("cast", "pair", dtype="int64", output="whole")
    analysis = ss.analyze(graph)
    assert (analysis["ids"], analysis["whole"]) == (Tensor(["n"], "int64"), Tensor([2], "int64"))
    assert ss.Session(graph)["ids"] == analysis["ids"]
    assert not analysis.result.fresh_symbols


def test_content_that_a_shape_depends_on_keeps_its_symbols():
    graph = Graph({"ids": Tensor(["n"], "int64"), "pair": Tensor([2], "float32")})
    one = graph.constant("one", Tensor([], "int8", [1]))
    graph.add("full", "ids", one, output="any_rank")
    graph.add("full", graph.add("cast", "pair", dtype="int64", output="whole"), one, output="y")
    analysis = ss.analyze(graph)
    assert analysis["ids"].data_name is analysis["any_rank"].shape_name is not None
    assert analysis["whole"].data == analysis["y"].shape
