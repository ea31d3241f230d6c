import itertools

import numpy as np
import pytest

import shapesym as ss
from shapesym import UNKNOWN, Facts, ShapeError, Tensor, ops


def test_minus_one_is_what_is_left():
    found = ops.reshape(Facts(), Tensor(["a", "b", "c", "d"], "int8"), ["d", "c", "b", -1])
    assert found == Tensor(["d", "c", "b", "a"], "int8")


def copying_zeros(x, target):
    return x.reshape([x.shape[axis] if size == 0 else size for axis, size in enumerate(target)])


@pytest.mark.parametrize("target", [*itertools.permutations([0, -1, 2, "a", "b"], 2)])
def test_against_numpy(agrees_with_numpy, target):
    x, shape = Tensor(["a", "b"], "float32"), Tensor([2], "int64", target)
    agrees_with_numpy(ops.reshape, copying_zeros, x, shape, up_to=4)


@pytest.mark.parametrize(
    ("x", "target", "expected"),
    [
        ([2, 6], Tensor([2], "int64", [UNKNOWN, 4]), (3, 4)),
        ([2, 6], Tensor([3], "int64"), (UNKNOWN,) * 3),
        ([2, 6], Tensor(["k"], "int64"), None),
        ([2, 6], Tensor(None), None),
        ([2, 6], np.array([0, 3, -1]), (2, 3, 2)),
        ([None, 6], [-1, 0], (UNKNOWN, 6)),
        (None, [0, 3, -1], (UNKNOWN, 3, UNKNOWN)),
    ],
)
@pytest.mark.parametrize("dtype", ["float16", None])
def test_partial_knowledge(x, target, expected, dtype):
    found = ops.reshape(Facts(), Tensor(x, dtype), target)
    assert (found.shape, found.dtype) == (expected, dtype)


@pytest.mark.parametrize("target", [[-1, -1], [5, -1], [3, 5], [-2, 6], [2, 6, 0]])
def test_targets_that_cannot_fit(target):
    with pytest.raises(ShapeError):
        ops.reshape(Facts(), Tensor([2, 6]), target)


@pytest.mark.parametrize("source", [["n", 4], None])
@pytest.mark.parametrize("length", [[3], [12], ["k"], [None], None])
def test_one_opaque_target_gives_one_shape(source, length):
    graph = ss.Graph()
    x = graph.input("x", Tensor(source, "float32"))
    target, other = (graph.input(name, Tensor(length, "int64")) for name in "st")
    graph.add("reshape", x, target, output="a")
    graph.add("reshape", graph.add("cast", x, dtype="int8"), target, output="b")
    graph.add("reshape", x, other, output="c")
    analysis = ss.analyze(graph, strict=True)
    assert ss.same_shape(analysis["a"], analysis["b"]) is True
    assert ss.same_shape(analysis["a"], analysis["c"]) is None


@pytest.mark.parametrize("shape", [["a", "b"], ["b", "b"], ["b", "a"], ["a", -1]])
def test_a_target_beside_a_broadcast_against_numpy(agrees_with_numpy, shape):
    def reshape(facts, x, y, target):
        return ops.reshape(facts, ops.add(facts, x, y), target)

    x, y = Tensor(["a", "b"], "float32"), Tensor(["b", 1], "float32")
    target = Tensor([2], "int64", shape)
    agrees_with_numpy(reshape, lambda x, y, to: copying_zeros(x + y, to), x, y, target, up_to=3)
