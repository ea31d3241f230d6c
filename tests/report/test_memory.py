"""The peak of memory, against a run that frees each NumPy array after its last use."""

import itertools
import random

import numpy as np
import pytest

import shapesym.onnx
from shapesym import UNKNOWN, Facts, Graph, Tensor, analyze, dim, evaluate, value
from shapesym.report.memory import byte_count, live_bytes, possible_maxima
from tests.support import runtime
from tests.support.runtime import parse
from tests.support.toy_graphs import everything, toy

SHAPES = [("n",), ("n", "m"), ("m", "m"), ("n // 2", 3), (7,), ("n + m", 2), ("max(n - 3, 0)", 5)]


def simulated_peak(analysis, sizes):
    def allocate(name):
        return np.empty([evaluate(size, sizes) for size in analysis[name].shape], np.float32)

    nodes, peak = analysis.graph.nodes, 0
    live = {"x": allocate("x")}
    for index, node in enumerate(nodes):
        live |= {name: allocate(name) for name in node.outputs}
        peak = max(peak, sum(array.nbytes for array in live.values()))
        needed = {
            "x",  # the caller still has it
            *analysis.graph.outputs,
            *(n for later in nodes[index + 1 :] for n in later.inputs),
        }
        live = {name: array for name, array in live.items() if name in needed}
    return peak


@pytest.mark.parametrize("seed", range(12))
def test_the_formula_is_the_peak_at_every_size(seed):
    rng = random.Random(seed)

    def build(g):
        names = ["x"]
        for _ in range(10):
            operands = rng.sample(names, min(len(names), rng.randint(1, 2)))
            names.append(g.add("make", *operands, shape=rng.choice(SHAPES)))
        return rng.sample(names, 2)

    analysis = toy({"x": ["n", "m"]}, build, assume=["m >= 2"])
    memory = analysis.peak_memory()
    for n, m in itertools.product((0, 1, 2, 5, 40), (2, 3, 9, 100)):
        sizes = {"n": n, "m": m}
        assert evaluate(memory.bytes, sizes) == simulated_peak(analysis, sizes)
    assert analysis.peak_memory(sizes).bytes == simulated_peak(analysis, sizes)


def test_one_winner_is_shown_with_its_node():
    def build(g):
        half = g.add("pool", g.add("relu", "x"), output="half")
        return g.add("relu", half)

    assert str(toy({"x": ["b", "n"]}, build).peak_memory()).splitlines() == [
        "peak memory",
        "  4*b*(2*n + n // 2) bytes",
        "    leading term 10*b*n; at pool half",
    ]


def test_the_caller_keeps_the_inputs():
    model = parse("""(float[past] a, float[past] b, float[9] unused, float[1] x) => (p, q) {
        p = Concat <axis = 0> (a, x)  q = Concat <axis = 0> (b, x) }""")
    feeds = runtime.make_inputs(model, {"past": 1000})
    held = [*feeds.values(), *runtime.session(model).run(None, feeds)]
    assert shapesym.onnx.analyze(model).peak_memory({"past": 1000}).bytes == sum(
        array.nbytes for array in held
    )


def test_weights_count_once_wherever_they_are_stored():
    model = parse("""(float[n] x, float[3] listed) => (y)
        <float[3] listed = {1, 2, 3}, double[2] stored = {1, 2}> {
        node = Constant <value = int16[5] {1, 2, 3, 4, 5}> ()  y = Relu (x) }""")
    memory = shapesym.onnx.analyze(model).peak_memory()
    assert (memory.weights, memory.bytes) == (3 * 4 + 2 * 8 + 5 * 2, dim("8*n"))


def test_the_text_has_the_peaks_that_win_at_realistic_sizes_and_the_rest_on_request():
    def build(g):
        for name, shape in (("small", (100,)), ("linear", ("n", 9)), ("square", ("n", "n"))):
            g.add("make", "x", shape=shape, output=name)
        return "x"

    memory = toy({"x": ["n"]}, build).peak_memory()
    assert str(memory).splitlines()[1:] == [
        "  4*n*(n + 1) bytes",
        "    leading term 4*n**2; at make square",
        "  and 2 more, not ruled out at other sizes; --every-peak lists them",
    ]
    assert "  40*n bytes" in memory.text(every_peak=True)
    assert "make small" in memory.text(every_peak=True)


def test_live_bytes_has_each_node():
    analysis = toy({"x": ["n"]}, lambda g: g.add("pool", g.add("relu", g.add("pool", "x"))))
    sizes = [evaluate(peak.bytes, {"n": 8}) for peak in live_bytes(analysis.result)]
    assert sizes == [4 * (8 + 4), 4 * (8 + 4 + 4), 4 * (8 + 4 + 2)]


def test_weights_and_size_arithmetic_are_no_activations():
    def build(g):
        g.constant("weight", Tensor([1000], "float32"))
        operands = g.add("relu", "weight"), g.add("shape_of", "x")
        return g.add("make", "x", *operands, shape=("n",))

    assert toy({"x": ["n"]}, build).peak_memory().bytes == dim("8*n")


def test_a_size_from_data_counts_within_its_bounds():
    def build(g):
        return g.add("relu", g.add("keep_some", g.add("relu", "x")))

    analysis = toy({"x": ["n"]}, build)
    assert analysis.peak_memory().bytes == dim("8*n + 4*_u0")  # and not 4*n + 8*_u0
    assert analysis.peak_memory({"n": 5}).bytes == dim("40 + 4*_u0")


def test_what_is_left_out_is_said():
    memory = everything().peak_memory()
    assert memory.uncounted == ("bad",)
    assert str(memory).endswith("not counting 1 value of unknown size, such as bad")


def test_a_branch_counts_unless_the_sizes_rule_it_out():
    graph = Graph()
    graph.input("x", Tensor(["n"], "int8"))
    graph.constant("limit", Tensor([], "int64", [10]))
    large, small = graph.region(), graph.region()
    tripled = large.add("concat", ["x", "x", "x"], axis=0, output="tripled")
    large.output(large.add("element_count", tripled))
    small.output("limit")
    is_long = graph.add("greater", graph.add("element_count", "x"), "limit")
    graph.output(graph.add("if", is_long, then_branch=large, else_branch=small, output="y"))
    analysis = analyze(graph)
    assert str(analysis.peak_memory()).splitlines() == [
        "peak memory, at most",
        "  4*n bytes    concat tripled, in then_branch of if y",
        "  plus 8 bytes of weights",
    ]
    assert [analysis.peak_memory({"n": n}).bytes for n in (5, 20)] == [5, 80]


def test_sizes_that_never_win_are_dropped():
    sizes = list(
        map(dim, ["b*(n // 2) + b*(n // 3)", "b*n", "4*b + n", "b*m", "b*min(n, m)", "5*b*b"])
    )
    points = [{"b": 1, "n": 99, "m": 9}, {"b": 1, "n": 9, "m": 99}, {"b": 50, "n": 9, "m": 9}]
    facts = Facts(["b >= 1"])
    assert set(possible_maxima(facts, sizes, points)) == set(
        map(dim, ["b*n", "4*b + n", "b*m", "5*b*b"])
    )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float64", "complex128"])
def test_bytes_are_numpy_s(dtype):
    assert byte_count(Tensor([3, 5], dtype)) == np.empty((3, 5), dtype).nbytes


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("int4[5]", 3),
        ("float8_e4m3fn[n]", dim("n")),
        ("bfloat16[n]", dim("2*n")),
        ("list(int8[2], int16[n])", dim("2*n + 2")),
        ("array(int16[3], size=n)", dim("6*n")),
        ("array(int8[?, 3], size=2, totals=[n, ?])", dim("3*n")),
        ("null", 0),
        ("string[3]", UNKNOWN),
        ("int8[...]", UNKNOWN),
    ],
)
def test_bytes_of_each_kind(text, size):
    assert byte_count(value(text)) == size


def test_a_small_activation_counts_though_its_content_is_known():
    graph = Graph()
    sizes = graph.add("shape_of", graph.input("x", Tensor(["n"], "float32")))
    count = graph.add("gather", sizes, graph.constant("zero", value("int64[] = [0]")))
    one = graph.constant("one", value("int64[] = [1]"))
    then, otherwise = graph.region(), graph.region()
    for branch in (then, otherwise):
        branch.output(branch.add("arange", "zero", count, one))
    test = graph.input("test", Tensor([], "bool"))
    graph.output(graph.add("if", test, then_branch=then, else_branch=otherwise))
    analysis = analyze(graph)
    assert analysis.peak_memory({"n": 100}).bytes == 100 * 4 + 100 * 8 + 1
