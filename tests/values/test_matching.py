import re

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Facts, Null, RankedTensorArray, Tensor, TensorList, dim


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
        (Null(), Tensor(None), "null is no"),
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
