"""Each of onnxruntime's own operators that has a rule and a CPU kernel is run by some test."""

import re

import pytest
from onnxruntime import OrtValue
from onnxruntime.capi import _pybind_state as state

from shapesym.onnx import RULES, analyze
from tests.onnx.rules import test_attention, test_generation, test_quantization
from tests.support.runtime import check, make_inputs, parse, session

DOMAINS = {"com.microsoft": 1, "com.microsoft.nchwc": 1}
KERNELS = {
    f"{kernel.domain}.{kernel.op_name}"
    for kernel in state.get_all_opkernel_def()
    if kernel.provider == "CPUExecutionProvider" and kernel.domain in DOMAINS
}
CONSTANTS = "<float f = {0.5}, uint8 z = {0}>"
WINDOW = "kernel_shape=[3,1], strides=[3,2]"  # an empty result would crash the blocked pools

# The nodes that no other file runs, with their inputs.
NODES = {
    "y = ms.GatedAdd (x, x, g)": "float[a,b,4] x, float[a,b,1] g",
    "y = ms.Inverse (x)": "float[a,b,b] x",
    "y = ms.ScaledSiLU (x)": "float[a,b] x",
    "y = ms.Trilu (x)": "float[a,b,c] x",
    "y = ms.TransposeMatMul <transA=1> (x, w)": "float[a,b,4] x, float[c,5] w",
    f"y = ms.MaxpoolWithMask <{WINDOW}> (x, m)": "float[1,2,a,b] x, int32[1,2,a,b] m",
    "y = ms.MRotaryEmbedding <mrope_section=[1,1,1], num_heads=2> (x, at, t, t)": (
        "float[a,b,12] x, int64[3,a,b] at, float[9,3] t"
    ),
    'y, ends = ms.QEmbedLayerNormalization (ids, "", w, p, "", g, g, ids, f, f, "", f, f, '
    'z, z, "", z, z)': "int32[a,b] ids, uint8[9,4] w, uint8[2,4] p, uint8[4] g",
    'y = ms.QMoE <k=1, activation_type="swiglu", swiglu_fusion=1, expert_weight_bits=8> '
    '(x, r, u, us, "", d, ds)': (
        "float[a,b,4] x, float[c,2] r, uint8[2,16,4] u, float[2,16] us,"
        "uint8[2,4,8] d, float[2,4] ds"
    ),
    "y = ms.nchwc.ReorderInput (x)": "float[a,16,b,c] x",
    # The channels must end in the last block, which has 8 or 16, depending on the processor.
    "y = ms.nchwc.ReorderOutput <channels=13, channels_last=1> (x)": "float[a,16,b,c] x",
    f"y = ms.nchwc.MaxPool <{WINDOW}> (x)": "float[a,16,b,c] x",
    f'y = ms.nchwc.AveragePool <{WINDOW}, auto_pad="VALID", ceil_mode=1> (x)': "float[a,16,b,c] x",
    "y = ms.nchwc.GlobalMaxPool (x)": "float[a,16,b,c] x",
    "y = ms.nchwc.GlobalAveragePool (x)": "float[a,16,b,c] x",
    "y = ms.nchwc.Upsample <scales=[1,1,2,3]> (x)": "float[a,16,b,c] x",
    "y = ms.nchwc.Conv <strides=[2,1]> (x, w)": "float[a,16,b,c] x, float[32,16,2,1] w",
}
SPARSE = """(float[1,4,32] q, float[1,4,16] k,
    float[1,1,4,16] past_keys, float[1,1,4,16] past_values) => (y)
<int32[1,3] rows = {0, 1, 3}, int32[1,3] columns = {0, 0, 1}, int32 total = {4},
 int32[1] ends = {4}> {
    y, keys, values = com.microsoft.SparseAttention
        <num_heads=2, kv_num_heads=1, sparse_block_size=2>
        (q, k, k, past_keys, past_values, rows, columns, total, ends)
}"""


def operators_in(*texts):
    spelt_out = " ".join(texts).replace("ms.", "com.microsoft.")
    return set(re.findall(r"com\.microsoft\.[\w.]+", spelt_out))


@pytest.mark.parametrize("node", NODES)
def test_operator(node):
    if "nchwc" in node and not operators_in(node) <= KERNELS:
        pytest.skip("this processor has no blocked layout")
    text = f"({NODES[node]}) => (y) {CONSTANTS} {{ {node.replace('ms.', 'com.microsoft.')} }}"
    check(text, 21, sizes=(1, 2, 3, 4), domains=DOMAINS)


def test_sparse_attention_writes_its_caches_in_place():
    model = parse(SPARSE, 21, DOMAINS)
    analysis, runner = analyze(model, strict=True), session(model)
    binding = runner.io_binding()
    binding.bind_output("y")
    for name, array in make_inputs(model, {}).items():
        binding.bind_ortvalue_input(name, buffer := OrtValue.ortvalue_from_numpy(array))
        if name.startswith("past_"):
            binding.bind_ortvalue_output(name.removeprefix("past_"), buffer)
    runner.run_with_iobinding(binding)
    for name, actual in zip(("y", "keys", "values"), binding.copy_outputs_to_cpu(), strict=True):
        assert analysis[name].shape == actual.shape


def test_no_rule_with_a_kernel_goes_without_a_run():
    run = operators_in(
        *NODES,
        SPARSE,
        *test_quantization.OPERATORS,
        *test_attention.FUSED,
        test_attention.GROUPED,
        test_attention.EMBEDDING,
        *map(test_generation.search, test_generation.SEARCHES),
        test_generation.WHISPER,
        test_generation.TOKENIZER,
    )
    assert len(KERNELS) > 50
    assert not {op for op in KERNELS if op in RULES} - run
