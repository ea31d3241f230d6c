import pytest
import sympy

from shapesym.dims import UNKNOWN, condition, ge
from shapesym.errors import InputError
from shapesym.facts.claims import clashing, counterexample, prove
from tests.support.claim_templates import TEMPLATES, enumerate_witness, make_claims, refutes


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
    assert not prove(UNKNOWN)
    assert counterexample("? == ?") is None


@pytest.mark.parametrize("ask", [prove, counterexample])
def test_bad_input(ask):
    with pytest.raises(TypeError, match="bool"):
        ask(True)
    with pytest.raises(TypeError, match="bool"):
        ask("n >= 1", assume=[False])
    with pytest.raises(InputError, match="is a dim"):
        ask("n + 1")
    with pytest.raises(InputError, match=r"^the assumption `n < 0` is never true$"):
        ask("n >= 1", assume=["m >= 1", "n < 0"])
    with pytest.raises(InputError) as error:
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
