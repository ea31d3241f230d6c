from itertools import product

import pytest

from shapesym import UNKNOWN, Facts, Tensor, dim, ops

X = Tensor(["n"], "float32")
BOUNDS = [-(2**63), -3, 0, 2, 7, 2**63 - 1]


@pytest.mark.parametrize(("start", "end", "step"), list(product(BOUNDS, BOUNDS, [1, 3])))
def test_constant_bounds(agrees_with_numpy, start, end, step):
    agrees_with_numpy(
        lambda facts, x: ops.strided_slice(facts, x, [start], [end], steps=[step]),
        lambda x: x[start:end:step],
        X,
        up_to=10,
    )


@pytest.mark.parametrize(("start", "end"), list(product([-1, 0, 4, 2**63 - 1], BOUNDS)))
def test_negative_steps(agrees_with_numpy, start, end):
    agrees_with_numpy(
        lambda facts, x: ops.strided_slice(facts, x, [start], [end], steps=[-2]),
        lambda x: x[start:end:-2],
        X,
        up_to=10,
    )


def test_computed_bounds_of_either_sign(agrees_with_numpy):
    agrees_with_numpy(
        lambda facts, x, start, end: ops.strided_slice(facts, x, start, end),
        lambda x, start, end: x[start[0] : end[0]],
        X,
        Tensor([1], "int64", ["-a"]),
        Tensor([1], "int64", ["b - 2"]),
    )


def test_data(agrees_with_numpy):
    agrees_with_numpy(
        lambda facts, x: ops.strided_slice(facts, x, [-1, 1], [-9, 9], [1, 0], [-2, 1]),
        lambda x: x[1:, ::-2],
        Tensor([2, 3], "int64", ["a", 1, 2, "b", 4, "a*b"]),
        has_data=True,
    )


def test_an_unknown_bound_leaves_the_other_axes_and_a_bound():
    facts = Facts()
    rows, columns = ops.strided_slice(facts, Tensor(["b", "n"]), [0], [UNKNOWN], [1]).shape
    assert rows == dim("b")
    assert facts.decide(f"{columns} <= n")


def test_a_start_before_the_axis_is_clamped_as_in_onnx_when_stepping_back():
    assert ops.strided_slice(Facts(), Tensor([1]), [-2], [-(2**63)], [0], [-1]).shape == (1,)
