"""The operators that compiler IRs have, against NumPy and PyTorch."""

from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import shapesym as ss
from shapesym import Facts, InputError, ShapeError, Tensor, ops

SIZES = Tensor([2, 3], "int64", ["a", 1, "b", 3, "a + b", 5])


def floats(*shape):
    return Tensor(shape, "float32")


def index(number):
    return Tensor([], "int64", [number])


def assigned(x, where, values):
    """`x` after `x[where] = values`, with no broadcasting."""
    x = x.copy()
    if x[where].shape != values.shape:
        raise ValueError
    x[where] = values
    return x


def test_dot_general(agrees_with_numpy):
    def reference(a, b):
        products = [np.tensordot(x, y, (0, 1)) for x, y in zip(a.swapaxes(0, 1), b, strict=True)]
        return np.stack(products)

    def operator(facts, a, b):
        return ops.dot_general(facts, a, b, contracting=([0], [-1]), batch=([1], [0]))

    operands = floats("k", "p + 1", "n"), floats("q + 1", 5, "j")
    agrees_with_numpy(operator, reference, *operands, up_to=2)


@pytest.mark.parametrize("x", [floats("a", "b"), SIZES], ids=["shapes", "data"])
def test_broadcast_in_dim(agrees_with_numpy, x):
    agrees_with_numpy(
        lambda facts, x: ops.broadcast_in_dim(facts, x, [3, 4, 2], axes=[2, 0]),
        lambda x: np.broadcast_to(x.T[:, None, :], (3, 4, 2)),
        x,
        has_data=x is SIZES,
    )


def test_gather_general_takes_rows_and_keeps_batches_apart(agrees_with_numpy):
    def operator(facts, x, indices):
        return ops.gather_general(
            facts,
            x,
            indices,
            [1, 1, x.shape[2]],
            offset_dims=[1],
            collapsed_slice_dims=[1],
            start_index_map=[1],
            operand_batching_dims=[0],
            start_indices_batching_dims=[0],
            index_vector_dim=2,
        )

    def reference(x, indices):
        x[:, 0]  # a slice must fit, even if none is taken
        return np.stack([rows[chosen].T for rows, chosen in zip(x, indices, strict=True)])

    operands = floats("p + 1", "v", "d"), Tensor(["q + 1", "s"], "int64")
    agrees_with_numpy(operator, reference, *operands, up_to=2)


def test_scatter_general(agrees_with_numpy):
    def operator(facts, x, indices, updates):
        return ops.scatter_general(
            facts,
            x,
            indices,
            updates,
            update_window_dims=[1],
            inserted_window_dims=[0],
            scatter_dims_to_operand_dims=[0],
        )

    def reference(x, indices, updates):
        return assigned(x, (indices.squeeze(1), slice(updates.shape[1])), updates)

    operands = floats(4, "d"), Tensor(["s", "k"], "int64"), floats("t", "e")
    agrees_with_numpy(operator, reference, *operands, up_to=2)


@pytest.mark.parametrize("x", [floats("a", "b"), SIZES], ids=["shapes", "data"])
def test_dynamic_slices_clamp_their_starts(agrees_with_numpy, x):
    starts, update = (index(-4), index(9)), Tensor([1, 2], x.dtype, [7, 8] if x is SIZES else None)
    agrees_with_numpy(
        lambda facts, x: ops.dynamic_slice(facts, x, *starts, slice_sizes=[1, 2]),
        lambda x: sliding_window_view(x, (1, 2))[0, -1],
        x,
        has_data=x is SIZES,
    )
    agrees_with_numpy(
        lambda facts, x, update: ops.dynamic_update_slice(facts, x, update, *starts),
        lambda x, update: assigned(x, np.s_[:1, -2:], update),
        x,
        update,
        has_data=x is SIZES,
    )


@pytest.mark.parametrize(("stride", "dilation", "gap"), list(product([1, 3], [1, 2], [1, 2])))
def test_reduce_window(agrees_with_numpy, stride, dilation, gap):
    def reference(x):
        dilated = np.insert(x, np.repeat(np.arange(1, len(x)), gap - 1), 0)
        padded = np.pad(dilated, (1, 0))
        taps = [np.arange(3) * dilation + start for start in range(0, len(padded), stride)]
        return np.array([padded[t].sum() for t in taps if t[-1] < len(padded)], x.dtype)

    options = {"strides": stride, "padding": [(1, 0)], "dilations": dilation}
    agrees_with_numpy(
        lambda facts, x: ops.reduce_window(facts, x, [3], input_dilations=gap, **options),
        reference,
        floats("n"),
        up_to=12,
    )


def test_conv_general_in_another_layout(agrees_with_numpy):
    def operator(facts, x, weight):
        return ops.conv_general(facts, x, weight, layouts=("NHWC", "WHIO", "CNHW"), strides=[1, 2])

    def reference(x, weight):
        patches = sliding_window_view(x, (2, 3), (1, 2))[:, ::2]  # N H W C h w
        return np.tensordot(weight, patches, ([0, 1, 2], [5, 4, 3]))

    agrees_with_numpy(
        operator, reference, floats(2, "h + 2", "w + 3", "c"), floats(3, 2, "i", 5), up_to=3
    )


def test_adaptive_pool_and_resize_by_scale(agrees_with_numpy):
    torch = pytest.importorskip("torch")
    functional, x = torch.nn.functional, floats(1, 2, "h + 2", "w + 2")
    agrees_with_numpy(
        lambda facts, x: ops.adaptive_pool(facts, x, [None, 7]),
        lambda x: functional.adaptive_avg_pool2d(torch.tensor(x), (None, 7)),
        x,
    )
    agrees_with_numpy(
        lambda facts, x: ops.resize_by_scale(facts, x, [0.5, 1.5]),
        lambda x: functional.interpolate(torch.tensor(x), scale_factor=(0.5, 1.5)),
        x,
    )


def test_a_scale_is_rounded_to_its_precision():
    scale = 2 - 2**-30  # which is 2 in float32
    for precision in ("float32", "float64"):
        found = ops.resize_by_scale(Facts(), floats(3, 5), [scale], [0], precision=precision)
        assert found.shape == (int(np.array([3, scale], precision).prod()), 5)


def test_they_are_operators_of_a_graph():
    graph = ss.Graph({"x": floats("b", "h", "w", 3), "k": floats(3, 3, 3, 8)})
    layouts = ("NHWC", "HWIO", "NHWC")
    y = graph.add("conv_general", "x", "k", layouts=layouts, padding="same", strides=2)
    z = graph.add("einsum", y, y, equation="bhwc,bhwd->bcd")
    analysis = ss.analyze(graph, strict=True)
    assert analysis[y] == floats("b", "(h + 1) // 2", "(w + 1) // 2", 8)
    assert analysis[z] == floats("b", 8, 8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f, x: ops.dot_general(f, x, x, contracting=([0], [])), InputError, "1 and 0"),
        (lambda f, x: ops.dot_general(f, x, x, contracting=([0], [1])), ShapeError, "2 and 3"),
        (lambda f, x: ops.change_layout(f, x, "NC", "NH"), InputError, "not a permutation"),
        (lambda f, x: ops.change_layout(f, x, "NCH", "NHC"), ShapeError, "must have rank 3"),
        (lambda f, x: ops.broadcast_in_dim(f, x, [2, 3], axes=[0, 0]), ShapeError, "repeat"),
        (lambda f, x: ops.resize_by_scale(f, x, [0.0]), ShapeError, "must be positive"),
        (lambda f, x: ops.adaptive_pool(f, x, [1], [0, 1]), ShapeError, "1 sizes for 2 axes"),
    ],
)
def test_what_does_not_fit_is_an_error(call, error, message):
    with pytest.raises(error, match=message):
        call(Facts(), SIZES)
