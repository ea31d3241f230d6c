import numpy as np
import pytest

from shapesym import Facts, Tensor, ops, same_shape


@pytest.mark.parametrize("step", [1, 3, -2, "c + 1", "c - 2"])
def test_integer_ranges(agrees_with_numpy, step):
    bounds = (Tensor([], "int64", [value]) for value in ("a - 2", "b", step))
    agrees_with_numpy(ops.arange, lambda *bounds: np.arange(*map(int, bounds)), *bounds)


@pytest.mark.parametrize("step", [0.375, -2.5])
def test_float_ranges(agrees_with_numpy, step):
    agrees_with_numpy(
        ops.arange,
        lambda start, limit, step: np.arange(start, limit, step, "float32"),
        *(Tensor([], "float32", [value]) for value in ("a", "b", step)),
    )


def test_a_shape_comes_back_through_data(agrees_with_numpy):
    def like_the_tail(facts, x):
        return ops.full(facts, ops.shape_of(facts, x, start=-2), Tensor([], "int8"))

    agrees_with_numpy(
        like_the_tail, lambda x: np.zeros(x.shape[-2:], "int8"), Tensor(["a", 2, "b"], "bool")
    )


def test_a_shape_of_unknown_rank_comes_back_too():
    facts = Facts()
    x = Tensor(None, shape_name=facts.fresh())
    assert same_shape(ops.full(facts, ops.shape_of(facts, x), Tensor([], "int8")), x)
