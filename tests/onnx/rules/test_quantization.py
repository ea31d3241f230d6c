"""Quantised operators, and those that onnxruntime's optimisers fuse, against onnxruntime."""

import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import shapesym.onnx
from tests.support.runtime import check, compare, is_exact, make_inputs, parse, session

MICROSOFT = {"com.microsoft": 1}
# Each graph may use a scale `f` and a zero point `z`.
SCALED = "({}) => (y) <float f = {{0.5}}, uint8 z = {{0}}> {{ {} }}"

OPERATORS = {
    "QuantizeLinear <axis=0> (x, s)": "float[a,b] x, float[c] s",
    "QuantizeLinear <block_size=2, output_dtype=3> (x, s)": "float[a,b] x, float[a,c] s",
    "DequantizeLinear (x, s, o)": "int8[a,b] x, float16[b] s, int8[c] o",
    ", s, o = DynamicQuantizeLinear (x)": "float[a,b] x",
    "MatMulInteger (x, w)": "uint8[a,2,b] x, uint8[c,3] w",
    "QLinearMatMul (x, f, z, w, f, z, f, z)": "uint8[a,b] x, uint8[c,3] w",
    "ConvInteger <strides=[2,1]> (x, w)": "uint8[1,a,b,c] x, uint8[4,2,3,1] w",
    "QLinearConv (x, f, z, w, f, z, f, z)": "uint8[a,2,b,c] x, uint8[4,2,2,3] w",
    "ms.QuantizeLinear (x, f, z)": "float[a,b] x",
    "ms.DequantizeLinear (x, f, z)": "uint8[a,b] x",
    "ms.QLinearAdd (x, f, z, w, f, z, f, z)": "uint8[a,b] x, uint8[c] w",
    "ms.QLinearMul (x, f, z, w, f, z, f, z)": "uint8[a,1] x, uint8[c] w",
    "ms.QLinearWhere (t, x, f, z, w, f, z, f, z)": "bool[a,1] t, uint8[b] x, uint8[c] w",
    "ms.QLinearConcat <axis=1> (f, z, x, f, z, w, f, z)": "uint8[a,b] x, uint8[c,2] w",
    "ms.QLinearSigmoid (x, f, z, f, z)": "uint8[a,b] x",
    "ms.QLinearLeakyRelu (x, f, z, f, z)": "uint8[a,b] x",
    "ms.QLinearSoftmax <opset=13> (x, f, z, f, z)": "uint8[a,b] x",
    "ms.QLinearGlobalAveragePool <channels_last=1> (x, f, z, f, z)": "uint8[a,b,2,c] x",
    "ms.QLinearAveragePool <kernel_shape=[1], strides=[2]> (x, f, z, f, z)": "uint8[a,b,c] x",
    "ms.QLinearConv <channels_last=1> (x, f, z, w, f, z, f, z)": (
        "uint8[1,a,b,c] x, uint8[4,2,2,1] w"
    ),
    "ms.NhwcMaxPool <kernel_shape=[1,1], strides=[2,3]> (x)": "uint8[1,a,b,c] x",
    "ms.QGemm <transB=1> (x, f, z, w, f, z)": "uint8[a,b] x, uint8[4,c] w",
    'ms.QGemm <transA=1> (x, f, z, w, f, z, "", f, z)': "uint8[a,b] x, uint8[c,4] w",
    "ms.DynamicQuantizeMatMul (x, w, f)": "float[a,2,b] x, int8[c,4] w",
    "ms.MatMulIntegerToFloat (x, w, f, f)": "uint8[a,b] x, int8[c,4] w",
    "ms.MatMulNBits <K=3, N=2, block_size=16> (x, w, s)": (
        "float[a,b,c] x, uint8[2,1,8] w, float[2,1] s"
    ),
    "ms.MatMulBnb4 <K=2, N=8, block_size=16, quant_type=1> (x, w, s)": (
        "float[a,b] x, uint8[8] w, float[1] s"
    ),
    "ms.GatherBlockQuantized <block_size=16> (w, i, s)": (
        "uint8[5,16] w, int64[a,b] i, float[5,2] s"
    ),
    ', h, c = ms.DynamicQuantizeLSTM <hidden_size=2> (x, w, r, "", "", "", "", "", s, o, s, o)': (
        "float[a,b,c] x, uint8[1,3,8] w, uint8[1,2,8] r, float[1] s, uint8[1] o"
    ),
    "ms.FusedMatMul <transA=1> (x, w)": "float[a,b,4] x, float[c,5] w",
    "ms.FusedMatMul <transBatchA=1, transBatchB=1, transB=1> (x, w)": (
        "float[a,4,b,6] x, float[5,4,c,6] w"
    ),
    'ms.FusedGemm <activation="Relu", transB=1> (x, w, o)': (
        "float[a,b] x, float[2,3] w, float[c] o"
    ),
    'ms.FusedConv <activation="Relu"> (x, w, "", o)': (
        "float[1,2,a,b] x, float[3,2,2,1] w, float[1,3,c,b] o"
    ),
    "ms.CDist (x, w)": "float[a,b] x, float[4,c] w",
    "ms.Gelu (x)": "float[a,b] x",
    "ms.QuickGelu (x)": "float[a,b] x",
    "ms.FastGelu (x)": "float[a,b] x",
    "ms.BiasGelu (x, w)": "float[a,b] x, float[c] w",
    ", v = SimplifiedLayerNormalization <axis=1> (x, w)": "float[a,b,2] x, float[b,2] w",
    ", m, v, s = ms.SkipLayerNormalization (x, w, g, g)": (
        "float[a,b,4] x, float[c,4] w, float[4] g"
    ),
    ", m, v, s = ms.SkipSimplifiedLayerNormalization (x, x, g)": "float16[a,b] x, float16[c] g",
    "ms.GatedRMSNorm (x, g, x)": "float[a,b,4] x, float[2] g",
    ", u = ms.LinearAttentionGate (x, g, g, x)": "float[a,b,4] x, float[4] g",
    'ms.MoE <k=1, activation_type="swiglu", swiglu_fusion=1> (x, r, u, "", d)': (
        "float[a,b,4] x, float[c,2] r, float[2,16,4] u, float[2,4,8] d"
    ),
    "ms.MatMulInteger16 (x, w)": "int16[a,b] x, int16[c,4] w",
    "ms.GatherND (x, i)": "float[2,a,b] x, int64[c,1] i",
    "ms.MurmurHash3 (x)": "int32[a,b] x",
}


@pytest.mark.parametrize("node", OPERATORS)
def test_operator(node):
    text = node.replace("ms.", "com.microsoft.")
    body = f"y{text}" if text.startswith(",") else f"y = {text}"
    check(SCALED.format(OPERATORS[node], body), 21, sizes=(1, 2, 3), domains=MICROSOFT)


NETWORK = """(float[n,3,h,w] x, float[20,3,3,3] w1, float[20,20,1,1] w2, float[20,5] w3) => (y)
<float[4] twice = {1, 1, 2, 2}> {
    c1 = Conv <strides=[2,2]> (x, w1)
    r1 = Relu (c1)
    p1 = MaxPool <kernel_shape=[2,2], strides=[2,2]> (r1)
    u1 = Resize <nearest_mode="floor", coordinate_transformation_mode="asymmetric"> (p1, "", twice)
    c2 = Conv (u1, w2)
    g = GlobalAveragePool (c2)
    flat = Flatten (g)
    dense = Gemm (flat, w3)
    y = Relu (dense)
}"""


@pytest.mark.parametrize("level", ["ORT_ENABLE_EXTENDED", "ORT_ENABLE_ALL"])
def test_a_network_as_onnxruntime_optimises_it(level, tmp_path):
    model, sizes = parse(NETWORK, 19), {"n": 2, "h": 13, "w": 22}
    arrays = make_inputs(model, sizes)
    image = {"x": arrays.pop("x")}
    del model.graph.input[1:]
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fast.onnx"), 4
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    optimised = onnx.load(options.optimized_model_filepath)
    assert any(node.domain for node in optimised.graph.node)

    analysis, runner = shapesym.onnx.analyze(optimised, strict=True), session(optimised)
    for output, actual in zip(runner.get_outputs(), runner.run(None, image), strict=True):
        assert is_exact(analysis[output.name], set(sizes)), output.name
        compare(output.name, analysis[output.name], actual, sizes)
