"""What the neural-network rules refuse, and what they still tell when little is known."""

import re

import pytest

from shapesym import InputError, ShapeError
from shapesym.onnx import analyze
from tests.support.runtime import parse

OPERANDS = """float[] any, float s, float[3] v, float[2, 3] m, float[1, 3, 5] x,
    float[4, 2, 3] w, float[1, 3, 4, 4] image, int64[1] axis, int64[2] pair, int64[?] ints"""
CONSTANTS = "int64[1] four = {4}, float[1] zero = {0}, int64[2] crop = {-2, -2}, int64 step = {0}"


def analysis_of(node, opset=22):
    return analyze(
        parse(f"({OPERANDS}) => (y) <{CONSTANTS}> {{ {node} }}", opset, {"com.microsoft": 1}),
        strict=True,
    )


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("MatMul (m, m)", "inner sizes 3 and 2 differ"),
        ("MatMul (s, m)", "a scalar has no matrix product"),
        ("Gemm (x, m)", "must have rank 2, not 3"),
        ("Det (m)", "2 by 3 is not square"),
        ('Einsum <equation = "ij->k"> (m)', "cannot have the label 'k'"),
        ('Einsum <equation = "i.j"> (m)', "not an einsum equation"),
        ('Einsum <equation = "i"> (m)', "does not fit rank 2"),
        ('Einsum <equation = "ij,jk"> (m)', "names 2 operands, but there are 1"),
        ("Conv (x, w)", "3 channels, but weights for 2"),
        ("Conv <group = 3> (x, w)", "4 channels do not divide into 3 groups"),
        ("Conv <group = 0> (x, w)", "4 channels do not divide into 0 groups"),
        ("Conv <strides = [1, 1]> (x, x)", "2 strides for 1 axes"),
        ("Conv <dilations = [2]> (x, x)", "a window of 9 does not fit an axis of 5"),
        ('Conv <auto_pad = "SAME"> (x, x)', "'auto_pad' cannot be 'SAME'"),
        ("Conv <pads = [1]> (x, x)", "two numbers an axis"),
        ("Conv (m, m)", "rank 3 or more"),
        ("MaxPool <kernel_shape = [2], strides = [0]> (x)", "stride must be positive, not 0"),
        ("Conv <strides = [0]> (x, x)", "stride must be positive, not 0"),
        ("ConvTranspose <group = 0> (x, any)", "do not divide into 0 groups"),
        ("AveragePool <kernel_shape = [0]> (x)", "kernel size must be positive, not 0"),
        ("DepthToSpace <blocksize = 0> (image)", "cannot have the size 0"),
        ("GroupNormalization <num_groups = 0> (x, v, v)", "into 0 groups"),
        ("com.microsoft.MultiHeadAttention <num_heads = 0> (x, x, x)", "into 0 heads"),
        ("com.microsoft.GatherBlockQuantized <bits = 0> (m, axis, v)", "'bits' must be positive"),
        ("MaxPool (x)", "'kernel_shape' is missing"),
        ("Pad (v, crop)", "cropping leaves an axis of -1"),
        ("Pad (m, crop)", "2 pads for 2 axes"),
        ('Pad <mode = "mirror"> (v, crop)', "the mode 'mirror' is none of"),
        ('Resize (v, "", zero)', "a scale must be positive"),
        ('Resize (m, "", "", four)', "1 sizes or scales for 2 axes"),
        ('Resize (v, "", zero, four)', "either scales or sizes"),
        ("Resize (v)", "either scales or sizes"),
        ("ReduceSum (m, four)", "axis 4 is out of range for rank 2"),
        ("TopK (v, four)", "cannot take 4 of 3"),
        ("Softmax <axis = 2> (m)", "out of range"),
        ("DepthToSpace <blocksize = 2> (image)", "3 is not a multiple of 4"),
        ("SpaceToDepth <blocksize = 0> (image)", "cannot have the size 0"),
        ("LayerNormalization (x, v)", "cannot broadcast 3 to 5"),
        ("GroupNormalization <num_groups = 2> (x, v, v)", "do not divide into 2 groups"),
        ("GRU <hidden_size = 3> (x, any, w)", "axis 0 of the recurrence has size 4, not 1"),
        ('RNN <direction = "both"> (x, any, any)', "'direction' cannot be 'both'"),
        ("STFT (m, step)", "cannot be 0 apart"),
        ("DFT (x)", "cannot have 5 parts"),
        ("Trilu (v)", "holds no matrix"),
        ("EyeLike <dtype = 999> (m)", "999 is not an element type"),
    ],
)
def test_a_node_that_can_never_run_names_the_cause(node, message):
    with pytest.raises((ShapeError, InputError), match=re.escape(message)):
        analysis_of(f"y = {node}")


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("MatMul (any, m)", None),
        ("Gemm (any, m)", "? 3"),
        ('Einsum <equation = "ij,jk"> (any, m)', "? 3"),
        ('Einsum <equation = "...j,jk"> (any, m)', None),
        ("Conv (any, w)", "? 4 ?"),
        ("Conv (x, any)", "1 ? ?"),
        ("Conv <kernel_shape = [2]> (x, any, v)", "1 3 4"),
        ("ConvTranspose <output_shape = [7]> (any, w)", "? 2 7"),
        ("MaxPool <kernel_shape = [2, 2]> (any)", "? ? ? ?"),
        ("ReduceSum <keepdims = 0> (any)", ""),
        ("ReduceSum (x, axis)", "1 ? ?"),
        ("ReduceSum <keepdims = 0> (x, axis)", "? ?"),
        ("ReduceSum <keepdims = 0> (x, ints)", None),
        ("Pad (any, crop)", "?"),
        ('Pad (x, pair, "", axis)', "? ? ?"),
        ("Pad (m, ints)", "? ?"),
        ('Resize (any, "", "", four)', "4"),
        ('Resize <axes = [1]> (x, "", "", ints)', "1 ? 5"),
        ("TopK (m, axis)", "2 ?"),
        ("NonZero (any)", "? ?"),
        ("NonZero (s)", "1 ?"),
        ("Unique (any)", "?"),
        ("LSTM <hidden_size = 6> (any, any, any)", "? 1 ? 6"),
        ("GridSample (image, any)", "1 3 ? ?"),
        ("DepthToSpace <blocksize = 2> (any)", "? ? ? ?"),
    ],
)
def test_partial_knowledge(node, expected):
    result = analysis_of(f"y = {node}")["y"]
    assert result.dtype == ("int64" if node.startswith("NonZero") else "float32")
    known = result.shape and [str(n) if isinstance(n, int) else "?" for n in result.shape]
    assert (None if known is None else " ".join(known)) == expected
