import numpy as np
import pytest

from shapesym import Tensor, ops


def integer(value):
    return Tensor([], "int64", [value])


def test_constant_indices_must_be_in_range(agrees_with_numpy):
    agrees_with_numpy(
        lambda facts, x, indices: ops.gather(facts, x, indices, axis=-1),
        lambda x, indices: x[:, indices],
        Tensor([2, "n"], "float32"),
        Tensor([2, 1], "int64", [1, -3]),
    )


def test_indices_from_a_range_must_be_in_range(agrees_with_numpy):
    def positions(facts, table, past, length):
        steps = ops.arange(facts, integer(0), length, integer(1))
        return ops.gather(facts, table, ops.unsqueeze(facts, ops.add(facts, steps, past), [0]))

    agrees_with_numpy(
        positions,
        lambda table, past, length: table[(np.arange(length) + past)[None]],
        Tensor([6, 2], "float32"),
        integer("past"),
        integer("seq"),
        up_to=8,
    )


def test_data(agrees_with_numpy):
    agrees_with_numpy(
        lambda facts, x, indices: ops.gather(facts, x, indices, axis=1),
        lambda x, indices: np.take(x, indices, axis=1),
        Tensor([2, 3], "int64", ["a", 1, 2, "b", 4, "a*b"]),
        Tensor([2], "int64", [-1, 0]),
        has_data=True,
    )


@pytest.mark.parametrize("depth", [1, 2])
def test_gather_nd(agrees_with_numpy, depth):
    agrees_with_numpy(
        ops.gather_nd,
        lambda x, indices: x[tuple(np.moveaxis(indices, -1, 0))],
        Tensor(["a + 1", 4, "b"], "float32"),
        Tensor(["k", 2, depth], "int64"),
    )


def test_each_column_of_index_tuples_must_be_in_range(agrees_with_numpy):
    def corner(facts, x, height, width):
        rows, columns = (ops.arange(facts, integer(0), n, integer(1)) for n in (height, width))
        grid = [*rows.shape, *columns.shape]
        parts = [ops.expand(facts, v, grid) for v in (ops.unsqueeze(facts, rows, [1]), columns)]
        return ops.gather_nd(facts, x, ops.stack(facts, parts, -1))

    agrees_with_numpy(
        corner,
        lambda x, height, width: x[tuple(np.indices((height, width)))],
        Tensor([2, "n"], "float32"),
        integer("h"),
        integer("w"),
        up_to=3,
    )
