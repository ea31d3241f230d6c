"""A static build has no node on constants alone, and gives the same results."""

import numpy as np
import onnx
import pytest

from shapesym import ShapeError
from shapesym.onnx import fuse, save
from shapesym.onnx.fusing import folding
from shapesym.onnx.fusing.pipeline import fusion
from tests.support.fusing import fused, operators, runner
from tests.support.runtime import parse

MASKED = """(float[n, n] x) => (y) <int64 zero = {0}, int64 one = {1}, float low = {-9}> {
    sizes = Shape (x) n = Gather (sizes, zero) ids = Range (zero, n, one)
    real = Cast <to = 1> (ids) angles = Sin (real) table = Expand (angles, sizes)
    ones = ConstantOfShape <value = bool[1] {1}> (sizes) mask = Trilu <upper = 0> (ones)
    shifted = Add (x, table) y = Where (mask, shifted, low) }"""


def static(text, n, opset=22):
    return fused(text, opset, sizes=(n,), assume=[f"n == {n}"])


@pytest.mark.parametrize("n", [1, 3, 40])
def test_masks_and_position_tables_become_initializers(n):
    assert operators(static(MASKED, n)) == {"Add": 1, "Where": 1}


def test_nothing_is_folded_while_a_size_is_dynamic():
    text = """(float[n, m] x) => (y) <int64[1] four = {4}> {
        c = ConstantOfShape (four) s = ReduceSum (c) y = Add (x, s) }"""
    assert "ConstantOfShape" in operators(fuse(parse(text), at={"n": 2}))


def test_a_tensor_past_the_limit_is_still_computed():
    left = operators(fuse(parse(MASKED), at={"n": 1025}))
    assert left == {"Expand": 1, "ConstantOfShape": 1, "Trilu": 1, "Add": 1, "Where": 1}


def test_a_folded_mask_has_a_known_count():
    text = """(float[n] x) => (y) <int64 zero = {0}, int64 one = {1}, float half = {0.5}> {
        n = Size (x) ids = Range (zero, n, one) real = Cast <to = 1> (ids) wave = Sin (real)
        mask = Greater (wave, half) found = NonZero (mask) kept = Gather (x, found)
        sizes = Shape (kept) ones = Expand (half, sizes) y = Add (kept, ones) }"""
    assert operators(static(text, 300)) == {"Gather": 1, "Add": 1}


def test_a_scalar_has_an_empty_shape_and_a_sequence_is_folded_through():
    text = """(float[n] x, float s) => (y) <int64 at = {1}> {
        none = Shape (s) one = ConstantOfShape <value = float[1] {1}> (none)
        sizes = Shape (x) zeros = ConstantOfShape (sizes) pieces = SplitToSequence (zeros)
        piece = SequenceAt (pieces, at) y = Sum (x, one, piece) }"""
    assert operators(static(text, 3)) == {"Sum": 1}


@pytest.mark.parametrize(
    ("steps", "left"),
    [
        ("a = Mul (half, two) z = Sub (a, two)", {"Add": 1}),
        (
            "a = Mul (half, far) b = Mul (a, far) z = Div (b, far)",
            {"Mul": 1, "Div": 1, "Cast": 1, "Add": 1},
        ),
    ],
)
def test_float16_is_folded_only_while_it_is_exact(steps, left):
    text = f"""(float[n] x) => (y)
        <int64 zero = {{0}}, int64 one = {{1}}, float[2] k = {{2, 256}}> {{
        n = Size (x) ids = Range (zero, n, one) half = Cast <to = 10> (ids)
        both = Cast <to = 10> (k) two, far = Split <num_outputs = 2> (both)
        {steps} real = Cast <to = 1> (z) y = Add (x, real) }}"""
    assert operators(static(text, 3)) == left


def test_suggested_sizes_run_together():
    model = parse("(float[b, n] x) => (y) <int64[1] all = {12}> { y = Reshape (x, all) }")
    with pytest.raises(ShapeError, match=r"the nearest sizes that run are b = 4, n = 3$"):
        fuse(model, at={"b": 5, "n": 5})


def test_random_numbers_stay_random():
    text = "(float[n] x) => (y) { r = RandomUniform <shape = [3]> () e = Exp (r) y = Add (x, e) }"
    assert operators(fuse(parse(text), at={"n": 3})) == {"RandomUniform": 1, "Exp": 1, "Add": 1}


def test_a_loop_body_is_folded_but_for_what_it_carries():
    text = """(float[n] x) => (y) <int64 trips = {3}, bool yes = {1}> {
        sizes = Shape (x) start = ConstantOfShape (sizes)
        y = Loop (trips, yes, start) <body = b (int64 i, bool go, float[?] sum)
            => (bool on, float[?] next) {
            on = Identity (go) ones = ConstantOfShape <value = float[1] {1}> (sizes)
            more = Add (sum, ones) next = Add (more, x) }> }"""
    assert operators(static(text, 4)) == {"Loop": 1, "Identity": 1, "Add": 2}


def test_a_weight_is_read_from_its_own_file(tmp_path):
    model = parse("""(float[n, 4] x) => (y) <int64[1] zero = {0}> {
        n = Shape <end = 1> (x) rows = Slice (table, zero, n) y = Add (x, rows) }""")
    table = np.arange(400, dtype="float32").reshape(100, 4)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, path := tmp_path / "m.onnx", save_as_external_data=True, size_threshold=64)
    save(fuse(path, at={"n": 3}), out := tmp_path / "static.onnx", source=path)
    assert operators(result := onnx.load(out)) == {"Add": 1}
    assert np.array_equal(runner(result)({"x": np.ones((3, 4), "float32")})[0], table[:3] + 1)


def test_without_onnxruntime_a_warning_names_the_cure(monkeypatch):
    monkeypatch.setattr(folding, "find_spec", lambda name: None)
    result = fusion(parse(MASKED), {"n": 3}, {})
    assert "shapesym[check]" in result.warnings[0]
    assert "Trilu" in operators(result.model)
