import numpy as np
import onnx
import pytest

import shapesym as ss
from shapesym.onnx.fusing.pipeline import fuse, fusion
from tests.support.fusing import operators, runner
from tests.support.runtime import REFUSALS, parse

SKIP = parse(
    """(float[batch, 1, height, width] x) => (y) <float[4] scales = {1, 1, 16, 4}> {
        down = MaxPool <kernel_shape = [16, 4], strides = [16, 4]> (x)
        up = Resize (down, "", scales)
        [skip] joined = Concat <axis = 1> (x, up)
        sizes = Shape (joined)
        y = ConstantOfShape (sizes)
    }"""
)


def dims(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_fixed_sizes_are_static():
    result = fusion(SKIP, {"batch": 1, "height": 32, "width": 8}, {})
    onnx.checker.check_model(result.model, full_check=True)
    assert dims(result.model.graph.input[0]) == [1, 1, 32, 8]
    assert dims(result.model.graph.output[0]) == [1, 2, 32, 8]
    assert operators(result.model) == {"Constant": 1}
    assert (list(result.assumptions), result.dynamic) == ([], [])


def test_what_stays_dynamic_is_listed():
    model = parse("(float[n, m] x) => (y) { [find] y = NonZero (x) }")
    first, second = fusion(model, {"n": 2}, {}).dynamic
    assert first == "m, a size of the input x"
    assert second.endswith("which only a run of NonZero find tells")


POSITIONS = parse("""(float[batch, seq] x, float[past] cache, float[8] table) => (y, present) {
    start = Size (cache) length = Shape <start = 1> (x) count = Squeeze (length)
    end = Add (start, count) one = Constant <value_int = 1> () ids = Range (start, end, one)
    rows = Gather (table, ids) y = Add (x, rows) present = Concat <axis = 0> (cache, rows) }""")


def test_an_empty_input_is_not_suggested_where_another_size_would_do():
    with pytest.raises(ss.ShapeError, match=r"are past = 5$"):
        fuse(POSITIONS, at={"past": 20, "seq": 3})
    with pytest.raises(ss.ShapeError, match=r"are past = 0$"):  # as a KV cache starts
        fuse(POSITIONS, at={"seq": 8, "past": 3})


def test_sizes_that_leave_only_an_empty_input_get_a_warning():
    assert fusion(POSITIONS, {"past": 20}, {}).warnings == ["the other sizes leave only 0 for seq"]
    assert not fusion(POSITIONS, {"past": 20, "seq": 0}, {}).warnings


def runs(height):
    try:
        return bool(runner(SKIP)({"x": np.zeros((1, 1, height, 4), np.float32)}))
    except REFUSALS:
        return False


def test_bad_sizes_are_refused_with_the_nearest_good_ones():
    assert [height for height in range(239, 258) if runs(height)] == [240, 256]
    with pytest.raises(
        ss.ShapeError, match=r"Concat skip, .* height = 240 or 256, width = 8 or 12$"
    ):
        fuse(SKIP, at={"batch": 1, "height": 250, "width": 9})
    with pytest.raises(ss.ShapeError, match=r"are height = 16$"):
        fuse(SKIP, at={"height": 3}, assume="height >= 1")
    with pytest.raises(ss.ShapeError, match=r"height <= 100 is assumed, .* height = 96$"):
        fuse(SKIP, at={"height": 1 << 30}, assume=["height <= 100"])


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": {"x": "1,1,250,8"}},
        {"inputs": {"x": "1,1,250,8"}, "strict": True},
        {"assume": "height == 250"},
        {"inputs": {"x": "1,1,height,w"}, "assume": ["height == 250", "w == 8"]},
    ],
)
def test_sizes_that_are_fixed_in_other_ways_get_the_nearest_too(options):
    with pytest.raises(ss.ShapeError, match=r"but height = 250; .* are height = 240 or 256$"):
        fuse(SKIP, **options)


def test_an_error_that_no_size_mends_is_raised_as_it_is():
    model = parse("(float[n, 3] x, float[4] b) => (y) { y = Add (x, b) }")
    with pytest.raises(ss.ShapeError, match=r"^Add y: "):
        fuse(model, inputs={"x": "2,3"})


def test_a_size_that_follows_from_the_fixed_ones_is_static_too():
    model = parse(
        """(float[p, 1] past, float[s, 1] new, float[t, 1] mask) => (y) {
            all = Concat <axis = 0> (past, new)
            y = Concat <axis = 1> (all, mask)
        }"""
    )
    assert dims(fuse(model, at={"p": 0, "s": 3}).graph.input[2]) == [3, 1]
    with pytest.raises(ss.ShapeError, match=r"are t = 5$"):
        fuse(model, at={"p": 2, "s": 3, "t": 9})


@pytest.mark.parametrize(
    ("at", "complaint"),
    [({"hieght": 16}, "did you mean 'height'"), ({"batch": -1}, "cannot be -1")],
)
def test_bad_fixed_sizes(at, complaint):
    with pytest.raises(ss.InputError, match=complaint):
        fuse(SKIP, at=at)


def test_a_fixed_length_of_a_sequence_is_listed_as_assumed():
    model = parse("(seq(float[3]) x) => (y) { y = SequenceLength (x) }")
    length = ss.onnx.analyze(model)["x"].size
    (assumption,) = fusion(model, {length.name: 2}, {}).assumptions
    assert assumption.condition == ss.eq(length, 2)


@pytest.mark.parametrize("options", [{"at": {"m": 3}}, {"inputs": {"w": "3"}}])
def test_a_size_that_an_initializer_does_not_have_is_refused(options):
    model = parse("(float[m] w) => (y) <float[2] w = {1, 2}> { y = Relu (w) }")
    assert runner(fuse(model, at={"m": 2}))({})[0].tolist() == [1, 2]
    with pytest.raises(ss.InputError, match=r"'w' cannot be float32\[3\], .* shape \[2\]"):
        fuse(model, **options)


def test_no_input_gets_a_negative_size():
    model = parse("(float[m] x) => (y) { y = Relu (x) }")
    with pytest.raises(ss.ShapeError, match=r"required by the input x, .* are n = 5$"):
        fuse(model, inputs={"x": "n - 5"}, at={"n": 3})


def test_weights_are_kept():
    model = parse("(float[n, 300] x) => (float[?, ?] y) { y = Add (x, w) }")
    weights = onnx.numpy_helper.from_array(np.arange(300, dtype=np.float32), "w")
    model.graph.initializer.append(weights)
    assert fuse(model).graph.initializer[:] == [weights] == model.graph.initializer[:]


def test_constants_are_valid_where_constant_has_only_floats():
    model = parse("(float[n, 3] x) => (y) { y = Shape (x) }", 7)
    model.ir_version = 3
    onnx.checker.check_model(static := fuse(model, at={"n": 2}), full_check=True)
    (y,) = runner(static)({"x": np.zeros((2, 3), np.float32)})
    np.testing.assert_array_equal(y, np.array([2, 3], np.int64), strict=True)
