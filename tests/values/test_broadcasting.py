"""Broadcasting two values of any kinds."""

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Null, RankedTensorArray as Array, Tensor, TensorList


def listing(*shapes):
    return TensorList(map(Tensor, shapes))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (Tensor(["n", 1], "bool"), Tensor([4], "bool"), Tensor(["n", 4], "bool")),
        (Tensor(["n"], "bool"), Tensor(["m"], "int8"), Tensor(["broadcast(n, m)"])),
        (Tensor([0]), Tensor([1]), Tensor([0])),
        (Tensor(["?", "?", "?"]), Tensor([1, 3, "n"]), Tensor(["?", 3, "?"])),
        (Tensor(None), Tensor([2]), Tensor(None)),
        (Null(), listing([2]), listing([2])),
        (Null(), Null(), Null()),
        (UNKNOWN, Tensor([2]), UNKNOWN),
        (Tensor([3, 1], optional=True), Tensor([1, 2]), Tensor(["?", 2])),
        (Tensor([3], optional=True), Tensor([2]), Tensor([2])),
        (listing([1], [2, 1]), Tensor([3]), listing([3], [2, 3])),
        (listing([1], [2]), listing([3], [1]), listing([3], [2])),
        (listing([1], [2, 1]), Array([3]), listing([3], [2, 3])),
        (Array(["?", 1], size="k"), Tensor([3]), Array(["?", 3], size="k")),
        (Array([2, 1], size="k"), Array([3], size=4), Array([2, 3], size=4)),
        (Array([2], size=0), Tensor([3]), Array(None, size=0, blank=True)),
    ],
    ids=str,
)
def test_each_pair_of_kinds(a, b, expected):
    assert ss.broadcast(a, b) == ss.broadcast(b, a) == expected


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (Tensor([2]), Tensor([3]), "cannot broadcast 2 with 3"),
        (Tensor([0]), Tensor([2]), "cannot broadcast 0 with 2"),
        (Tensor(["n + 2"]), Tensor(["n + 3"]), r"cannot broadcast n \+ 2 with n \+ 3"),
        (listing([2]), listing([2], [2]), "lengths 1 and 2"),
        (listing([2]), Array([2], size=3), "lengths 1 and 3"),
        (Array([2], size=1), Tensor([3]), "cannot broadcast 2 with 3"),
    ],
    ids=str,
)
def test_what_never_fits_is_an_error(a, b, cause):
    with pytest.raises(ss.ShapeError, match=cause):
        ss.broadcast(a, b)


@pytest.mark.parametrize(
    ("value", "fits_always"),
    [
        (Tensor(["n"]), False),
        (Tensor(["n"], optional=True), True),
        (Array(["n"], size="k + 1"), False),
        (Array(["n"], size="k"), True),
    ],
    ids=str,
)
def test_only_an_operand_that_is_there_must_fit(value, fits_always):
    facts = ss.Facts()
    ss.broadcast(value, Tensor([3]), facts)
    expected = [] if fits_always else [ss.condition("n == 1 or n == 3")]
    assert [needed.condition for needed in facts.requirements] == expected
