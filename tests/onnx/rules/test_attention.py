"""The standard's operators for transformers, and their likes in onnxruntime's own domain."""

import pytest

import shapesym.onnx
from shapesym import ShapeError
from tests.support.runtime import check, parse

MICROSOFT = {"com.microsoft": 1}
FILLED = (1, 2, 3)


@pytest.mark.parametrize(
    "graph",
    [
        """(float[b,4,s,8] q, float[b,2,t,8] k, float[b,2,u,6] v) => (y)
        { y = Attention (q, k, v) }""",
        """(float[b,s,32] q, float[b,t,16] k, float[b,t,12] v, float[b,2,p,8] pk, float[b,2,p,6] pv)
        => (y) { y, ok, ov, qk =
        Attention <q_num_heads=4, kv_num_heads=2> (q, k, v, "", pk, pv) }""",
        """(float[b,h,s,8] q, float[b,g,s,8] k) => (y) { y = Attention (q, k, k) }""",
        """(float[b,2,s,8] q, bool[r,s] mask) => (y) { y = Attention (q, q, q, mask) }""",
        """(float[b,s,16] x, float[b,t,r] angles) => (y)
        { y = RotaryEmbedding <num_heads=4> (x, angles, angles) }""",
        """(float[b,2,s,8] x, float[9,2] table, int64[b,s] at) => (y)
        { y = RotaryEmbedding <rotary_embedding_dim=4> (x, table, table, at) }""",
        """(float[b,2,m,4] cache, float[c,2,s,4] new) => (y) { y = TensorScatter (cache, new) }""",
    ],
)
def test_standard_operators(graph):
    # onnxruntime does not broadcast all that the specification does.
    check(graph, 24, sizes={"p": (0, 3)} | dict.fromkeys("bcghmrstu", FILLED), refusals=False)


FUSED = [
    """(float[b,s,d] x, float[2,24] w, float[24] c, int32[b,t] mask) => (y)
    { y, present = com.microsoft.Attention <num_heads=2> (x, w, c, mask) }""",
    """(float[b,s,8] x, float[8,28] w, float[28] c, int32[t] ends) => (y)
    { y = com.microsoft.Attention <num_heads=2, qkv_hidden_sizes=[8,8,12]> (x, w, c, ends) }""",
    """(float[b,s,8] x, float[8,24] w, float[24] c, float[2,d,2,p,4] past) => (y)
    { y, now = com.microsoft.Attention <num_heads=2> (x, w, c, "", past) }""",
    """(float[b,s,8] x, float[8,24] w, float[24] c, float[d,1,s,t] bias) => (y)
    { y = com.microsoft.Attention <num_heads=2> (x, w, c, "", "", bias) }""",
    """(uint8[b,s,8] x, int8[8,24] w, float[24] c, float scale, float[2,b,2,p,4] past) => (y)
    { y, now = com.microsoft.QAttention <num_heads=2>
    (x, w, c, scale, scale, "", "", "", past) }""",
    """(float[b,s,8] q, float[d,t,8] k, float[d,t,12] v) => (y)
    { y = com.microsoft.MultiHeadAttention <num_heads=2> (q, k, v) }""",
    """(float[b,s,8] q, float[b,2,t,4] k) => (y)
    { y = com.microsoft.MultiHeadAttention <num_heads=2> (q, k, k) }""",
    """(float[b,s,8] q, int32[b,t] mask, float[b,2,p,4] past) => (y) { y, k, v =
    com.microsoft.MultiHeadAttention <num_heads=2> (q, q, q, "", mask, "", past, past) }""",
    """(float[b,1,8] q, float[b,2,4,4] past, int32[1] n) => (y)
    { y, k, v = com.microsoft.MultiHeadAttention <num_heads=2>
    (q, q, q, "", "", "", past, past, n) }""",
    """(float[b,1,8] q, float[b,2,4,4] past, int32[1] n) => (y)
    { y, k, v = com.microsoft.DecoderMaskedMultiHeadAttention
    <num_heads=2, past_present_share_buffer=1> (q, q, q, "", "", past, past, n) }""",
    """(float[b,s,8] x, int64[d,t] at, float[2,2] table) => (y)
    { y = com.microsoft.RotaryEmbedding (x, at, table, table) }""",
    """(float[b,s,8] q, float[b,t,4] k, float[b,t,6] v, float[b,2,2,3] old) => (y) { y, new =
    com.microsoft.LinearAttention <q_num_heads=4, kv_num_heads=2, update_rule="linear">
    (q, k, v, old) }""",
    """(float[b,d,s] x, float[2,1,t] w) => (y)
    { y, state = com.microsoft.CausalConvWithState <dilation=2> (x, w) }""",
    """(float[b,s,2] x, float[2,1,3] w, float[b,2,2] old) => (y)
    { y, new = com.microsoft.CausalConvWithState <channels_last=1> (x, w, "", old) }""",
]


@pytest.mark.parametrize("graph", FUSED)
def test_fused_operators(graph):
    sizes = {"p": (0, 1), "t": (2, 3)} | dict.fromkeys("bds", FILLED)
    check(graph, domains=MICROSOFT, sizes=sizes)


GROUPED = """(float[1,s,{width}] q, float[1,s,16] k, float[1,1,p,16] past, float[7,8] angles,
    int64[1,t] mask) => (y) <int32 one = {{1}}> {{
    length = Shape <start=1> (mask)
    total = Cast <to=6> (length)
    ends = Sub (total, one)
    y, keys, values, scores = com.microsoft.GroupQueryAttention
        <num_heads=2, kv_num_heads=1, do_rotary=1, qk_output=1>
        (q, {new}, past, past, ends, total, angles, angles)
}}"""


@pytest.mark.parametrize(("width", "new"), [(32, "k, k"), (64, '"", ""')])
def test_a_grouped_cache_grows_or_is_a_buffer(width, new):
    sizes = {"s": (1, 3), "p": (0, 2, 5, 8), "t": (1, 3, 5, 6, 8)}
    ran = check(GROUPED.format(width=width, new=new), domains=MICROSOFT, sizes=sizes).ran
    assert {"s": 3, "p": 0, "t": 3} in ran
    assert {"s": 1, "p": 8, "t": 5} in ran


@pytest.mark.parametrize(
    ("cache", "attributes", "others"),
    [
        ("float[1,1,p,16]", "sliding_window_cache=1, local_window_size=4", ""),
        ("float[1,1,p,16]", "causal=1", ', ""' * 9 + ", two"),
        (
            "uint8[1,1,p,8]",
            'kv_cache_bit_width=4, k_quant_type="PER_TENSOR", v_quant_type="PER_TENSOR"',
            ', ""' * 5 + ", scale, scale",
        ),
    ],
    ids=["a window", "a padded query", "four bits"],
)
def test_other_kinds_of_grouped_cache(cache, attributes, others):
    graph = f"""(float[1,3,64] q, {cache} past) => (y)
    <int32[1] ends = {{6}}, int32 total = {{7}}, int32[1] two = {{2}}, float[1] scale = {{1}}> {{
        y, k, v = com.microsoft.GroupQueryAttention <num_heads=2, kv_num_heads=1, {attributes}>
            (q, "", "", past, past, ends, total{others})
    }}"""
    assert len(check(graph, domains=MICROSOFT, sizes=(4, 5, 9, 12), refusals=False).ran) >= 2


def test_a_total_length_from_data_leaves_the_cache_bounded():
    graph = """(float[1,s,64] q, float[1,1,p,16] past, float[1] given) => (y) <int32 one = {1}> {
        total = Cast <to=6> (given)
        ends = Sub (total, one)
        y, k, v = com.microsoft.GroupQueryAttention <num_heads=2, kv_num_heads=1>
            (q, "", "", past, past, ends, total)
    }"""
    options = {"sizes": {"s": (1, 2), "p": (3, 4, 9)}, "feeds": {"given": [5]}}
    analysis = check(graph, domains=MICROSOFT, exact=False, refusals=False, **options).analysis
    assert analysis["k"] == analysis["v"]


EMBEDDING = """(int32[b,s] ids, int32[b,t] mask, float[9,4] words, float[5,4] places, float[4] g)
    => (y) { y, ends, sum = com.microsoft.EmbedLayerNormalization
        (ids, ids, words, places, words, g, g, mask) }"""


def test_the_sequence_must_fit_the_position_table():
    sizes = {"b": (0, 2), "s": (1, 5, 6), "t": (1, 5, 6)}
    outcome = check(EMBEDDING, domains=MICROSOFT, sizes=sizes)
    assert {"b": 2, "s": 6, "t": 6} in outcome.refused


def test_given_positions_lift_the_limit_on_the_length():
    graph = """(int32[b,s] ids, int32[1,s] at, float[9,4] words, float[5,4] places, float[4] g)
    => (y) { y, ends = com.microsoft.EmbedLayerNormalization
        (ids, "", words, places, "", g, g, "", at) }"""
    assert {"b": 2, "s": 8} in check(graph, domains=MICROSOFT).ran


def test_heads_that_cannot_be_shared_are_named():
    model = parse("(float[b,4,s,8] q, float[b,3,s,8] k) => (y) { y = Attention (q, k, k) }", 24)
    with pytest.raises(ShapeError, match="4 query heads are not a multiple of 3 key heads"):
        shapesym.onnx.analyze(model, strict=True)
