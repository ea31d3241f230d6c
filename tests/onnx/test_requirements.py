"""Sizes that meet every requirement run in onnxruntime, unless the data decides."""

import itertools

import numpy as np
import pytest

import shapesym.onnx
from tests.support.runtime import REFUSALS, broken, check, make_inputs, parse, session, size_choices


@pytest.mark.parametrize(
    "graph",
    [
        """(float[n] x, float[m] s) => (y)
        { k = Shape (s) f = Cast <to = 1> (k) y = Resize (x, "", f) }""",
        """(float[n] x, float[m] s) => (y)
        { k = Shape (s) y = Resize (x, "", "", k) }""",
        """(float[n] x, float[m] s) => (y) <int64[1] two = {2}>
        { k = Shape (s) r = Sub (k, two) y = Tile (x, r) }""",
        """(float[n] x, float[m] s) => (y) <int64[1] two = {2}>
        { k = Shape (s) r = Sub (k, two) y = Expand (x, r) }""",
        """(float[n] x) => (y) <int64 at = {0}>
        { s = SplitToSequence (x) y = SequenceAt (s, at) }""",
        "(float[n] x) => (y) { s = SplitToSequence (x) y = ConcatFromSequence <axis = 0> (s) }",
        """(float[n] x) => (y)
        { s = SplitToSequence (x) t = SequenceErase (s) y = SequenceLength (t) }""",
        "(float[b, c, 4] x) => (y) { y = MaxPool <kernel_shape = [2]> (x) }",
        """(float[n, m] x) => (y) <int64[2, 2] at = {0, 2, 1, -4}> { y = GatherND (x, at) }""",
        """(float[n] x) => (y) <int64[1] k = {3}, float low = {-99}>
        { m = Greater (x, low) kept = Compress (x, m) y, i = TopK (kept, k) }""",
    ],
)
def test_onnxruntime_runs_exactly_where_the_requirements_hold(graph):
    model = parse(graph)
    requirements, runner = shapesym.onnx.analyze(model).requirements, session(model)
    on_inputs = [s for s in requirements if not any("_u" in x.name for x in s.condition.symbols)]
    assert on_inputs
    for sizes in size_choices(model):
        try:
            runner.run(None, make_inputs(model, sizes))
        except REFUSALS:
            assert broken(on_inputs, sizes), sizes
        else:
            assert not broken(on_inputs, sizes), sizes


def test_several_tokens_after_a_past_need_a_batch_of_one():
    model = parse(
        """(float[b, s, 48] qkv, float[b, 1, past, 16] k, int32[b] ends, float[total] mask) => (y) {
        size = Size (mask) length = Cast <to = 6> (size)
        y, k2, v2 = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1>
            (qkv, "", "", k, k, ends, length) }""",
        domains={"com.microsoft": 1},
    )
    requirements, runner = shapesym.onnx.analyze(model).requirements, session(model)
    for b, s, past in itertools.product((1, 2), (1, 3), (0, 4)):
        sizes = {"b": b, "s": s, "past": past, "total": past + s}
        inputs = make_inputs(model, sizes, {"ends": np.full(b, past + s - 1)})
        if broken(requirements, sizes):
            assert (b, s, past) == (2, 3, 4)
            with pytest.raises(REFUSALS):
                runner.run(None, inputs)
        else:
            runner.run(None, inputs)


def test_chunks_taken_by_a_carried_offset_join_to_the_whole():
    outcome = check("""(float[n, 2] x) => (y)
        <int64[1] zero = {0}, int64[1] four = {4}, float[0, 2] none = {}> {
        size = Shape <end = 1> (x) go = Less (zero, size)
        end, y = Loop ("", go, zero, none) <body =
            b (int64 i, bool[1] c, int64[1] at, float[?, 2] done)
            => (bool[1] more, int64[1] next, float[?, 2] longer) {
            next = Add (at, four) chunk = Slice (x, at, next, zero)
            longer = Concat <axis = 0> (done, chunk) more = Less (next, size) }> }""")
    assert str(outcome.analysis["y"]) == "float32[n, 2]"
