import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Graph, InputError, Node, Registry, ShapeError, Tensor

X = Tensor(["a", "b"], "float32")


def graph_of(**inputs):
    return Graph({name: Tensor(shape, "float32") for name, shape in inputs.items()})


def conditions(statements):
    return [str(statement.condition) for statement in statements]


def test_identical_layers_call_the_rule_once_and_all_get_the_credit():
    calls, registry = [], Registry()

    @registry.rule("layer")
    def layer(facts, x):
        calls.append(x)
        facts.require(ss.le(x.shape[0], 512))
        return x

    graph = graph_of(x=["n"])
    value = "x"
    for index in range(3):
        value = graph.add("layer", value, output=f"y{index}")
    (requirement,) = ss.analyze(graph, registry).requirements
    assert len(calls) == 1
    assert requirement.origins == ("layer y0", "layer y1", "layer y2")


def test_a_fresh_symbol_is_never_reused():
    registry = Registry()
    registry.add("filter", lambda facts, x: Tensor([UNKNOWN], x.dtype))
    graph = graph_of(x=["n"])
    first, second = graph.add("filter", "x"), graph.add("filter", "x")
    twice = graph.add("concat", [first, first])
    analysis = ss.analyze(graph, registry)
    assert ss.same_shape(analysis[first], analysis[second]) is None
    assert analysis[twice].shape == (2 * analysis[first].shape[0],)


def test_later_requirements_simplify_earlier_values():
    graph = graph_of(x=["n", "k"], y=["m", "j"])
    early = graph.add("transpose", "y")
    graph.add("concat", ["x", "y"], axis=0)
    analysis = ss.analyze(graph)
    assert analysis[early] == Tensor(["k", "m"], "float32")
    assert analysis.inputs["y"] == Tensor(["m", "j"], "float32")


def test_a_named_size_wins_over_an_unnamed_one():
    graph = graph_of(x=[UNKNOWN, 2], y=["rows", 3])
    joined = graph.add("concat", ["x", "y"], axis=1)
    assert ss.analyze(graph)[joined] == Tensor(["rows", 5], "float32")


def test_a_size_read_from_data_gets_one_symbol():
    graph = Graph({"data": Tensor(["n"], "int64")})
    graph.add("reshape", "data", output="k", target=[])
    zero, one = (graph.constant(f"c{n}", Tensor([], "int64", [n])) for n in (0, 1))
    first = graph.add("arange", zero, "k", one)
    second = graph.add("arange", zero, graph.add("identity", "k"), one)
    analysis = ss.analyze(graph)
    (size,) = analysis[first].shape
    assert isinstance(size, ss.Symbol)
    assert analysis[second].shape == (size,)
    assert analysis.result.fresh_symbols[size].definition == ss.dim("max(_d0[0], 0)")


def test_the_length_of_a_cache_is_not_assumed_away_even_before_its_concat():
    graph = graph_of(cache=["past", 4], new=["seq", 4], other=["k", 1])
    target = graph.add(
        "concat", [graph.add("shape_of", "cache", end=1), graph.add("shape_of", "other", start=1)]
    )
    graph.add("reshape", "other", target)
    graph.output(graph.add("concat", ["cache", "new"]))
    assert ss.analyze(graph).assumptions == ()


def test_one_bad_node_does_not_hide_the_rest():
    graph = graph_of(x=[2, 3], y=[4, 3])
    bad = graph.add("add", "x", "y", output="sum")
    after, fine = graph.add("negative", bad), graph.add("transpose", "x")
    analysis = ss.analyze(graph)
    assert [str(error) for error in analysis.errors] == [
        "add sum: cannot broadcast 2 with 4 (operands: float32[2, 3], float32[4, 3])"
    ]
    assert (analysis[after].shape, analysis[fine].shape) == (None, (3, 2))
    with pytest.raises(ShapeError, match="add sum"):
        ss.analyze(graph, strict=True)


def test_an_operator_without_a_rule_gives_unknowns_and_one_warning():
    graph = graph_of(x=["n"])
    graph.declared = {"kept": Tensor(["n", 2], "int8")}
    lost, kept = graph.add("mystery", "x"), graph.add("mystery", "x", output="kept")
    analysis = ss.analyze(graph)
    assert (analysis[lost], analysis[kept]) == (UNKNOWN, Tensor(["n", 2], "int8"))
    assert len(analysis.warnings) == 1
    assert analysis.result.trusted == ["kept"]


def test_a_broken_rule_is_a_warning_unless_strict():
    registry = Registry()
    registry.add("broken", lambda facts, x: x.shape[7])
    graph = graph_of(x=["n"])
    graph.add("broken", "x")
    assert "IndexError" in ss.analyze(graph, registry).warnings[0]
    with pytest.raises(IndexError):
        ss.analyze(graph, registry, strict=True)


def test_nodes_may_come_in_any_order():
    graph = graph_of(x=["n", 2])
    graph.nodes = [Node("transpose", ["wide"], ["y"]), Node("concat", [("x", "x")], ["wide"])]
    assert ss.analyze(graph)["y"].shape == (2, ss.dim("2*n"))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("b", "a"), ("a", "b")], "cycle"),
        ([("input", "a")], "'input', which nothing defines; did you mean 'inputs'"),
        ([("inputs", "a"), ("inputs", "a")], "'a' is defined twice"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, message):
    graph = graph_of(inputs=["n"])
    graph.nodes = [Node("negative", [operand], [output]) for operand, output in nodes]
    with pytest.raises(InputError, match=message):
        ss.analyze(graph)


def test_a_misspelt_symbol_in_an_assumption_is_refused():
    with pytest.raises(InputError, match="did you mean 'height'"):
        ss.analyze(graph_of(x=["height"]), assume=["hieght % 2 == 0"])


def test_an_overlong_formula_becomes_a_symbol():
    registry = Registry()
    registry.add("tangle", lambda facts, x: Tensor([x.shape[0] * 3 // 2 + x.shape[0] % 5]))
    graph = graph_of(x=["n"])
    value = "x"
    for _ in range(40):
        value = graph.add("tangle", value)
    analysis = ss.analyze(graph, registry)
    assert (analysis[value].rank, list(analysis.warnings)) == (1, [])


def padded_chain(length):
    graph = graph_of(x=["n", "m"], row=[1, "m"])
    value = "x"
    for _ in range(length):
        value = graph.add("concat", [value, "row"])
    return ss.analyze(graph)[value]


def test_separate_analyses_run_in_separate_threads():
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(padded_chain, range(100, 132)))
    assert found == [Tensor([f"n + {length}", "m"], "float32") for length in range(100, 132)]


def test_values_pickle():
    assert pickle.loads(pickle.dumps(padded_chain(2))) == Tensor(["n + 2", "m"], "float32")


def test_a_deterministic_operator_gives_one_symbol_for_one_operand():
    registry = Registry()
    registry.rule("filter", deterministic=True)(lambda facts, x: Tensor([facts.fresh()], x.dtype))
    graph = graph_of(x=["n"], y=["n"])
    first, again, other = (graph.add("filter", name) for name in "xxy")
    analysis = ss.analyze(graph, registry)
    assert ss.same_shape(analysis[first], analysis[again])
    assert ss.same_shape(analysis[first], analysis[other]) is None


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


@pytest.mark.parametrize("strict", [False, True])
def test_a_division_by_zero_in_a_rule_does_not_kill_its_branch(strict):
    registry = ss.Registry()
    registry.add("buggy", lambda facts, x, *, stride: [x] * (1 // stride))
    graph = graph_of(x=["n"], y=["m"])
    then, otherwise = graph.region(), graph.region()
    then.output(then.add("buggy", "x", stride=0))
    otherwise.output("y")
    graph.add("if", graph.input("c", Tensor([], "bool")), then_branch=then, else_branch=otherwise)
    if strict:
        with pytest.raises(ZeroDivisionError):
            ss.analyze(graph, registry, strict=True)
        return
    analysis = ss.analyze(graph, registry)
    assert (analysis[graph.nodes[0].outputs[0]], analysis.errors) == (ss.UNKNOWN, [])
    assert "ZeroDivisionError" in analysis.warnings[0]


def test_a_dim_that_is_divided_by_zero_can_never_run():
    registry = ss.Registry()
    registry.add("thin", lambda facts, x, *, stride: Tensor([x.shape[0] // stride]))
    graph = graph_of(x=["n"])
    graph.add("thin", "x", stride=0)
    assert [error.reason for error in ss.analyze(graph, registry).errors] == [
        "n is divided by zero"
    ]


def test_nodes_without_attributes_share_nothing_that_can_change():
    with pytest.raises(TypeError, match="immutable"):
        ss.Node("concat", ["x"], ["y"]).attributes["axis"] = 1
    assert not ss.Node("identity", ["x"], ["y"]).attributes


def test_an_analysis_pickles():
    graph = graph_of(x=["n", 3], y=["m", 3])
    graph.nodes.append(ss.Node("multiply", ["x", "y"], ["z"]))
    analysis = ss.analyze(graph)
    loaded = pickle.loads(pickle.dumps(analysis))
    assert (dict(loaded), loaded.requirements) == (dict(analysis), analysis.requirements)


def test_the_garbage_collector_is_left_alone():
    seen, registry = set(), ss.Registry()
    registry.add("peek", lambda facts, x: seen.add((gc.isenabled(), gc.get_threshold())) or x)
    graph = graph_of(x=["n"])
    for _ in range(6_000):
        graph.add("peek", "x")
    ss.analyze(graph, registry)
    assert seen == {(gc.isenabled(), gc.get_threshold())}


def test_a_graph_is_freed_with_its_analysis_without_the_collector():
    graph = conditional("like")
    freed = weakref.ref(graph)
    gc.disable()
    try:
        assert ss.analyze(graph)["y"] == X
        del graph
        assert freed() is None
    finally:
        gc.enable()


def test_one_rule_that_broadcasts_hundreds_of_sizes_names_the_result_on_the_way():
    graph = graph_of(**{f"x{index}": [f"n{index}"] for index in range(300)})
    result = graph.add("elementwise", *graph.inputs)
    analysis = ss.analyze(graph)
    (fresh,) = analysis.result.fresh_symbols
    assert analysis[result].shape[0].symbols == {
        fresh,
        *ss.symbols(f"n{i}" for i in range(250, 300)),
    }
    assert len(analysis.requirements) == 299
