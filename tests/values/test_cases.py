import pickle
from dataclasses import replace

import pytest

import shapesym as ss
from shapesym import Tensor
from shapesym.dims import TRUE

TEXT = "float32[n - 1] if m == 1 else float32[2, 3] if `a if b` >= 2 else float32[]"
SHAPE = "int64[1] = [n] if flag[0] else int64[2] = [n if m == 1 else 3, 4]"


@pytest.mark.parametrize("text", [TEXT, SHAPE])
def test_cases_survive_every_stored_form(text):
    guarded = ss.value(text)
    assert str(guarded) == text
    assert eval(repr(guarded), vars(ss)) == guarded
    assert pickle.loads(pickle.dumps(guarded)) == guarded


def test_the_other_fields_are_true_in_every_case():
    assert ss.value(TEXT).shape is None
    assert (ss.value(SHAPE).shape, ss.value(SHAPE).data) == ((ss.dim("1 if flag[0] else 2"),), None)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"m": 1}, "float32[n - 1]"),
        ({"m": 2, "n": 0}, "float32[2, 3] if `a if b` >= 2 else float32[]"),
        ({"a if b": 0}, "float32[n - 1] if m == 1 else float32[]"),
        ({"n": 0}, "float32[...]"),  # a case with a negative size may never occur
        ({"m": ss.UNKNOWN}, "float32[...]"),
    ],
)
def test_substituting_drops_the_cases_that_it_rules_out(sizes, expected):
    assert str(ss.substitute(ss.value(TEXT), sizes)) == expected


def test_cases_do_not_outlive_what_they_describe():
    guarded = ss.value(TEXT)
    assert replace(guarded, shape=(5,)) == Tensor([5], "float32")
    assert replace(guarded, dtype="int8") == Tensor(None, "int8")
    assert ss.join(guarded, ss.value("float32[2]")) == Tensor(None, "float32")
    assert str(ss.clear_data(ss.value(SHAPE))) == "int64[1] if flag[0] else int64[2]"


def test_comparisons_go_through_the_cases():
    guarded = ss.value("float32[4] if n == 1 else float32[n, 4]")
    assert ss.same_shape(guarded, guarded.like("bool")) is True
    assert ss.same_shape(guarded, Tensor(["n", 4])) is None
    assert ss.same_shape(guarded, Tensor(["n", 4]), ss.Facts(["n >= 2"])) is True
    assert ss.same_shape(Tensor([5]), guarded) is False
    assert ss.same_count(guarded, Tensor([2, "2*n"])) is True


def test_cases_refine_an_unknown_rank():
    guarded, vague = ss.value(TEXT), Tensor(None, "float32")
    assert ss.meet(guarded, vague) == ss.join(guarded, guarded) == guarded
    assert ss.refines(guarded, vague)
    assert not ss.refines(vague, guarded)


@pytest.mark.parametrize(
    "text",
    [
        "float32[2] if n == 1 else int8[2, 2]",
        "float32[2] else float32[2, 2]",
        "float32[...] if n == 1 else float32[2]",
        "float32[2] if n else float32[2, 2]",
    ],
)
def test_malformed_cases_are_refused(text):
    with pytest.raises(ss.InputError, match="cannot read the value"):
        ss.value(text)


def test_the_last_case_is_unconditional():
    cases = [(TRUE, Tensor([])), (ss.eq("n", 1), Tensor([2]))]
    with pytest.raises(ss.InputError, match="the last has the condition TRUE"):
        Tensor(None, cases=cases)
