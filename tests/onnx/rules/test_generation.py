"""Text generation on a decoder of one layer, and the other operators that end a pipeline."""

import numpy as np
import onnxruntime
import pytest

from shapesym.onnx import analyze, fuse, infer_shapes
from tests.support.runtime import check, make_inputs, parse, session

DOMAINS = {"com.microsoft": 1}
DECODER = """decoder = step (
    int32[b, s] input_ids, int32[b, s] position_ids, int32[b, t] attention_mask,
    float[2, b, 1, p, 4] past_0
) => (float[b, s, 6] logits, float[2, b, 1, t, 4] present_0) {
    table = ConstantOfShape <value = float[1] {0.5}> (table_shape)
    weights = ConstantOfShape <value = float[1] {0.5}> (weights_shape)
    bias = ConstantOfShape (bias_shape)
    x = Gather (table, input_ids)
    h, present_0 = com.microsoft.Attention <num_heads = 1, unidirectional = 1> (
        x, weights, bias, attention_mask, past_0)
    head = Transpose (table)
    logits = MatMul (h, head)
}""".replace(
    "{\n",
    """{
    table_shape = Constant <value_ints = [6, 4]> ()
    weights_shape = Constant <value_ints = [4, 12]> ()
    bias_shape = Constant <value_ints = [12]> ()
""",
    1,
)
SEARCHES = {
    "GreedySearch": ("y", ""),
    "Sampling": ("y", ""),
    "BeamSearch": ("y, best, scores", ", kept, beams, kept, penalty"),
}
FEEDS = {"most": [6], "beams": [3], "kept": [2]}


def search(op):
    outputs, operands = SEARCHES[op]
    return f"""(int32[n, l] ids, int32[1] most, int32[1] beams, int32[1] kept) => (y) {{
        penalty = Constant <value_floats = [1.0]> ()
        {outputs} = com.microsoft.{op} <eos_token_id = 5, pad_token_id = 5, {DECODER}> (
            ids, most{operands})
    }}"""


@pytest.mark.parametrize("op", SEARCHES)
def test_generated_sequences_are_padded_to_the_greatest_length(op):
    sizes = {"n": (1, 2), "l": (1, 3, 5, 6, 7)}
    outcome = check(search(op), 18, sizes=sizes, feeds=FEEDS, domains=DOMAINS, exact=False)
    assert {choice["l"] for choice in outcome.refused} == {6, 7}
    model = infer_shapes(parse(search(op), 18, DOMAINS))
    dims = [dim.dim_param for dim in model.graph.output[0].type.tensor_type.shape.dim]
    assert dims[0] == "n" and all(dims)


@pytest.mark.parametrize("rewrite", [infer_shapes, fuse])
def test_a_decoder_is_annotated_and_still_runs(rewrite):
    model = parse(search("BeamSearch"), 18, DOMAINS)
    rewritten = rewrite(model)
    (decoder,) = [a.g for a in rewritten.graph.node[-1].attribute if a.name == "decoder"]
    (hidden,) = [info.type.tensor_type.shape.dim for info in decoder.value_info if info.name == "h"]
    assert [dim.dim_value for dim in hidden] == [0, 0, 4]
    inputs = make_inputs(model, {"n": 2, "l": 3}, FEEDS)
    before, after = (
        onnxruntime.InferenceSession(m.SerializeToString()).run(None, inputs)[0]
        for m in (model, rewritten)
    )
    np.testing.assert_array_equal(before, after)


def test_a_decoder_that_can_never_run_is_an_error():
    text = search("GreedySearch").replace("[4, 12]", "[5, 12]")
    (error,) = analyze(parse(text, 18, DOMAINS)).errors
    assert "axis 0 of the weights" in str(error)


WHISPER = """(float[n, 3, f] x, int32[n, 1] start) => (y)
<int32[1] most = {5}, int32[1] one = {1}, int32[1] two = {2}, float[1] penalty = {1}> {
y, best = com.microsoft.WhisperBeamSearch <model_type = 2, eos_token_id = 3, pad_token_id = 3,
    decoder_start_token_id = 0,
    encoder = listen (float[b, 3, f] encoder_input_ids, int32[b, s] decoder_input_ids) => (
        float[b, s, 4] logits, float[b, s, 4] encoder_hidden_states,
        float[b, 1, s, 4] present_key_self_0, float[b, 1, s, 4] present_value_self_0,
        float[b, 1, s, 4] present_key_cross_0, float[b, 1, s, 4] present_value_cross_0
    ) {
        shape = Constant <value_ints = [4, 4]> () axes = Constant <value_ints = [1]> ()
        table = ConstantOfShape (shape)
        logits = Gather (table, decoder_input_ids) encoder_hidden_states = Neg (logits)
        present_key_self_0 = Unsqueeze (logits, axes)
        present_value_self_0 = Neg (present_key_self_0)
        present_key_cross_0 = Abs (present_key_self_0)
        present_value_cross_0 = Relu (present_key_self_0)
    },
    decoder = write (
        int32[b, 1] input_ids,
        float[b, 1, p, 4] past_key_self_0, float[b, 1, p, 4] past_value_self_0,
        float[b, 1, e, 4] past_key_cross_0, float[b, 1, e, 4] past_value_cross_0
    ) => (
        float[b, 1, 4] logits,
        float[b, 1, t, 4] present_key_self_0, float[b, 1, t, 4] present_value_self_0
    ) {
        shape = Constant <value_ints = [4, 4]> () axes = Constant <value_ints = [1]> ()
        table = ConstantOfShape (shape)
        logits = Gather (table, input_ids) new = Unsqueeze (logits, axes)
        present_key_self_0 = Concat <axis = 2> (past_key_self_0, new)
        present_value_self_0 = Concat <axis = 2> (past_value_self_0, new)
    }> (x, most, one, two, two, penalty, penalty, "", "", "", start)
}"""


def test_whisper_takes_features_and_has_an_encoder():
    analysis = check(WHISPER, 18, domains=DOMAINS, sizes=(1, 2)).analysis
    assert str(analysis["y"]) == "int32[n, 2, 5]"
    model = infer_shapes(parse(WHISPER, 18, DOMAINS))
    bodies = [a.g for a in model.graph.node[0].attribute if a.HasField("g")]
    assert len(bodies) == 2 and all(body.value_info for body in bodies)
    assert session(model).run(["y"], make_inputs(model, {"n": 2, "f": 3}))[0].shape == (2, 2, 5)


TOKENIZER = """(string[{shape}] x) => (y) {{ y = com.microsoft.Tokenizer
    <mark = {mark}, mincharnum = 1, pad_value = "#", separators = [" "]> (x) }}"""


@pytest.mark.parametrize("shape", ["n", "n, m", "0", "2, 0", "0, 2"])
@pytest.mark.parametrize("mark", [0, 1])
def test_tokenizer(shape, mark):
    text = TOKENIZER.format(shape=shape, mark=mark)
    feeds = {"x": lambda shape: np.full(shape, "to be or", object)}
    analysis = check(text, domains=DOMAINS, feeds=feeds, sizes=(0, 1, 2), exact=False).analysis
    assert analysis["y"].shape is not None


@pytest.mark.parametrize("domain", ["", "TRT."])
@pytest.mark.parametrize("boxes", ["b, n, 4", "b, n, 80, 4"])
def test_tensorrt_pads_its_detections(domain, boxes):
    text = f"""(float16[{boxes}] boxes, float16[b, n, 80] scores) => (count) {{
        count, at, score, label = {domain}EfficientNMS_TRT <max_output_boxes = 100> (boxes, scores)
    }}"""
    analysis = analyze(parse(text, domains={"TRT": 1}), strict=True)
    found = [str(analysis[name]) for name in ("count", "at", "score", "label")]
    assert found == ["int32[b, 1]", "float16[b, 100, 4]", "float16[b, 100]", "int32[b, 100]"]
