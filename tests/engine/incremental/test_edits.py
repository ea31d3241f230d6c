import pickle
from itertools import permutations

import pytest

import shapesym as ss
from shapesym import Graph, InputError, Node, Registry, Session, ShapeError, Tensor
from shapesym.engine.incremental import context
from shapesym.engine.incremental.inference import Inference


def vector(size):
    return Tensor([size], "float32")


def two_inputs():
    return Graph({"x": vector("n"), "y": vector("m")})


@pytest.fixture
def visited(monkeypatch):
    """The outputs of the nodes that a session looks at, even if only to look up a result."""
    names, enter = [], Inference._enter

    def recording(self, node, below):
        names.extend(node.outputs)
        enter(self, node, below)

    monkeypatch.setattr(Inference, "_enter", recording)
    return names


@pytest.fixture
def chain(visited):
    """A session that has inferred a sum and the ten nodes after it."""
    graph = two_inputs()
    last = graph.add("add_n", ["x", "y"], output="sum")
    for index in range(10):
        last = graph.add("concat", [last, "y"], output=f"c{index}")
    session = Session(graph)
    assert session[last] == vector("11*n")
    visited.clear()
    return session


def test_a_replacement_that_comes_out_the_same_reaches_no_other_node(chain, visited):
    chain.replace("sum", Node("add_n", [["y", "x"]], ["sum"]))
    assert (chain["c9"], visited) == (vector("11*n"), ["sum"])


def test_inserted_nodes_that_change_nothing_reach_only_their_users(chain, visited):
    for old, new in ("c3", "a"), ("a", "b"):
        chain.insert(Node("negative", [old], [new]), before="c4")
        chain.replace_all_uses(old, new)
        assert (chain["c9"], visited) == (vector("11*n"), [new, "c4"])
        visited.clear()


def test_a_new_input_or_a_dead_node_recomputes_nothing(chain, visited):
    chain.graph.add("add_n", [chain.graph.input("w", vector(None)), "x"])
    assert (chain["c9"], visited) == (vector("11*n"), [])


def test_folding_withdraws_a_requirement_unless_it_is_kept(chain):
    chain.replace("sum", Node("identity", ["x"], ["sum"]))
    assert chain["c9"] == vector("n + 10*m")
    assert not chain.facts.proves("n == m")


def test_a_kept_requirement_outlives_its_node(chain):
    chain.replace_all_uses("sum", "x", keep_requirements=True)
    chain.remove("sum")
    assert chain["c9", "y"] == (vector("11*n"), vector("n"))
    assert chain.facts.proves("n == m")
    assert [str(r) for r in chain.analysis().requirements] == ["m == n  # add_n sum"]


def test_a_kept_requirement_is_whole_though_an_earlier_node_implied_it():
    graph = Graph({"x": vector("n"), "y": vector("m")})
    graph.add("match_cast", "x", to=vector("4*a"), output="fours")
    graph.add("match_cast", "fours", to=vector("2*b"), output="twos")
    session = Session(graph)
    session.remove("twos", keep_requirements=True)
    session.remove("fours")
    assert [session.facts.proves(f"n % {k} == 0") for k in (2, 4)] == [True, False]


def test_answers_do_not_depend_on_the_order_of_the_questions():
    answers = []
    for order in permutations(["sum", "both", "i", "j"]):
        graph = two_inputs()
        graph.add("add_n", ["x", "y"], output="sum")
        graph.add("concat", ["x", "y"], output="both")
        graph.add("nonzero", "x", output="i")
        graph.add("nonzero", "y", output="j")
        session = Session(graph)
        answers.append({name: session[name] for name in order})
    assert all(found == answers[0] for found in answers)
    assert session.facts.equal(session["both"].shape[0], "2*n")


def test_a_fresh_symbol_keeps_its_name_and_its_bounds():
    graph = two_inputs()
    first, copied = graph.add("nonzero", "x"), graph.add("negative", "y")
    second = graph.add("nonzero", copied)
    session = Session(graph)
    before = session[second]
    session.remove(first)
    session.replace_all_uses(copied, "y")
    assert session[second] == session.analysis()[second] == before
    assert session.facts.proves(ss.le(before.shape[1], "m"))


def test_a_statement_on_a_fresh_symbol_lasts_as_long_as_its_node():
    graph = two_inputs()
    graph.add("nonzero", "x", output="found")
    graph.add("concat", ["found", "found"], axis=1, output="twice")
    session = Session(graph)
    session.require(ss.eq(session["found"].shape[1], "2*m"))
    for values in session, session.analysis():
        assert [values[name].shape[1] for name in ("found", "twice")] == [
            ss.dim("2*m"),
            ss.dim("4*m"),
        ]
    session.replace("found", Node("nonzero", ["y"], ["found"]))
    assert not session.facts.requirements and not session.analysis().requirements


def test_assumptions_and_requirements_are_listed_as_such(chain):
    chain.assume("n % 2 == 0")
    chain.require("n <= 4")
    for found in chain.facts, chain.analysis():
        assert [str(s.condition) for s in found.assumptions] == ["n % 2 == 0"]
        assert {str(s.condition) for s in found.requirements} == {"n <= 4", "m == n"}
    with pytest.raises(InputError):
        chain.assume("n == 3")
    with pytest.raises(ShapeError):
        chain.require("n >= 5")
    with pytest.raises(InputError, match="names 'q', which no input has"):
        chain.require("q >= 5")
    assert chain.facts.bounds("n") == (0, 4)


@pytest.fixture
def looping():
    graph = two_inputs()
    graph.constants |= {"trips": Tensor([], "int64", [3]), "true": Tensor([], "bool", [True])}
    body = graph.region()
    _, going, seen = body.input("trip"), body.input("going"), body.input("seen")
    body.add("negative", "y", output="row")
    body.output(going, body.add("concat", [seen, "row"], output="longer"))
    graph.output(graph.add("loop", "trips", "true", "x", body=body, output="all"))
    return Session(graph)


def test_edits_inside_a_region(looping):
    before = looping.analysis()
    assert looping["row", "all"] == (vector("m"), vector("n + 3*m"))
    assert [str(node) for node in looping.users("y")] == ["negative row"]
    looping.insert(Node("concat", [["row", "x"]], ["wide"]), before="longer")
    looping.replace_all_uses("row", "wide")
    assert looping["all"] == vector("4*n + 3*m")
    assert looping.inside("all", "body")["wide"] == vector("n + m")
    looping.replace_all_uses("y", "x")
    assert looping["all"] == vector("7*n")
    assert "wide" in looping and "wide" not in before and "wide" not in before.dump()


def test_a_region_cannot_capture_the_new_name(looping):
    looping.insert(Node("negative", ["x"], ["row2"]), before="row")
    looping.insert(Node("negative", ["x"], ["row2"]))
    with pytest.raises(InputError, match="a region has its own 'row2'"):
        looping.replace_all_uses("y", "row2")
    assert looping["all"] == vector("n + 3*m")


def test_what_a_branch_required_is_kept_under_its_condition():
    graph = two_inputs()
    then, otherwise = graph.region(), Graph(outputs=["x"])
    then.output(then.add("add_n", ["x", "y"], output="sum"))
    test = graph.constant("test", Tensor([], "bool", ["n > 8"]))
    graph.add("if", test, then_branch=then, else_branch=otherwise)
    session = Session(graph)
    session.replace("sum", Node("identity", ["x"], ["sum"]), keep_requirements=True)
    assert session.facts.proves("n <= 8 or n == m") and not session.facts.proves("n == m")


@pytest.mark.parametrize(
    ("change", "size"),
    [
        (lambda g: g.nodes.__setitem__(0, Node("negative", ["y"], ["all"])), "m"),
        (lambda g: setattr(g, "nodes", [Node("negative", ["x"], ["all"])]), "n"),
        (lambda g: g.constants.update(trips=Tensor([], "int64", [1])), "n + m"),
        (lambda g: g.inputs.update(y=vector(2)), "n + 6"),
        (lambda g: g.types.update(all=vector(7)), "7"),
        (lambda g: g.nodes[0].regions["body"].outputs.__setitem__(1, "row"), "m"),
    ],
)
def test_a_direct_change_gives_the_right_answer(looping, change, size):
    looping["all"], looping.analysis()
    change(looping.graph)
    assert looping["all"] == looping.analysis()["all"] == vector(size)


def test_a_node_refuses_to_be_changed():
    graph = two_inputs()
    graph.add("tile", "x", repeats=[2], output="a")
    session, (node,) = Session(graph), graph.nodes
    for change in (
        lambda: setattr(node, "inputs", ["y"]),
        lambda: node.attributes.update(repeats=[3]),
        lambda: node.attributes["repeats"].append(3),
    ):
        with pytest.raises(TypeError, match="a Node is immutable"):
            change()
    assert pickle.loads(pickle.dumps(session.analysis()))["a"] == vector("2*n")


def test_a_cycle_or_a_missing_value_is_an_error_until_it_is_mended(chain):
    chain.replace("c3", Node("negative", ["c5"], ["c3"]))
    with pytest.raises(InputError, match="cycle"):
        chain["c9"]
    chain.remove("c3")
    with pytest.raises(InputError, match="uses 'c3', which nothing defines"):
        chain["c9"]
    chain.insert(Node("negative", ["sum"], ["c3"]))
    assert chain["c9"] == vector("7*n")


def test_a_bound_symbol_follows_its_cast():
    graph = two_inputs()
    graph.add("match_cast", "x", to=vector("k"), output="cast")
    graph.add("tile", "y", repeats=["k"], output="tiled")
    session = Session(graph)
    assert session["tiled"] == vector("m*n")
    session.replace_all_uses("x", "y")
    assert session["tiled"] == vector("m*m")


def test_kv_caches_are_sought_again_only_after_an_edit_on_their_path(monkeypatch):
    registry, searches, search = Registry(), [], context.kv_cache_lengths
    registry.add("hopeful", lambda facts, x: vector(int(facts.try_assume("n >= 1"))))
    monkeypatch.setattr(
        context, "kv_cache_lengths", lambda *a, **k: searches.append(0) or search(*a, **k)
    )
    graph = two_inputs()
    graph.add("hopeful", "x", output="assumed")
    graph.output(graph.add("concat", ["x", "y"], output="present"))
    session = Session(graph, registry)
    session.insert(Node("negative", ["y"], ["other"]))
    assert (session["assumed"], len(searches)) == (vector(0), 1)
    session.replace("present", Node("negative", ["y"], ["present"]))
    assert (session["assumed"], len(searches)) == (vector(1), 2)


def test_facts_that_contradict_each_other_are_an_error():
    graph = two_inputs()
    for size in 3, 4:
        graph.add("match_cast", "x", to=vector(size), output=f"is{size}")
    session = Session(graph)
    with pytest.raises(ShapeError, match="no sizes meet all the conditions"):
        session.facts.proves("n == 3")
    session.remove("is3")
    assert session.facts.proves("n == 4")


def test_the_users_of_an_input_of_unknown_rank_agree_on_its_shape():
    graph = Graph({"x": Tensor(None, "float32"), "y": Tensor(None, "float32")})
    a, b, other = graph.add("negative", "x"), graph.add("like", "x"), graph.add("negative", "y")
    session = Session(graph)
    assert [ss.same_shape(session[a], session[name]) for name in ("x", b, other)] == [
        True,
        True,
        None,
    ]


def test_a_cycle_is_found_though_the_value_comes_out_the_same():
    graph = two_inputs()
    graph.add("negative", graph.add("negative", "x", output="a"), output="b")
    session = Session(graph)
    assert session["b"] == vector("n")
    session.replace("a", Node("negative", ["b"], ["a"]))
    with pytest.raises(InputError, match="cycle"):
        session["b"]


def test_the_same_value_under_fewer_conditions_is_a_change():
    graph = two_inputs()
    graph.add("concat", [graph.add("add_n", ["x", "y"], output="sum"), "y"], output="both")
    session = Session(graph)
    assert session["sum", "both"] == (vector("n"), vector("2*n"))
    session.replace("sum", Node("negative", ["x"], ["sum"]))
    assert session["sum", "both"] == (vector("n"), vector("m + n"))
