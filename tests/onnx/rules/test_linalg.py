import pytest

from tests.support.runtime import check

GRAPHS = [
    (13, "(float[b, n, k] x, float[c, j, m] w) => (y) { y = MatMul (x, w) }"),
    (9, "(float[k] x, float[b, k, m] w) => (y) { y = MatMul (x, w) }"),
    (13, "(float[b, n, k] x, float[j] w) => (y) { y = MatMul (x, w) }"),
    (13, "(int64[k] x, int64[k] w) => (y) { y = MatMul (x, w) }"),
    (13, "(float[2, 1, n, 3] x, float[b, 3, m] w) => (y) { y = MatMul (x, w) }"),
    (7, "(float[n, k] a, float[k, m] b, float[j] c) => (y) { y = Gemm (a, b, c) }"),
    (11, "(float[k, n] a, float[m, j] b) => (y) { y = Gemm <transA = 1, transB = 1> (a, b) }"),
    (13, "(float[n, 2] a, float[3, 2] b, float[i, j] c) => (y) { y = Gemm <transB=1> (a, b, c) }"),
    (22, "(float[b, n, m] x) => (y) { y = Det (x) }"),
]


@pytest.mark.parametrize(("opset", "graph"), GRAPHS)
def test_agrees_with_onnxruntime(opset, graph):
    check(graph, opset, sizes=(0, 1, 2, 3))


@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [
        ("bij,bjk->bik", "b, i, j", "c, j, k"),
        ("...ij, ...jk -> ...ik", "a, b, i, 2", "c, 1, 2, k"),
        ("ij,kj", "i, j", "k, j"),
        ("ca,ba", "i, j", "k, j"),
        ("...i,...i", "a, i", "b, i"),
        ("ii,i->i", "i, j", "i"),
        ("i...,j->j...i", "i, a, b", "j"),
    ],
)
def test_einsum(equation, left, right):
    node = f'y = Einsum <equation = "{equation}"> (a, b)'
    check(f"(float[{left}] a, float[{right}] b) => (y) {{ {node} }}", sizes=(1, 2, 3))
