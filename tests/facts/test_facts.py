import re

import numpy as np
import pytest
import sympy

import shapesym as ss
from shapesym import UNKNOWN, Facts, InputError, ShapeError, dim, dims, errors
from shapesym.dims import condition, ge
from shapesym.facts.facts import counterexample, prove
from shapesym.facts.requirements import clashing
from tests.support.claim_templates import TEMPLATES, enumerate_witness, make_claims, refutes

a, b, h, n, s = ss.symbols("a b h n s")


def conditions(statements):
    return [str(statement.condition) for statement in statements]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [("h % 2 == 0", True), ("h == 6", False), ("h == 8", None), ("1 <= h <= 512", None)],
)
def test_decides_three_ways(claim, verdict):
    assert Facts(["h % 4 == 0"]).decide(claim) is verdict


def test_an_unknown_is_never_equal_to_anything():
    assert not Facts().equal(UNKNOWN, UNKNOWN)
    assert Facts().decide(ss.eq(UNKNOWN, n)) is None


def test_a_bool_is_no_condition():
    with pytest.raises(TypeError, match="not the bool"):
        Facts().require(a == b)


def test_bounds_follow_chains_of_facts():
    facts = Facts(["3*a <= b", "2*b <= n", "n <= 448", "a >= 5"])
    reachable = [x for x in range(5, 449) if 2 * 3 * x <= 448]
    assert facts.bounds(a) == (min(reachable), max(reachable))
    assert facts.bounds(h) == (0, None)


def test_divisibility():
    facts = Facts(["h % 4 == 0", "h % 6 == 0"])
    assert [facts.divides(12, h), facts.divides(8, h), facts.divides(2, h + 1)] == [
        True,
        None,
        False,
    ]


def test_contradictory_assumptions_are_named():
    with pytest.raises(InputError, match=r"n < 3.*n >= 5") as caught:
        Facts(["h >= 1", "n >= 5", "n < 3"])
    assert "h >= 1" not in str(caught.value)


def test_a_failed_requirement_names_what_it_clashes_with():
    facts = Facts()
    facts.origin = "Conv first"
    facts.require("n >= 5")
    with pytest.raises(ShapeError, match=r"n and 3 must be equal, given n >= 5 \(Conv first\)"):
        facts.require_equal(n, 3)


def test_equal_symbols_become_one_and_the_users_name_stays():
    facts = Facts()
    fresh = facts.fresh()
    facts.require_equal(fresh, n)
    assert facts.simplify(fresh + n) == 2 * n


def test_a_sum_is_not_turned_into_a_difference():
    facts = Facts()
    facts.require("total == past + seq")
    assert [facts.simplify("total"), facts.simplify("past")] == [dim("past + seq"), dim("past")]


def test_an_input_is_never_written_in_terms_of_a_fresh_symbol():
    facts = Facts()
    half = facts.fresh()
    facts.require_equal(2 * half, n)
    assert facts.simplify(half) == n // 2
    assert facts.decide("n % 2 == 0")


def test_broadcast_with_a_clamped_copy():
    facts = Facts()
    assert facts.broadcast(s, ss.minimum(s, 512)) == s
    assert conditions(facts.requirements) == ["s <= 512"]


def test_broadcast_stays_open_while_either_side_may_be_one():
    facts = Facts()
    both = facts.broadcast(a, b)
    assert both == dim("broadcast(a, b)")
    facts.require("a >= 2")
    assert facts.simplify(both) == a


def test_no_requirement_follows_from_the_others():
    facts = Facts()
    for level in (8, 4, 2, 1):
        facts.require(ss.eq(h // level, h // 16 * (16 // level)))
    facts.require("h // 2 >= 1")
    facts.require("h // 16 >= 1")
    modulus, bound = facts.requirements
    assert str(modulus.condition) == "h % 16 == 0"
    assert [x for x in range(0, 49, 16) if ss.evaluate(bound.condition, {h: x})] == [16, 32, 48]


def test_a_guard_is_kept_although_a_later_requirement_needs_it_to_have_a_value():
    facts = Facts()
    facts.require("b >= 1")
    facts.require("a % b == 0")
    assert conditions(facts.requirements) == ["b >= 1", "a % b == 0"]


def test_nothing_leaks_out_of_a_scope():
    facts = Facts()
    with facts.scope("n > 3"):
        facts.require_equal(a, b)
        assert facts.decide("a == b and n >= 4")
    assert (facts.decide("a == b"), facts.decide("n >= 4"), facts.requirements) == (None, None, ())


def test_only_input_sizes_are_assumed_about():
    facts = Facts()
    assert not facts.try_assume(ss.ge(facts.fresh(), 1))
    assert facts.try_assume(ss.ge(n, 1))
    assert conditions(facts.assumptions) == ["n >= 1"]


def test_an_equality_does_not_hide_the_facts_beside_it():
    assert Facts(["m == 0 and m != k - j"]).decide("k != j")
    assert Facts(["m + (t[0] + 1) // 2 == 0", "m == 2*(n // 2)"]).decide("n >= t[0]")


def test_a_claim_past_the_limits_is_unknown():
    assert Facts().decide("*".join(f"(a{i} + b{i})" for i in range(30)) + " >= 1") is None


@pytest.mark.parametrize("given", [str, sympy.Symbol])
def test_dims_may_be_given_in_any_form(given):
    facts = Facts()
    assert facts.require_equal(given("n"), given("n")) is n
    assert facts.broadcast(given("a"), given("b")) is dim("broadcast(a, b)")
    assert facts.broadcast(given("a"), np.int64(1)) is a
    assert type(facts.require_equal(np.int64(3), 3)) is int
    size = facts.fresh(np.int64(1), given("n"))
    assert facts.fresh_symbols[size][2:4] == (1, n)


def test_braces_in_a_reason_stay_text():
    with pytest.raises(ShapeError, match=re.escape("`{x}` is 3, not one of {1, 2}")):
        Facts().require(ss.le(3, 2), "{} is {}, not one of {1, 2}", ss.symbol("{x}"), 3)


def test_a_fresh_symbol_is_none_that_the_facts_know():
    facts = Facts(["_u0 >= 5"])
    assert facts.decide(ss.ge(facts.fresh(), 5)) is None


@pytest.mark.parametrize(
    ("tie", "runs"),
    [
        (lambda part: ss.eq(part, 5), lambda size: size >= 5),
        (lambda part: ss.eq(2 * part, n), lambda size: size % 2 == 0),
        (lambda part: ss.eq(part + 3, n), lambda size: size >= 3),
    ],
)
def test_what_a_fresh_size_demands_of_the_inputs_is_listed(tie, runs):
    facts = Facts()
    facts.require(tie(facts.fresh(0, n)))
    checks = [r.condition for r in facts.requirements if r.condition.symbols == {n}]
    for size in range(9):
        assert all(ss.evaluate(check, {n: size}) for check in checks) == runs(size)


@pytest.mark.parametrize("gap", [0, 1])
def test_a_long_chain_of_equalities(gap):
    facts, sizes = Facts(), [ss.symbol(f"s{i:04}") for i in range(1200)]
    for index in reversed(range(1, len(sizes))):
        facts.require_equal(sizes[index], sizes[index - 1] + gap)
    assert facts.simplify(sizes[-1]) == sizes[0] + gap * 1199


def test_an_option_that_a_later_bound_rules_out_is_not_listed():
    facts = Facts()
    facts.require("s <= 64 or b == 0")
    facts.require("b >= 1")
    assert conditions(facts.requirements) == ["s <= 64", "b >= 1"]


def test_a_division_is_listed_after_what_stands_in_for_its_guard():
    facts = Facts()
    for needed in ("b >= 1", "a % b == 0", "b >= 2"):
        facts.require(needed)
    assert conditions(facts.requirements) == ["b >= 2", "a % b == 0"]


@pytest.fixture(scope="module")
def cases():
    return list(make_claims(0, TEMPLATES))


def test_proves_every_true_claim(cases):
    true = [(case["claim"], case["assume"]) for case in cases if case["holds"]]
    assert [claim for claim in true if enumerate_witness(*claim, points=100)] == []
    assert [claim for claim in true if not prove(*claim)] == []


def test_refutes_the_false_claims(cases):
    false = [(case["claim"], case["assume"]) for case in cases if not case["holds"]]
    assert len(false) > 200
    assert [claim for claim in false if prove(*claim)] == []
    for claim, assume in false[::3]:
        # A symbol that the normal form cancels is left out, and can be any divisor.
        sizes = dict.fromkeys("abcdefghijklmnopqrstwxy", 1) | counterexample(claim, assume)
        assert refutes(sizes, claim, assume), claim


@pytest.mark.parametrize(
    ("claim", "assume", "sizes"),
    [
        ("n // 2 * 2 == n", [], {"n": 1}),
        ("n % 7 < 6", ["n >= 100"], {"n": 104}),
        ("min(n, 576) == n", ["m >= 3"], {"m": 3, "n": 577}),
        ("d // h * h == d", ["d >= h"], {"d": 3, "h": 2}),
        ("n * n != 1369", [], {"n": 37}),
        ("1 > 2", [], {}),
        ("n // 2 <= n", [], None),
    ],
)
def test_the_counterexample_is_the_smallest(claim, assume, sizes):
    assert counterexample(claim, assume) == sizes


def test_takes_text_conditions_and_sympy():
    n = sympy.Symbol("n")
    assert prove("n >= 1", "n >= 2")
    assert prove(ge("n", 1), ge("n", 2))
    assert prove(sympy.Eq(2 * sympy.floor(n / 2), n), sympy.Eq(n % 4, 0))
    assert prove("a < c", (text for text in ["a < b", "b < c"]))


def test_an_unknown_is_never_proved_or_refuted():
    assert not prove(dims.UNKNOWN)
    assert counterexample("? == ?") is None


@pytest.mark.parametrize("ask", [prove, counterexample])
def test_bad_input(ask):
    with pytest.raises(TypeError, match="bool"):
        ask(True)
    with pytest.raises(TypeError, match="bool"):
        ask("n >= 1", assume=[False])
    with pytest.raises(errors.InputError, match="is a dim"):
        ask("n + 1")
    with pytest.raises(errors.InputError, match=r"^the assumption `n < 0` is never true$"):
        ask("n >= 1", assume=["m >= 1", "n < 0"])
    with pytest.raises(errors.InputError) as error:
        ask("k >= 0", assume=["n%4 == 0", "m > n", "n < 8", "n <= 100", "0 < n != 4"])
    assert str(error.value) == (
        "the assumptions `n%4 == 0`, `n < 8` and `0 < n != 4` contradict each other"
    )


def test_clashing_leaves_out_what_is_not_needed():
    a, b, c, d = map(condition, ["a < b", "n >= 1", "b < c", "c < a"])
    assert clashing([a, b, c, d]) == [a, c, d]
    assert clashing([a, b, c]) == []


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        (" * ".join(f"(a{i} + b{i})" for i in range(30)) + " >= 1", []),
        ("a**3 + b**3 != c**3", ["a >= 1", "b >= 1"]),
        ("x20 != 7", ["x0 >= 2", *[f"x{i + 1} == x{i} * x{i} + 1" for i in range(20)]]),
        ("x0 + 300 <= x300", [f"x{i} < x{i + 1}" for i in range(300)]),
        (f"a % {2**4000 + 1} != a % {2**3000 - 1} + 5", []),
    ],
    ids=["terms", "fermat", "degree", "symbols", "digits"],
)
def test_past_the_limits_the_answer_is_unknown(claim, assume):
    assert not prove(claim, assume)
    assert counterexample(claim, assume) is None


def test_only_zero_is_a_multiple_of_zero():
    assert ss.Facts("a <= 1").divides("a", 5) is None
    assert ss.Facts("a == 1").divides("a", 5) is True
    assert ss.Facts().divides("a", "a*b") is True
    assert ss.Facts("a != 1 and a != 5").divides("a", 5) is False


def test_a_counterexample_respects_divisors_that_cancel():
    assert ss.counterexample("b*s // b == (s if b >= 1 else 0)") is None
    assert ss.prove("b*s // b == (s if b >= 1 else 0)")
    assert ss.counterexample("b*s // b == 0") == {"b": 1, "s": 1}
    assert ss.counterexample("(b*s // b if b > 0 else 1) == s") == {"b": 0, "s": 0}
    assert ss.counterexample("s >= 1", assume="b*s % b == 0") == {"b": 1, "s": 0}
    assert not ss.prove("b*s // b >= 0 and b >= 1")  # false at 0, where the second part decides


def test_redundant_assumptions_lose_no_proof():
    claim = "i*m % (m*n - 1) == i % n * m + i // n"
    assert ss.prove(claim, ["i < m*n - 1", "m >= 1", "n >= 1"])


def test_a_warning_is_listed_once_with_its_nodes():
    facts = Facts()
    for node in ("first", "second", "third"):
        facts.origin = node
        facts.warn("this is odd")
    assert facts.warnings == ["first and 2 more: this is odd"]
