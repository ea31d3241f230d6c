"""`join` and `meet` for each pair of kinds."""

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Null, RankedTensorArray as Array, Tensor, TensorList


def listing(*shapes):
    return TensorList(Tensor(shape, "bool") for shape in shapes)


def required(facts):
    return [statement.condition for statement in facts.requirements]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (Tensor(["n", 2], "bool"), Tensor(["n", 3], "int8"), Tensor(["n", "?"])),
        (Tensor([2]), Tensor([2, 2]), Tensor(None)),
        (Tensor([2], "int8", [1, 2]), Tensor([2], "int8", [1, 3]), Tensor([2], "int8", [1, "?"])),
        (Null(), Tensor([2]), Tensor([2], optional=True)),
        (listing([2], [3]), listing([2], [4]), listing([2], ["?"])),
        (listing([2]), listing([2], [2]), Array([2], "bool")),
        (listing(), listing([2]), Array([2], "bool")),
        (listing([2]), listing([2], [2, 2]), Array(None, "bool")),
        (listing(["n"]), listing([1], ["n - 1"]), Array(["?"], "bool", totals=["n"])),
        (listing([2], [2]), Array([2], "bool", 2), Array([2], "bool", 2)),
        (Array(None, size=2, blank=True), Array([3], size=2), Array([3], size=2)),
        (Tensor([2]), listing([2]), UNKNOWN),
        (Null(), UNKNOWN, UNKNOWN),
    ],
    ids=str,
)
def test_join(a, b, expected):
    assert ss.join(a, b) == ss.join(b, a) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (Tensor(["n", "?"]), Tensor(["?", 3], "bool"), Tensor(["n", 3], "bool")),
        (Tensor(["n", "n + 1"]), Tensor([3, "?"]), Tensor([3, 4])),
        (Tensor(["n"], "int8"), Tensor([2], "int8", [1, 2]), Tensor([2], "int8", [1, 2])),
        (Tensor([2], optional=True), Tensor(None), Tensor([2])),
        (Tensor([2], optional=True), Tensor([3], optional=True), Null()),
        (listing(["?"], [2]), Array([2], size="k"), listing([2], [2])),
        (listing([2], ["n"]), Array(["?"], totals=[5]), listing([2], [3])),
        (Array([2, "?"], size="k"), Array(["?", 3]), Array([2, 3], size="k")),
        (Array([2]), Array([3]), Array(None, blank=True)),
        (Array([2], "bool"), Array([2], "int8"), listing()),
        (UNKNOWN, Null(), Null()),
    ],
    ids=str,
)
def test_meet(a, b, expected):
    assert ss.meet(a, b) == ss.meet(b, a) == expected


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (Tensor(["n"]), Tensor(["n + 1"]), "must be equal"),
        (Tensor([2]), Tensor([2, 2]), "ranks 1 and 2"),
        (Tensor([], "bool"), Tensor([], "int8"), "dtypes bool and int8"),
        (Tensor([], "float32", [0.5]), Tensor([], "float32", [2]), "elements 1/2 and 2"),
        (listing([2]), listing(), "lengths 1 and 0"),
        (listing([2], [3]), Array(["?"], totals=[6]), "5 and 6"),
        (Array([2], "bool", 1), Array([2], "int8"), "dtypes bool and int8"),
        (Null(), Tensor([]), "no value is both"),
    ],
    ids=str,
)
def test_a_meet_that_nothing_satisfies(a, b, cause):
    with pytest.raises(ss.ShapeError, match=cause):
        ss.meet(a, b)


def test_meet_requires_dims_and_truths_to_agree():
    facts = ss.Facts()
    ss.meet(Tensor(["n"]), Tensor([3]), facts)
    ss.meet(Tensor([], "bool", ["m > 4"]), Tensor([], "bool", [True]), facts)
    assert required(facts) == [ss.eq("n", 3), ss.gt("m", 4)]


def test_meet_requires_nothing_of_what_may_not_be_there():
    facts = ss.Facts()
    ss.meet(Array(["n"]), Array([3]), facts)
    ss.meet(Tensor(["n"], optional=True), Tensor([3], optional=True), facts)
    assert required(facts) == []


def test_dims_are_the_same_where_the_facts_prove_it():
    a, b = Tensor(["n"]), Tensor([3])
    facts = ss.Facts(["n % 2 == 1", "2 <= n <= 4"])
    assert ss.join(a, b, facts) == b
    assert ss.refines(a, b, facts)
    assert ss.refines(b, a, facts)
    assert not ss.refines(b, a)


def test_notes_on_a_tensor_meet_alike_in_either_order():
    a, b = (Tensor(None, "int8", extremes=[0, s], shape_name=s) for s in ss.symbols("n m"))
    assert ss.meet(a, b) == ss.meet(b, a)
    assert ss.meet(a, b) in (a, b)


@pytest.mark.parametrize("operation", [ss.join, ss.meet, ss.refines, ss.broadcast])
@pytest.mark.parametrize("value", [Null(), UNKNOWN, Tensor([2])], ids=str)
def test_only_values_are_taken(operation, value):
    with pytest.raises(TypeError, match="takes values such as Tensor"):
        operation(value, (2, 3))
