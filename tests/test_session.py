import random

import pytest

import shapesym as ss
from shapesym import Graph, InputError, Node, Registry, Session, Tensor

n = ss.symbol("n")


@pytest.fixture
def called():
    return []


@pytest.fixture
def registry(called):
    registry = Registry()

    @registry.rule("grow")
    def grow(facts, x, *, by, tag=""):
        called.append(tag)
        return Tensor([x.shape[0] + by], x.dtype)

    @registry.rule("limit")
    def limit(facts, x, *, to, tag=""):
        called.append(tag)
        facts.require(ss.le(x.shape[0], to))
        return x

    @registry.rule("head")
    def head(facts, x, *, tag=""):
        called.append(tag)
        return Tensor(
            [x.shape[0] if facts.proves(ss.le(x.shape[0], 8)) else f"min({x.shape[0]}, 8)"], x.dtype
        )

    return registry


def build(*nodes):
    graph = Graph({"x": Tensor([n], "float32")})
    for op, operand, output, attributes in nodes:
        graph.add(op, operand, output=output, tag=output, **attributes)
    return graph


def test_only_what_a_value_needs_is_inferred(registry, called):
    graph = build(
        ("grow", "x", "a", {"by": 1}), ("grow", "a", "b", {"by": 2}), ("grow", "x", "c", {"by": 3})
    )
    session = Session(graph, registry)
    assert (session["b"].shape, called) == ((n + 3,), ["a", "b"])
    graph.add("grow", "b", output="d", by=4, tag="d")
    assert (session["d"].shape, called) == ((n + 7,), ["a", "b", "d"])


def test_an_edit_reaches_only_what_depends_on_it(registry, called):
    graph = build(
        ("grow", "x", "a", {"by": 1}), ("grow", "a", "b", {"by": 2}), ("grow", "x", "c", {"by": 3})
    )
    session = Session(graph, registry)
    before = session.analysis()
    called.clear()
    session.replace("a", Node("grow", ["x"], ["a"], {"by": 10, "tag": "new"}))
    assert (session.analysis()["b"].shape, called) == ((n + 12,), ["new", "b"])
    assert (before["b"].shape, before.graph.nodes[0].attributes["by"]) == ((n + 3,), 1)


def test_old_requirements_are_withdrawn_with_all_that_rested_on_them(registry, called):
    graph = build(
        ("limit", "x", "a", {"to": 4}),
        ("head", "x", "b", {}),
        ("grow", "x", "c", {"by": 1}),
        ("limit", "c", "d", {"to": 100}),
    )
    session = Session(graph, registry)
    assert session.analysis()["b"].shape == (n,)
    called.clear()
    session.remove("a")
    analysis = session.analysis()
    assert (analysis["b"].shape, called) == ((ss.minimum(n, 8),), ["b"])
    assert [str(r) for r in analysis.requirements] == ["n <= 99  # limit d"]


def test_a_requirement_stays_while_another_node_states_it(registry):
    graph = Graph({"x": Tensor([n], "float32")})
    for name in "abc":
        graph.add("limit", "x", output=name, to=4)
    session = Session(graph, registry)
    session.analysis()
    session.remove("b")
    assert session.analysis().requirements[0].origins == ("limit a", "limit c")
    session.remove("a")
    assert session.analysis().requirements[0].origins == ("limit c",)


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_end_where_a_new_analysis_does(registry, seed):
    rng = random.Random(seed)

    def node(index):
        op, attributes = rng.choice(
            [
                ("grow", {"by": rng.randint(0, 3)}),
                ("limit", {"to": rng.randint(30, 40)}),
                ("head", {}),
            ]
        )
        return Node(op, [rng.choice(["x", *map(str, range(index))])], [str(index)], attributes)

    graph = Graph({"x": Tensor([n], "float32")}, nodes=[node(index) for index in range(8)])
    session = Session(graph, registry)
    for _ in range(10):
        session[str(rng.randrange(8))]
        index = rng.randrange(8)
        session.replace(str(index), node(index))
    edited, afresh = session.analysis(), ss.analyze(graph, registry)
    for size in range(45):
        runs = [
            all(ss.evaluate(r.condition, {n: size}) for r in a.requirements)
            for a in (edited, afresh)
        ]
        assert runs[0] == runs[1]
        for name in afresh if runs[0] else ():
            assert ss.substitute(edited[name], {n: size}) == ss.substitute(afresh[name], {n: size})


def test_a_refused_edit_changes_nothing(registry):
    session = Session(build(("grow", "x", "a", {"by": 1}), ("grow", "x", "b", {"by": 2})), registry)
    with pytest.raises(InputError, match="'b' is defined twice"):
        session.replace("a", Node("negative", ["x"], ["b"]))
    assert session["a"].shape == (n + 1,)


def test_a_group_has_symbols_for_compound_dims_and_maps_them_back():
    graph = Graph({"x": Tensor(["b", "s0", 8], "float32")})
    flat = graph.add("reshape", "x", target=[-1, 8])
    twice = graph.add("concat", [flat, flat])
    turned = graph.add("transpose", twice)
    graph.output(turned)
    analysis = ss.analyze(graph)
    group = ss.analyze_group(analysis, [twice, turned])
    ((rows, original),) = group.originals.items()
    assert (rows.name, original) == ("s1", ss.dim("b*s0"))
    assert dict(group.analysis.outputs) == {turned: Tensor([8, 2 * rows], "float32")}
    assert group.restore(group.analysis[turned]) == analysis[turned]


def test_generated_names_stay_apart_after_a_removal():
    graph = Graph({"x": Tensor([n], "float32")})
    first, second = graph.add("negative", "x"), graph.add("negative", "x")
    session = Session(graph)
    session.remove(first)
    assert session[graph.add("concat", [second, second])].shape == (2 * n,)


def test_a_node_that_defines_a_value_twice_can_be_removed(registry):
    graph = build(("grow", "x", "a", {"by": 1}))
    session = Session(graph, registry)
    graph.add("negative", "x", output="a")
    with pytest.raises(InputError, match="defined twice"):
        session["a"]
    session.remove(graph.nodes[-1])
    assert session["a"].shape == (n + 1,)


def test_a_new_node_may_have_lists_and_absent_operands(registry):
    session = Session(build(("grow", "x", "a", {"by": 1})), registry)
    session.replace("a", Node("concat", [["x", "x"], None], ["a"]))
    assert session.analysis()["a"].shape == (2 * n,)


def test_a_changed_input_is_noticed(registry):
    graph = build(("grow", "x", "a", {"by": 1}))
    session = Session(graph, registry)
    session["a"]
    graph.inputs["x"] = Tensor([7], "float32")
    assert session["a"].shape == (8,)


def test_a_rule_that_broke_leaves_no_requirement_behind(registry):
    @registry.rule("broken")
    def broken(facts, x, *, tag):
        facts.require_equal(x.shape[0], 3)
        raise KeyError(tag)

    session = Session(build(("broken", "x", "a", {})), registry, strict=True)
    with pytest.raises(KeyError):
        session["a"]
    session.replace("a", Node("negative", ["x"], ["a"]))
    assert session["a"].shape == (n,)


def test_nothing_is_left_of_a_removed_region():
    graph = Graph({"x": Tensor(["a", "b"], "float32"), "c": Tensor([], "bool", ["a > 3"])})
    then, otherwise = graph.region(), graph.region()
    then.add("mystery", "x")
    then.output(then.add("reshape", "x", target=["b", "a"]))
    otherwise.output("x")
    graph.add("if", "c", then_branch=then, else_branch=otherwise, output="y")
    session = Session(graph)
    before = session.analysis()
    assert before.assumptions and before.warnings
    session.remove("y")
    after = session.analysis()
    assert not (after.assumptions or after.warnings)


def test_asking_whether_a_value_exists_infers_nothing(registry, called):
    session = Session(build(("grow", "x", "a", {"by": 1})), registry)
    assert [name in session for name in "xab"] == [True, True, False]
    assert not called


def test_a_removed_node_leaves_no_fresh_symbol_behind():
    graph = Graph({"x": Tensor([n], "float32"), "y": Tensor(["m"], "float32")})
    first, second = graph.add("nonzero", "x"), graph.add("nonzero", "y")
    session = Session(graph)
    session.analysis()
    session.remove(first)
    analysis = session.analysis()
    assert set(analysis.result.fresh_symbols) == {analysis[second].shape[1]}
