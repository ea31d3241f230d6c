import numpy as np
import pytest

from shapesym import Facts, ShapeError, Tensor, ops

SIZES = Tensor([2, 1, 3], "int64", ["a", 1, "b", 3, "a + b", 5])
CASES = [
    (lambda f, x: ops.transpose(f, x), np.transpose),
    (lambda f, x: ops.transpose(f, x, [1, 2, 0]), lambda x: x.transpose(1, 2, 0)),
    (lambda f, x: ops.unsqueeze(f, x, [-1, 1]), lambda x: np.expand_dims(x, (-1, 1))),
    (lambda f, x: ops.squeeze(f, x, [1]), lambda x: x.squeeze(1)),
    (lambda f, x: ops.flatten(f, x, -1), lambda x: x.reshape(x.shape[0] * x.shape[1], x.shape[2])),
    (lambda f, x: ops.expand(f, x, [2, 1, 4, 1]), lambda x: x + np.zeros((2, 1, 4, 1), x.dtype)),
    (lambda f, x: ops.tile(f, x, [2, 3, 2]), lambda x: np.tile(x, (2, 3, 2))),
    (lambda f, x: ops.concat(f, [x, [x]], -1), lambda x: np.concatenate([x, x], -1)),
    (lambda f, x: ops.stack(f, [x, x], 2), lambda x: np.stack([x, x], 2)),
]


@pytest.mark.parametrize(("operator", "reference"), CASES)
def test_shapes(agrees_with_numpy, operator, reference):
    agrees_with_numpy(operator, reference, Tensor(["a", "b", "c"], "float32"), up_to=4)


@pytest.mark.parametrize(("operator", "reference"), CASES)
def test_data_moves_at_any_rank(agrees_with_numpy, operator, reference):
    agrees_with_numpy(operator, reference, SIZES, up_to=2, has_data=True)


def test_squeeze_without_axes_has_a_rank_only_if_every_size_is_settled():
    x = Tensor(["n", 1, 3])
    assert ops.squeeze(Facts(), x).shape is None
    assert ops.squeeze(Facts(["n >= 2"]), x) == Tensor(["n", 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, x: ops.transpose(f, x, [0, 0, 1]), "repeat an axis"),
        (lambda f, x: ops.unsqueeze(f, x, [4]), "axis 4 is out of range"),
        (lambda f, x: ops.squeeze(f, x, [0]), "size 2, not 1"),
        (lambda f, x: ops.tile(f, x, [1]), "1 repeats for rank 3"),
        (lambda f, x: ops.concat(f, [x, Tensor([2, 2, 3])], 0), "axis 1 has the sizes 1 and 2"),
    ],
)
def test_what_cannot_run_is_an_error(call, message):
    with pytest.raises(ShapeError, match=message):
        call(Facts(), SIZES)
