"""Branches and loops in hand-built graphs. Expected sizes come from running the same in Python."""

import itertools

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Facts, Graph, Tensor, ops
from tests.support.runtime import broken

RULES = ss.Registry()


@RULES.rule("dot")
def dot(facts, x: Tensor, y: Tensor):
    facts.require_equal(x.shape[0], y.shape[0])
    return Tensor([], x.dtype)


def analyze(graph, **options):
    return ss.analyze(graph, RULES, strict=True, **options)


def floats(graph, *shape):
    return graph.constant(f"{graph.name}c{len(graph.constants)}", Tensor(shape, "float32"))


def number(graph, item, dtype="int64"):
    return graph.constant(f"{graph.name}c{len(graph.constants)}", Tensor([], dtype, [item]))


def vectors(*sizes):
    graph = Graph()
    return graph, *(graph.input(f"x_{size}", Tensor([size], "float32")) for size in sizes)


def branch(graph, test, then, otherwise, output=""):
    """`then` and `otherwise` each fill a region and return its result."""
    regions = graph.region(), graph.region()
    for region, fill in zip(regions, (then, otherwise), strict=True):
        results = fill(region)
        region.output(*results if isinstance(results, list) else [results])
    test = test if test in graph.inputs else number(graph, test, "bool")
    return graph.add("if", test, then_branch=regions[0], else_branch=regions[1], output=output)


def loop(graph, trips, initial, fill, *, goes_on=None, enters=True, output=""):
    """`fill(body, trip, *carried)` returns the next carried values, then those to stack."""
    body = graph.region()
    names = ["trip", "going", *range(len(initial))]
    trip, going, *carried = (body.input(f"{body.name}_{name}") for name in names)
    results = fill(body, trip, *carried)
    results = results if isinstance(results, list) else [results]
    body.output(goes_on(body, *results) if goes_on else going, *results)
    limit = None if trips is None else number(graph, trips)
    return graph.add(
        "loop", limit, number(graph, enters, "bool"), *initial, body=body, output=output
    )


def grid(names, up_to=4):
    numbers = itertools.product(range(up_to + 1), repeat=len(names))
    return [dict(zip(names, row, strict=True)) for row in numbers]


def assert_size(size, names, expected):
    for sizes in grid(names):
        assert ss.evaluate(size, sizes) == expected(**sizes), (size, sizes)


@pytest.mark.parametrize(
    ("a", "b", "sizes", "expected"),
    [
        ("y + 1", "x", {"y": 0, "x": 3}, 3),
        ("n + 1", "n + 2", {"n": 0}, 2),
        ("broadcast(a, b) * c", 5, {"a": 1, "b": 1, "c": 1}, 5),
    ],
)
def test_a_formula_may_be_the_one_that_is_broadcast(a, b, sizes, expected):
    facts = Facts()
    (size,) = ops.add(facts, Tensor([a]), Tensor([b])).shape
    assert ss.evaluate(size, sizes) == expected
    assert broken(facts.requirements, sizes) is None


def test_division_floors_and_slices_clamp():
    assert ss.dim("-3 // 2 + 5") == ss.substitute("(n - 3) // 2 + 5", {"n": 0}) == 3
    assert ops.strided_slice(Facts(), Tensor([5]), [7], [9]).shape == (0,)


def test_a_decided_condition_takes_its_branch():
    graph, x, y = vectors("n", "m")
    result = branch(graph, "n >= 2", lambda g: x, lambda g: y)
    assert analyze(graph, assume=["n >= 5"])[result].shape == ss.symbols("n")
    analysis = analyze(graph, assume=["n < 2"])
    assert analysis[result].shape == ss.symbols("m")
    (regions,) = analysis.result.top.regions.values()
    assert not regions["then_branch"].values


def test_a_condition_on_sizes_is_a_fact_in_each_branch():
    graph, x, y = vectors("n", "m")
    cut = lambda g: g.add("strided_slice", x, starts=[0], ends=[2])  # noqa: E731
    result = branch(graph, "n > 2", cut, lambda g: y)
    analysis = analyze(graph)
    assert_size(analysis[result].shape[0], "nm", lambda n, m: 2 if n > 2 else m)
    (regions,) = analysis.result.top.regions.values()
    assert [value.shape for value in regions["then_branch"].values.values()] == [(2,)]


def test_a_chain_of_conditionals_stays_short():
    graph, x = vectors("n")
    sizes = "abcdefgh"
    for name in sizes:
        graph.input(name, Tensor([name]))
        x = branch(graph, f"{name} > 2", lambda g, x=x: grow_it(g, None, x), lambda g, x=x: x)
    (size,) = analyze(graph)[x].shape
    assert len(str(size)) < 300
    at = {"n": 5} | {name: index for index, name in enumerate(sizes)}
    assert ss.evaluate(size, at) == 5 + 3 * 5


def test_an_opaque_condition_joins_and_keeps_results_tied():
    graph, x, y = vectors("n", "m")
    flag = graph.input("flag", Tensor([], "bool"))
    branch(graph, flag, lambda g: [x, x, y, x], lambda g: [y, y, x, x], output=[*"abcd"])
    a, b, c, d = (analyze(graph)[name].shape[0] for name in "abcd")
    assert a == b != c
    assert d == ss.dim("n")
    assert not {a, c} & set(ss.symbols("n m"))


@pytest.mark.parametrize("test", ["flag", "k > 2", False])
def test_dot_in_a_branch_that_is_not_taken_makes_nothing_equal(test):
    graph, x, y, _ = vectors("n", "m", "k")
    graph.input("flag", Tensor([], "bool"))
    branch(graph, test, lambda g: g.add("dot", x, y), floats)
    both = graph.add("concat", [x, y])
    analysis = analyze(graph)
    assert analysis[both].shape == (ss.dim("n + m"),)
    for sizes, flag in itertools.product(grid("nmk"), (False, True)):
        is_taken = {"flag": flag, "k > 2": sizes["k"] > 2, False: False}[test]
        unmet = broken(analysis.requirements, sizes | {"flag[0]": flag})
        assert (unmet is not None) == (is_taken and sizes["n"] != sizes["m"])


def test_a_dim_that_a_branch_only_renames_stays_exact():
    graph, x, y = vectors("n", "m")
    flag = graph.input("flag", Tensor([], "bool"))
    result = branch(graph, flag, lambda g: g.add("add_n", [x, y]), lambda g: y)
    assert analyze(graph)[result].shape == ss.symbols("m")


@pytest.mark.parametrize("dead_first", [True, False])
def test_a_branch_that_cannot_run_makes_the_other_certain(dead_first):
    graph, x, y, _ = vectors("n", "m", "k")
    fills = [lambda g: g.add("dot", floats(g, 2), floats(g, 3)), lambda g: g.add("add_n", [x, y])]
    result = branch(graph, "k == 0" if dead_first else "k > 0", *fills[:: 1 if dead_first else -1])
    analysis = analyze(graph)
    assert analysis[result].shape == ss.symbols("n")
    for sizes in grid("nmk", 2):
        runs = sizes["k"] > 0 and sizes["n"] == sizes["m"]
        assert (broken(analysis.requirements, sizes) is None) == runs


def test_two_dead_branches_are_an_error():
    graph, _ = vectors("n")
    fail = lambda g: g.add("dot", floats(g, 2), floats(g, 3))  # noqa: E731
    branch(graph, "n > 1", fail, fail)
    (error,) = ss.analyze(graph, RULES).errors
    assert "2 and 3 must be equal" in str(error)


def test_an_assumption_in_a_branch_does_not_rule_out_the_other():
    graph, _ = vectors("n")
    fold = lambda g: g.add("reshape", floats(g, "2*n - 6"), target=["n - 3", 2])  # noqa: E731
    branch(graph, "n >= 3", fold, lambda g: floats(g, 1, 2))
    analysis = analyze(graph)
    assert all(broken(analysis.assumptions, {"n": n}) is None for n in (0, 1, 2, 4))


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("test", [False, "n > 2"])
def test_a_write_in_a_branch_that_is_not_taken(test, index):
    graph, _ = vectors("n")
    array = graph.add("array_new", dtype="float32", dynamic_size=True)
    array = graph.add("array_write", array, number(graph, 0), floats(graph, 2, 3))
    write = lambda g: g.add("array_write", array, number(g, index), floats(g, 4, 7))  # noqa: E731
    stack = graph.add("array_stack", branch(graph, test, write, lambda g: array))
    assert ss.substitute(analyze(graph)[stack], {"n": 0}).shape == (1, 2, 3)


def replace_it(body, trip, x):
    return floats(body, 7)


def double_it(body, trip, x):
    return body.add("concat", [x, x])


def grow_it(body, trip, x):
    return body.add("concat", [x, floats(body, 3)])


@pytest.mark.parametrize("fill", [replace_it, double_it, grow_it])
def test_zero_trips_return_the_initial_shape(fill):
    for trips, enters in ((0, True), (-2, True), ("t", True), (5, False)):
        graph, x, _ = vectors("n", "t")
        result = loop(graph, trips, [x], fill, enters=enters)
        assert analyze(graph, assume=["t == 0"])[result].shape == ss.symbols("n")


@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        (replace_it, lambda n, t: 7 if t else n),
        (grow_it, lambda n, t: n + 3 * t),
        (lambda body, trip, x: body.add("negative", x), lambda n, t: n),
        (lambda body, trip, x: body.add("concat", [x, "x_n"]), lambda n, t: n + n * t),
        (
            lambda body, trip, x: body.add("arange", number(body, 0), trip, number(body, 1)),
            lambda n, t: t - 1 if t else n,
        ),
    ],
)
def test_closed_forms(fill, expected):
    graph, x, _ = vectors("n", "t")
    result = loop(graph, "t", [x], fill)
    assert_size(analyze(graph)[result].shape[0], "nt", expected)


def test_growth_reads_as_written():
    graph, x, _ = vectors("past", "steps")
    result = loop(graph, "steps", [x], grow_it)
    assert analyze(graph)[result].shape == (ss.dim("past + 3*steps"),)


@pytest.mark.parametrize("trips", [1, 3, "t"])
def test_doubling_is_known_for_a_few_trips_only(trips):
    graph, x, _ = vectors("n", "t")
    result = loop(graph, trips, [x], double_it)
    analysis = analyze(graph)
    (size,) = analysis[result].shape
    assert size in analysis.result.fresh_symbols if trips == "t" else size == ss.dim("n") * 2**trips


def test_a_dim_that_settles_on_the_first_trip():
    graph, x, _ = vectors("n", "t")
    array = graph.add("array_new", dtype="float32")

    def fill(body, trip, state, states):
        state = body.add("add", state, x)
        return [state, body.add("array_append", states, state)]

    loop(graph, "t", [floats(graph, 1), array], fill, output=["state", "states"])
    analysis = analyze(graph)
    assert_size(analysis["state"].shape[0], "nt", lambda n, t: n if t else 1)
    assert analysis["states"] == ss.RankedTensorArray(["n"], "float32", "t")


def test_what_a_body_requires_holds_only_if_it_runs():
    graph, x, y, _ = vectors("n", "m", "t")
    result = loop(graph, "t", [y], lambda body, trip, state: body.add("add_n", [state, x]))
    analysis = analyze(graph)
    assert analysis[result].shape == ss.symbols("m")
    for sizes in grid("nmt", 2):
        runs = sizes["t"] == 0 or sizes["n"] == sizes["m"]
        assert (broken(analysis.requirements, sizes) is None) == runs


def test_the_last_trip_must_find_its_index():
    graph, x, _ = vectors("n", "t")
    rows = loop(graph, "t", [], lambda body, trip: body.add("gather", x, trip))
    analysis = analyze(graph)
    assert analysis[rows].shape == ss.symbols("t")
    for sizes in grid("nt"):
        assert (broken(analysis.requirements, sizes) is None) == (sizes["t"] <= sizes["n"])


def test_a_body_that_cannot_run_makes_no_trip():
    graph, x, _ = vectors("n", "t")
    result = loop(graph, "t", [x], lambda g, trip, x: g.add("dot", floats(g, 2), floats(g, 3)))
    analysis = analyze(graph)
    assert analysis[result].shape == ss.symbols("n")
    assert [broken(analysis.requirements, {"t": t}) is None for t in (0, 1)] == [True, False]
    assert ss.analyze(graph, RULES, assume=["t >= 1"]).errors


def test_a_symbol_of_the_body_differs_on_each_trip():
    graph, _ = vectors("t")
    varied = graph.input("varied", ss.RankedTensorArray([None], "float32", "t"))
    array = graph.add("array_new", dtype="float32")

    def fill(body, trip, previous, joined, kept):
        item = body.add("array_read", varied, trip)
        return [item, body.add("concat", [joined, item]), body.add("array_append", kept, item)]

    empty = floats(graph, 0)
    loop(graph, "t", [empty, empty, array], fill, output=["last", "joined", "kept"])
    analysis = analyze(graph)
    assert analysis["kept"].shape_hint == (UNKNOWN,)
    (regions,) = analysis.result.top.regions.values()
    body = regions["body"]
    inside = {size for value in body.values.values() for size in ss.free_symbols(value)}
    for name in ("last", "joined"):
        assert analysis[name].shape[0] in analysis.result.fresh_symbols.keys() - inside
    previous, item = body.values[[*body.graph.inputs][2]], body.values[body.graph.outputs[1]]
    assert ss.same_shape(previous, item) is None


@pytest.mark.parametrize("dynamic", [True, False])
def test_an_array_written_at_the_trip_number(dynamic):
    graph = Graph()
    x = graph.input("x", Tensor(["t", 2, "d"], "float32"))
    array = graph.add(
        "array_new", dtype="float32", size=0 if dynamic else "t", dynamic_size=dynamic
    )
    write = lambda g, trip, a: g.add("array_write", a, trip, g.add("gather", x, trip))  # noqa: E731
    array = loop(graph, "t", [array], write)
    stack, joined = graph.add("array_stack", array), graph.add("array_concat", array)
    analysis = analyze(graph)
    assert analysis[stack] == analysis["x"]
    assert analysis[joined] == Tensor(["2*t", "d"], "float32")
    assert not analysis.requirements


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("trips", [None, "t"])
def test_a_counter_tells_when_a_while_loop_stops(step, trips):
    graph, x, _ = vectors("n", "t")

    def fill(body, trip, counter, grown):
        return [body.add("add", counter, number(body, step)), grow_it(body, trip, grown)]

    def goes_on(body, counter, grown):
        return body.add("less", counter, number(body, "n"))

    initial = [number(graph, 0), x]
    loop(graph, trips, initial, fill, goes_on=goes_on, enters="n > 0", output=["counter", "grown"])
    analysis = analyze(graph)
    made = lambda n, t: len(range(0, n, step)[: trips and t])  # noqa: E731
    assert_size(analysis["counter"].data[0], "nt", lambda n, t: step * made(n, t))
    assert_size(analysis["grown"].shape[0], "nt", lambda n, t: n + 3 * made(n, t))


def test_a_loop_that_may_stop_early_has_one_symbol_for_its_trips():
    graph, x = vectors("n")
    flag = graph.input("flag", Tensor([], "bool"))
    fill = lambda body, trip, grown: [grow_it(body, trip, grown), x]  # noqa: E731
    loop(graph, 9, [x], fill, goes_on=lambda *_: flag, output=["grown", "stack"])
    analysis = analyze(graph)
    trips, size = analysis["stack"].shape
    assert trips in analysis.result.fresh_symbols
    assert analysis["grown"].shape == (size + 3 * trips,)


def nest(graph, depth, x, innermost):
    if depth == 0:
        return innermost(graph, None, x)
    return loop(graph, "t", [x], lambda body, trip, y: nest(body, depth - 1, y, innermost))


def test_nested_loops_multiply():
    graph, x, _ = vectors("n", "t")
    result = nest(graph, 6, x, grow_it)
    assert_size(analyze(graph)[result].shape[0], "nt", lambda n, t: n + 3 * t**6)


@pytest.mark.parametrize("innermost", [grow_it, double_it])
def test_nesting_does_not_multiply_the_runs_of_a_body(innermost):
    def runs(depth):
        seen, rules = [], ss.Registry()
        rules.add("note", lambda facts, x: seen.append(x) or x)
        graph, x, _ = vectors("n", "t")
        nest(graph, depth, x, lambda g, trip, y: innermost(g, trip, g.add("note", y)))
        ss.analyze(graph, rules, strict=True)
        return len(seen)

    assert runs(10) <= 4 * runs(5)


def test_scan_and_map():
    graph = Graph()
    x = graph.input("x", Tensor(["n", "t"], "float32"))
    body = graph.region()
    body.output(body.add("add", body.input("sum"), body.input("column")), "column")
    options = {"num_scan_inputs": 1, "scan_input_axes": [1], "output": ["last", "columns"]}
    graph.add("scan", floats(graph, "n"), x, body=body, **options)
    body = graph.region()
    body.output(body.add("concat", [body.input("chunk"), "chunk", floats(body, 1, "t")]))
    mapped = graph.add("map", graph.add("split_into_chunks", x, chunk=4), body=body)
    joined = graph.add("array_concat", mapped)
    analysis = analyze(graph)
    assert analysis["last"].shape == ss.symbols("n")
    assert analysis["columns"].shape == ss.symbols("t n")
    assert_size(analysis[joined].shape[0], "n", lambda n: 2 * n + len(range(0, n, 4)))


def test_a_body_of_the_wrong_arity_is_reported():
    graph, x = vectors("n")
    graph.add("loop", number(graph, 2), None, x, body=graph.region())
    (error,) = ss.analyze(graph).errors
    assert "the body has 0 inputs, but needs 3" in str(error)
