import itertools

import pytest

from tests.support.runtime import check

LENGTHS = range(14)


@pytest.mark.parametrize("opset", [7, 22])
@pytest.mark.parametrize(
    "attributes",
    [
        "strides = [1]",
        "strides = [2], pads = [1, 1]",
        "strides = [3], pads = [0, 2], dilations = [2]",
        'strides = [2], auto_pad = "VALID"',
        'strides = [2], auto_pad = "SAME_UPPER"',
        'strides = [3], auto_pad = "SAME_LOWER", kernel_shape = [3]',
    ],
)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convolutions(op, attributes, opset):
    graph = f"(float[n, 2, l] x, float[2, 2, 3] w) => (y) {{ y = {op} <{attributes}> (x, w) }}"
    check(graph, opset, sizes={"n": (0, 2), "l": LENGTHS})


@pytest.mark.parametrize(
    "graph",
    [
        "(float[1, c, 4] x, float[m, d, 2] w) => (y) { y = Conv <group = 2> (x, w) }",
        "(float[1, 1, h, 4] x, float[m, 1, k, 2] w, float[j] b) => (y) { y = Conv (x, w, b) }",
        "(float[1, c, 4] x, float[d, m, 2] w) => (y) { y = ConvTranspose <group = 2> (x, w) }",
        """(float[n, 1, h, 2] x, float[1, m, 3, 3] w) => (y) {
            y = ConvTranspose <strides = [2, 3], output_padding = [1, 2]> (x, w) }""",
        """(float[n, 1, 3] x, float[1, m, 3] w) => (y) {
            y = ConvTranspose <strides = [2], output_shape = [6]> (x, w) }""",
        """(float[n, 1, h, 4] x, float[2, 1, 2, 2] w, float[n, 8, i, 3] o) => (y) {
            y = DeformConv (x, w, o) }""",
        "(float[n, c, h, w] x) => (y) { y = GlobalAveragePool (x) z = GlobalMaxPool (x) }",
        "(float[n, c, l] x) => (y) { y = GlobalLpPool (x) }",
        """(float[n, 1, h, w] x, int64[n, 1, h, w] i) => (y) {
            y = MaxUnpool <kernel_shape = [2, 3], strides = [2, 2], pads = [0, 0, 0, 1]> (x, i)
        }""",
        """(float[1, 1, 2] x, int64[1, 1, 2] i) => (y) <int64[3] s = {1, 1, 5}> {
            y = MaxUnpool <kernel_shape = [2], strides = [2]> (x, i, s) }""",
        """(float[n, c, l] x) => (y) <int64[2] image = {4, 3}, int64[2] block = {2, 1}> {
            y = Col2Im <strides = [2, 2]> (x, image, block) }""",
    ],
)
def test_channels_and_operands(graph):
    check(graph, 19, sizes=(1, 2, 3, 4))


@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(op, ceil_mode):
    for kernel, stride, dilation in itertools.product((1, 2, 3), (1, 2, 3), (1, 2)):
        for pads in ([0, 0], [kernel - 1, 0], [kernel // 2, kernel - 1]):
            node = f"""y = {op} <kernel_shape = [{kernel}], strides = [{stride}], pads = {pads},
                dilations = [{dilation}], ceil_mode = {ceil_mode}> (x)"""
            check(f"(float[1, 1, l] x) => (y) {{ {node} }}", sizes=range(1, 11))


@pytest.mark.parametrize("opset", [8, 10, 12])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID", "NOTSET"])
def test_max_pool_indices(auto_pad, opset):
    node = f'y, i = MaxPool <kernel_shape = [3, 2], strides = [2, 1], auto_pad = "{auto_pad}"> (x)'
    check(f"(float[n, 1, h, w] x) => (y) {{ {node} }}", opset, sizes={"h": (3, 4, 7), "w": (2, 5)})


def test_a_pool_may_leave_nothing():
    outcome = check("(float[1, 1, l] x) => (y) { y = MaxPool <kernel_shape = [3]> (x) }")
    assert {"l": 2} in outcome.ran
    assert {"l": 1} in outcome.refused
