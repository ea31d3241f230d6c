import numpy as np
import pytest

from shapesym import dim
from shapesym.onnx import analyze
from tests.support.runtime import check, parse


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("pads", ["0, 2, 0, 1", "1, 0, 0, 3", "0, -1, 0, 2", "0, -1, 0, -1"])
def test_pad(mode, pads):
    node = f'y = Pad <mode = "{mode}"> (x, p)'
    # Outside the constant mode, onnxruntime refuses to crop an axis to nothing.
    graph = f"(float[a, b] x) => (y) <int64[4] p = {{{pads}}}> {{ {node} }}"
    check(graph, 19, sizes={"b": (0, 1, 3, 4, 5)} if pads.count("-") == 2 else range(6))


@pytest.mark.parametrize(
    ("opset", "graph"),
    [
        (7, "(float[a, b] x) => (y) { y = Pad <pads = [1, 0, 2, 3], value = 1.5> (x) }"),
        (18, """(float[a, b, c] x) => (y) <int64[2] p = {1, 2}, int64[1] axes = {-2}> {
            y = Pad (x, p, "", axes) }"""),
        (13, "(float[a] x, float[b, c] w) => (y) { p = Shape (w) y = Pad (x, p) }"),
        (18, """(float[a, b] x) => (y) <int64[1] s = {3}> {
            y = CenterCropPad <axes = [-1]> (x, s) }"""),
        (7, "(float[1, 1, h, w] x) => (y) { y = Upsample <scales = [1.0, 1.0, 2.0, 1.5]> (x) }"),
        (9, "(float[h, w] x) => (y) <float[2] s = {2, 3}> { y = Upsample (x, s) }"),
        (10, "(float[h, w] x) => (y) <float[2] s = {0.5, 3}> { y = Resize (x, s) }"),
        (11, """(float[h, w] x) => (y) <float[0] none = {}, int64[2] s = {4, 2}> {
            y = Resize (x, none, none, s) }"""),
        (13, """(float[h, w] x, float[a, b] z) => (y) {
            s = Shape (z) y = Resize (x, "", "", s) }"""),
        (18, """(float[n, h, w] x) => (y) <float[1] s = {2.5}> {
            y = Resize <axes = [1]> (x, "", s) }"""),
        (11, "(float[n, c, h, 2] x) => (y) { y = DepthToSpace <blocksize = 2> (x) }"),
        (13, "(float[n, 2, h, w] x) => (y) { y = SpaceToDepth <blocksize = 2> (x) }"),
        (16, "(float[n, c, 2, 3] x, float[m, h, 4, k] g) => (y) { y = GridSample (x, g) }"),
        (20, "(float[n, 2, 2, 2, 2] x, float[n, d, h, w, 3] g) => (y) { y = GridSample (x, g) }"),
        (20, """(float[n, 2, 3] t, float[n, 1, h, w] x) => (y) {
            s = Shape (x) y = AffineGrid (t, s) }"""),
        (16, """(float[2, c, 4, 4] x, float[r, k] b, int64[s] i) => (y) {
            y = RoiAlign <output_height = 2> (x, b, i) }"""),
    ],
)  # fmt: skip
def test_agrees_with_onnxruntime(opset, graph):
    check(graph, opset, sizes=(0, 1, 2, 3, 4), feeds={"b": np.zeros})


def test_max_roi_pool():
    node = "y = MaxRoiPool <pooled_shape = [2, 3]> (x, b)"
    check(f"(float[1, c, 4, 4] x, float[r, 5] b) => (y) {{ {node} }}", 21, feeds={"b": np.zeros})


@pytest.mark.parametrize("pads", ["0, 1, 1, 0", "1, -1, 0, 2"])
def test_sizes_flow_through_pad(pads):
    constants = f"int64[4] p = {{{pads}}}, int64[2] square = {{2, 2}}, int64 fill = {{7}}"
    body = "s = Shape (x) m = Reshape (s, square) y = Pad (m, p, fill) z = Pad (m, p)"
    analysis = check(f"(float[a, b, c, 3] x) => (y) <{constants}> {{ {body} }}").analysis
    assert 7 in analysis["y"].data
    assert 0 in analysis["z"].data


def _scaled(size, scale):
    return f'(float[{size}] x) => (y) <float[1] s = {{{scale}}}> {{ y = Resize (x, "", s) }}'


@pytest.mark.parametrize("scale", [0.25, 0.6, 0.8, 0.3333333433, 1.1, 1.5, 3.0])
def test_a_scale_that_float32_keeps_exact(scale):
    check(_scaled("n", scale), sizes=[*range(1, 51), 4095, 4096, 99_990, 100_005])


@pytest.mark.parametrize(("scale", "size"), [(2.0, "2*n"), (0.5, "n // 2"), (1.0, "n")])
def test_a_whole_scale_needs_no_assumption_in_the_specification(scale, size):
    analysis = analyze(parse(_scaled("n", scale)), runtime="spec")
    assert (analysis["y"].shape, analysis.assumptions) == ((dim(size),), ())


def test_a_scale_just_below_a_simple_fraction_gives_a_fresh_size():
    assert int(np.float32(0.7) * np.float32(10)) != int(float(np.float32(0.7)) * 10)
    analysis = check(_scaled("n", 0.7), sizes=(3, 10), exact=False).analysis
    assert analysis["y"].shape == tuple(analysis.result.fresh_symbols)


def test_equal_sizes_stay_tied_under_an_inexact_scale():
    nodes = 'y = Resize (x, "", s) z = Resize (w, "", s)'
    graph = f"(float[n] x, float[n] w) => (y) <float[1] s = {{0.7}}> {{ {nodes} }}"
    analysis = check(graph, sizes=(3, 10), exact=False).analysis
    assert analysis["y"].shape == analysis["z"].shape


def test_a_constant_size_on_which_they_agree_is_exact():
    check(_scaled(11, 0.7))


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
@pytest.mark.parametrize("shape", ["1, 5", "7, 2", "13, 11", "4, 3", "4, 1"])
def test_keeping_the_aspect_ratio(shape, policy):
    node = f'y = Resize <axes = [1, 2], keep_aspect_ratio_policy = "{policy}"> (x, "", "", s)'
    check(f"(float[n, {shape}] x) => (y) <int64[2] s = {{10, 10}}> {{ {node} }}")


def test_scales_that_only_a_run_can_tell_keep_the_rank():
    graph = '(float[h, w] x, float[2] s) => (y) { y = Resize (x, "", s) }'
    assert check(graph, feeds={"s": [2, 1.5]}, exact=False).analysis["y"].rank == 2
