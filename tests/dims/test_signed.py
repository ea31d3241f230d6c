"""Symbols of either sign under plain names."""

import pickle

import pytest
import sympy

import shapesym as ss

x = ss.symbol("x", signed=True)


@pytest.mark.parametrize("name", ["offset", "signed", "an offset", "if", "größe"])
def test_the_text_form_and_a_pickle_read_back(name):
    formula = ss.maximum(ss.symbol(name, signed=True), 0) + ss.symbol("n")
    assert ss.dim(str(formula)) is formula is pickle.loads(pickle.dumps(formula))
    assert ss.evaluate(formula, {name: -3, "n": 2}) == 2


def test_a_size_may_still_be_named_signed():
    assert ss.dim("signed + 1") == ss.symbol("signed") + 1


def test_one_mention_holds_for_a_whole_question():
    assert ss.dim("x + signed(x)") == 2 * x
    assert not ss.prove("x >= 0", assume="signed(x) <= 3")
    assert ss.counterexample("x >= 0", assume=ss.le(x, 3)) == {"x": -1}
    assert ss.simplify("max(signed(x), -2)", assume="x >= -2") is x
    assert ss.Facts(["x >= -2", "signed(x) <= 3"]).bounds("x") == (-2, 3)


def test_facts_read_every_string_with_their_signed_names():
    facts = ss.Facts("-5 <= x", signed="x")
    assert facts.decide("x >= 0") is None
    assert not facts.equal("abs(x)", "x")
    with facts.scope("x < 0"):
        assert facts.simplify("abs(x)") == -x
        assert facts.bounds("x") == (-5, -1)


def test_one_name_cannot_be_both():
    with pytest.raises(ss.InputError, match="both for a size and for a signed symbol"):
        ss.prove(ss.ge(x, ss.symbol("x")))


@pytest.mark.parametrize("bound", ["-5 <= x", "x > -6", "-5 <= x <= 5"])
def test_a_negative_bound_on_a_size_warns(bound):
    with pytest.warns(ss.SignWarning, match=r"lower bound -5.*signed=\['x'\]"):
        assert ss.prove("x >= 0", assume=bound)
    with pytest.warns(ss.SignWarning):
        ss.Facts(bound)


def test_sympy_symbols_are_signed_only_on_request():
    integer = sympy.Symbol("x", integer=True)
    with pytest.warns(ss.SignWarning, match="either sign"):
        assert ss.from_sympy(abs(integer)) is ss.symbol("x")
    assert ss.from_sympy(abs(integer), signed=[integer]) == ss.maximum(x, -x)
    formula = ss.maximum(x % 3, x // 2)
    assert ss.from_sympy(ss.to_sympy(formula), signed="x") is formula
