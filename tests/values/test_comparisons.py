"""Three-way questions about two shapes."""

import re

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Facts, Null, RankedTensorArray, Tensor, TensorList, dim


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


def test_new_symbols_are_bound():
    found = ss.match(Tensor(["b", "2*s + 1", "b"], "int8"), Tensor(["n", "2*k + 1", "n"], "int8"))
    assert (found.holds, found.bindings) == (True, {"n": dim("b"), "k": dim("s")})


def test_conditions_are_returned_and_not_required():
    facts = Facts()
    found = ss.match(Tensor(["a", "b", "c"]), Tensor(["n", "n", "4*k"]), facts)
    assert found.holds is None
    assert [str(condition) for condition in found.conditions] == ["a == b", "c % 4 == 0"]
    assert facts.decide("a == b") is None


def test_a_symbol_that_is_in_use_is_not_bound():
    found = ss.match(Tensor(["a"]), Tensor(["n"]), Facts(["n >= 1"]))
    assert (found.conditions, found.bindings) == ((ss.eq("a", "n"),), {})
    assert ss.match(Tensor(["a", "b"]), Tensor(["b", "a"]), new=["a", "b"]).holds


@pytest.mark.parametrize(
    ("value", "declared", "reason"),
    [
        (Tensor([2, 3]), Tensor(["n", "n"]), "2 is not 3"),
        (Tensor([2], "int8"), Tensor([2], "bool"), "dtype"),
        (Tensor([2]), Tensor([2, 2]), "rank"),
        (Tensor([0]), Tensor(["n + 1"]), "n \\+ 1"),
        (Null(), Tensor(None), "got null"),
        (TensorList([Tensor([1]), Tensor([2])]), RankedTensorArray(["n"]), "1 is not 2"),
    ],
)
def test_a_mismatch_has_its_reason(value, declared, reason):
    found = ss.match(value, declared)
    assert found.holds is False
    assert re.search(reason, found.reason)


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        (UNKNOWN, Tensor(None)),
        (Tensor(None), Tensor(["n"])),
        (Tensor([2]), Tensor([2], "bool")),
        (Tensor([UNKNOWN]), Tensor([2])),
        (Tensor([UNKNOWN, UNKNOWN]), Tensor(["n", "n"])),
        (Tensor([UNKNOWN, 3]), Tensor(["n", "n"])),
        (Tensor([2], optional=True), Tensor([2])),
        (RankedTensorArray([UNKNOWN]), RankedTensorArray(["n"])),
    ],
)
def test_what_is_unknown_is_not_taken_to_hold(value, declared):
    found = ss.match(value, declared)
    assert found.holds is None
    assert found.reason


def test_a_condition_on_two_fresh_sizes_is_not_dropped():
    facts = ss.Facts()
    rows, columns = facts.fresh(), facts.fresh()
    found = ss.match(ss.Tensor([rows, columns]), ss.Tensor(["k", "k"]), facts)
    assert (found.holds, found.conditions) == (None, (ss.eq(rows, columns),))


def test_a_declaration_is_solved_as_a_system():
    found = ss.match(Tensor([7, 3, 15]), Tensor(["a + b", "a - b", "a*c"]))
    assert (found.holds, found.bindings) == (True, {"a": 5, "b": 2, "c": 3})
