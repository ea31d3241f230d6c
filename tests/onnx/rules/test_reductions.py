import numpy as np
import pytest

from shapesym.onnx import analyze
from tests.support.runtime import check, parse

REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()  # noqa: SIM905


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("keep", [0, 1])
def test_axes_as_an_attribute_and_as_an_operand(name, keep):
    op = f"Reduce{name} <keepdims = {keep}"
    head = "(float[a, b, c] x) => (y) <int64[2] axes = {-1, 0}, int64[0] none = {}>"
    check(f"{head} {{ y = {op}, axes = [1]> (x) z = {op}> (x) }}", 11, sizes=(0, 1, 3))
    nodes = f"y = {op}> (x, axes) z = {op}> (x, none) w = {op}, noop_with_empty_axes = 1> (x)"
    check(f"{head} {{ {nodes} }}", 18, sizes=(1, 3))


@pytest.mark.parametrize(
    "graph",
    [
        "(float[a, b] x) => (y) { y = ArgMax (x) z = ArgMin <axis = -1, keepdims = 0> (x) }",
        "(float[a, b] x) => (y) <int64[1] k = {3}> { y, i = TopK <axis = 0> (x, k) }",
        "(float[a, b] x, float[k] w) => (y) { k = Shape (w) y, i = TopK (x, k) }",
        "(float[a, b] x) => (y) <int64 axis = {1}> { y = CumSum (x, axis) }",
    ],
)
def test_agrees_with_onnxruntime(graph):
    check(graph)


def test_top_k_with_k_as_an_attribute():
    check("(float[a, b] x) => (y) { y, i = TopK <k = 2> (x) }", 9)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = ReduceProd (s)",
        "y = ReduceSum <keepdims = 0> (s)",
        "y = ReduceMin (m, first)",
        "y = ReduceMax <keepdims = 0> (m, last)",
        "y = ReduceProd (m, first)",
        "y = CumSum (s, zero)",
        "y = CumSum <exclusive = 1, reverse = 1> (m, zero)",
        "y = CumSum <reverse = 1> (m, one)",
        "p = Slice (s, first, last, first) f = Cast <to = 9> (p) y = ReduceMin (f)",
        "e = Slice (s, first, first) y = ReduceProd (e)",
        "n = Size (x) l = Add (n, one) r = Range (zero, l, one) y = ReduceMax (r)",
    ],
)
def test_sizes_flow_as_data(nodes):
    constants = """int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] last = {-1},
        int64[2] square = {2, 2}"""
    body = f"s = Shape (x) m = Reshape (s, square) {nodes}"
    outcome = check(f"(float[a, b, c, 3] x) => (y) <{constants}> {{ {body} }}", sizes=(0, 1, 2, 5))
    assert outcome.analysis["y"].data


def test_a_long_float_sum_has_no_data_as_its_order_matters():
    model = parse("() => (y) <float[3] x = {1e8, 1, -1e8}> { y = ReduceSum (x) }")
    assert analyze(model)["y"].data is None


def _sparse(shape):
    return np.random.default_rng(shape).integers(3, size=shape)


@pytest.mark.parametrize(
    "graph",
    [
        "(float[a, b] x) => (y) { y = NonZero (x) }",
        "(float[a, b] x) => (y) { y, i, j, n = Unique (x) }",
        "(float[a, b] x) => (y) { y, i, j, n = Unique <axis = -1> (x) }",
        "(float[a, b] x, bool[c] m) => (y) { y = Compress (x, m) }",
        "(float[a, b] x, bool[c] m) => (y) { y = Compress <axis = 1> (x, m) }",
        """(float[a, b, 4] x, float[a, c, d] s) => (y) <int64[1] k = {2}> {
            y = NonMaxSuppression (x, s, k) }""",
    ],
)
def test_a_count_is_one_symbol(graph):
    outcome = check(graph, sizes=(1, 2, 5), feeds={"x": _sparse}, exact=False)
    (count,) = outcome.analysis.result.fresh_symbols
    assert count in outcome.analysis["y"].shape


@pytest.mark.parametrize(
    "nodes",
    [
        "y = NonZero (c)",
        "s = Shape (x) y = NonZero (s)",
        "ones = ConstantOfShape <value = float[1] {1}> (two) y = NonZero (ones)",
        "s = Shape (x) y = Compress (s, mask)",
        "y = Compress <axis = 1> (x, mask)",
        "y, i, j, n = Unique (c)",
    ],
)
def test_known_data_gives_an_exact_count(nodes):
    constants = "int64[2, 2] c = {0, 3, 3, 1}, bool[2] mask = {0, 1}, int64[1] two = {2}"
    check(f"(float[a, b] x) => (y) <{constants}> {{ {nodes} }}")


def test_no_box_is_kept_by_default():
    check("(float[a, b, 4] x, float[a, c, b] s) => (y) { y = NonMaxSuppression (x, s) }")
