"""Every answer of `Facts` and `prove`, against enumeration and against z3."""

from hypothesis import assume, given, strategies as st

import shapesym as ss
from shapesym import strategies
from tests.support.python_oracle import SYMBOLS, around, meeting, python_value, value, values_of
from tests.support.z3_oracle import z3_entails

known = strategies.satisfiable_facts(symbols=SYMBOLS, max_size=16)
linear_known = strategies.satisfiable_facts(symbols=SYMBOLS, max_size=16, linear=True)
dim_texts = strategies.dim_texts(symbols=SYMBOLS, max_depth=2)
claims = strategies.condition_texts(symbols=SYMBOLS, max_depth=1)
linear_claims = strategies.conditions(
    symbols=SYMBOLS, max_depth=1, linear=True, operators="+ - * // % min max if"
)


def points_of(drawn):
    return meeting(drawn.conditions, around(drawn.bindings))


@given(known, claims)
def test_decisions_agree_with_enumeration(drawn, claim):
    facts = drawn.facts()
    verdict, seen = facts.decide(claim), {truth for _, truth in values_of(claim, points_of(drawn))}
    assert verdict is None or seen <= {verdict}
    assert facts.proves(claim) == (verdict is True)
    if ss.prove(claim, drawn.conditions):
        assert False not in seen


@given(linear_known, linear_claims)
def test_linear_decisions_are_those_of_z3(drawn, claim):
    verdict = drawn.facts().decide(claim)
    for truth, stated in ((True, claim), (False, ~claim)):
        expected = z3_entails(drawn.conditions, stated)
        if expected is not None:
            assert (verdict is truth) == expected
            assert ss.prove(stated, drawn.conditions) == expected


@given(known, claims.map(ss.condition))
def test_z3_refutes_no_decision(drawn, claim):
    verdict = drawn.facts().decide(claim)
    if verdict is not None:
        assert z3_entails(drawn.conditions, claim if verdict else ~claim, 20_000) is not False


@given(known, claims)
def test_a_counterexample_is_one(drawn, claim):
    found = ss.counterexample(claim, drawn.conditions)
    if found is not None:
        sizes = dict.fromkeys(SYMBOLS, 0) | found
        assert min(sizes["n"], sizes["m"]) >= 0
        assert meeting(drawn.conditions, [sizes])
        assert python_value(claim, sizes) is not True
        assert value(ss.condition(claim), sizes) is False


@given(known)
def test_what_is_assumed_is_never_refuted(drawn):
    facts = drawn.facts()
    assert all(facts.decide(condition) is not False for condition in drawn.conditions)


@given(known, dim_texts | claims)
def test_simplifying_keeps_the_value_and_is_idempotent(drawn, text):
    expected_values = values_of(text, points_of(drawn))
    assume(expected_values)
    simplified = drawn.facts().simplify(text)
    for sizes, expected in expected_values:
        assert value(simplified, sizes) == expected
    assert drawn.facts().simplify(simplified) == simplified


@given(known, dim_texts)
def test_bounds_contain_the_value(drawn, text):
    expected_values = values_of(text, points_of(drawn))
    assume(expected_values)
    low, high = drawn.facts().bounds(text)
    for _, expected in expected_values:
        assert low is None or low <= expected
        assert high is None or expected <= high


@given(known, st.integers(-2, 8).map(str) | dim_texts, dim_texts)
def test_divisibility_agrees_with_enumeration(drawn, divisor, text):
    multiple = f"({text}) == 0 if ({divisor}) == 0 else ({text}) % ({divisor}) == 0"
    seen = {truth for _, truth in values_of(multiple, points_of(drawn))}
    verdict = drawn.facts().divides(divisor, text)
    assert verdict is None or seen <= {verdict}
