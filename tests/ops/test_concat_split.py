import numpy as np
import pytest

import shapesym as ss
from shapesym import UNKNOWN, Facts, ShapeError, Tensor, TensorList, ops


def lengths(pieces, axis=0):
    return [piece.shape[axis] for piece in pieces.items]


@pytest.mark.parametrize(
    ("size", "sections", "expected"),
    [
        (16, 3, [6, 6, 4]),
        (16, 1, [16]),
        (6, 4, [2, 2, 2, 0]),
        ("n", 3, ["(n + 2) // 3", "(n + 2) // 3", "n - (n + 2) // 3 * 2"]),
        (16, np.int64(2), [8, 8]),
        (16, Tensor([], "int64", [2]), [8, 8]),
        (16, [2, 5], [2, 3, 11]),
        ("n + 5", [2, 5], [2, 3, "n"]),
        (16, [-20, 3, 2, 40], [0, 3, 0, 14, 0]),
        (16, [], [16]),
        ("n + m", Tensor([1], "int64", ["n"]), ["n", "m"]),
    ],
)
@pytest.mark.parametrize("dtype", ["float16", None])
def test_split(size, sections, expected, dtype):
    pieces = ops.split(Facts(), Tensor([7, size], dtype), sections, axis=-1)
    assert pieces == TensorList(Tensor([7, length], dtype) for length in expected)


def test_the_last_part_must_not_be_negative():
    facts = Facts()
    ops.split(facts, Tensor(["n"]), 4)
    refused = [
        n
        for n in range(20)
        if not all(ss.evaluate(needed.condition, {"n": n}) for needed in facts.requirements)
    ]
    assert refused == [1, 2, 5]
    with pytest.raises(ShapeError, match="5 does not split into 4"):
        ops.split(Facts(), Tensor([5]), 4)


@pytest.mark.parametrize("piece", range(3))
def test_indices_are_clamped_as_in_numpy(agrees_with_numpy, piece):
    agrees_with_numpy(
        lambda facts, x, cuts: ops.split(facts, x, cuts).items[piece],
        lambda x, cuts: np.split(x, cuts)[piece],
        Tensor(["n"], "float32"),
        Tensor([2], "int64", ["a", "b"]),
    )


def test_sizes_with_one_left_open():
    x = Tensor(["n + 5"], "int8")
    assert lengths(ops.split_by_sizes(Facts(), x, [2, -1, 3])) == [2, ss.dim("n"), 3]
    for sizes in ([-1, -1], [2, 2], [-2, -1]):
        with pytest.raises(ShapeError):
            ops.split_by_sizes(Facts(), x, sizes)


def test_a_size_that_may_be_minus_one_is_what_is_left():
    assert lengths(ops.split_by_sizes(Facts(), Tensor([9]), ["k - 1", 4])) == [5, 4]


def test_data_is_split_too():
    pieces = ops.split(Facts(), Tensor([2, 2], "int64", ["a", "b", "c", "d"]), 2, axis=1)
    assert pieces.items[1] == Tensor([2, 1], "int64", ["b", "d"])


def test_unknown_rank_and_size():
    assert ops.split(Facts(), Tensor(None, "bool"), 2) == TensorList([Tensor(None, "bool")] * 2)
    assert lengths(ops.split(Facts(), Tensor([None, 3]), [2])) == [UNKNOWN, UNKNOWN]


def test_a_symbolic_number_of_pieces_is_an_array_that_joins_back():
    x, facts = Tensor(["n", 3], "float32"), Facts()
    for pieces in (ops.split_into_chunks(facts, x, 4), ops.split(facts, x, "k")):
        assert pieces.shape_hint == (UNKNOWN, 3)
        assert ops.array_concat(facts, pieces) == x
    assert ops.split_into_chunks(facts, Tensor(["4*n"]), 4) == ss.RankedTensorArray([4], None, "n")
    assert lengths(ops.split_into_chunks(facts, Tensor([9]), 4)) == [4, 4, 1]


@pytest.mark.parametrize(("sections", "axis"), [(0, 0), (2, 1), (2, -2)])
def test_bad_arguments(sections, axis):
    with pytest.raises(ShapeError):
        ops.split(Facts(), Tensor([4]), sections, axis)
