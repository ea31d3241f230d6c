"""Three-way questions about two shapes."""

import pytest

import shapesym as ss
from shapesym import Tensor, TensorList


@pytest.mark.parametrize(
    ("a", "b", "same_shape", "same_count"),
    [
        (["n", 4], ["n", 4], True, True),
        (["n", 4], ["2*n", 2], False, True),
        (["n", 4], ["m", 4], None, None),
        (["n + 1"], ["n + 1", 2], False, False),
        (["n", "n + 1"], ["m", "m"], False, None),
        (["?"], ["?"], None, None),
        (["?", 2], ["?", 3], False, None),
        (["?", 0], [0], False, True),
        (["k", "n + 1"], ["k", "n + 2"], False, None),
        (None, None, None, None),
    ],
)
def test_shapes_and_counts(a, b, same_shape, same_count):
    assert ss.same_shape(Tensor(a), Tensor(b)) is same_shape
    assert ss.same_count(Tensor(a), Tensor(b)) is same_count


def test_the_facts_are_used():
    whole, split = Tensor(["b", "h"]), Tensor(["b", "h // 4", 4])
    assert ss.same_product(whole, [1], split, [-2, -1]) is None
    assert ss.same_product(whole, [1], split, [-2, -1], ss.Facts(["h % 4 == 0"])) is True


def test_shared_dims_are_not_multiplied_out():
    sums = [f"a{i} + b{i}" for i in range(30)]
    assert ss.same_count(Tensor([*sums, 6]), Tensor([2, 3, *sums[::-1]])) is True


def test_lists_are_compared_item_by_item():
    n, m, pair = Tensor(["n"]), Tensor(["m"]), Tensor([2, 2])
    others = [[n, m], [n, n], [m, pair], [n]]
    verdicts = [ss.same_shape(TensorList([n, m]), TensorList(items)) for items in others]
    assert verdicts == [True, None, False, False]


def test_an_axis_out_of_range_is_an_error():
    with pytest.raises(ss.InputError, match="out of range"):
        ss.same_product(Tensor([2]), [1], Tensor([2]), [0])


def test_only_values_are_compared():
    with pytest.raises(TypeError, match="such as Tensor"):
        ss.same_shape((2, 3), Tensor([2, 3]))
    with pytest.raises(TypeError, match="such as Tensor"):
        ss.same_count(Tensor([2, 3]), (2, 3))
