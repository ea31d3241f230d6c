from itertools import product

import pytest

import shapesym as ss
from shapesym.dims.derived import as_integer
from shapesym.dims.parsing import formula
from shapesym.limits import QUICK
from tests.support.python_oracle import values_of
from tests.support.short_forms import SIGNED, length, read_cases
from tests.support.z3_oracle import z3_entails

WAV2VEC2 = "n"
for kernel, stride in [(10, 5), (3, 2), (3, 2), (3, 2), (3, 2), (2, 2), (2, 2)]:
    WAV2VEC2 = f"(({WAV2VEC2}) - {kernel}) // {stride} + 1"

CASES = [
    (WAV2VEC2, [], "(n - 80) // 320"),
    ("n // 2 // 2 // 2 // 2 * 16", ["n % 16 == 0"], "n"),
    ("n // 16 * 2", ["n % 16 == 0"], "n // 8"),
    ("(n + 1) // 2", ["n % 4 == 0"], "n // 2"),
    ("(n + 1) // 2 * 2", ["n % 2 == 1"], "n + 1"),
    ("n // 7 * 7 + n % 7", [], "n"),
    ("n - n // 7 * 7", [], "n % 7"),
    ("(n + (7 - n % 7) % 7) // 7", [], "(n + 6) // 7"),
    ("(n + n % 2) // 2", [], "(n + 1) // 2"),
    ("n + 1 if n % 2 == 1 else n", [], "n + n % 2"),
    ("min(n, m)", ["n <= m"], "n"),
    ("max(min(n, 7) - min(n, 2), 0)", ["n >= 7"], "5"),
    ("n % m", ["n < m"], "n"),
    ("n // m * m", ["m >= 1", "n % m == 0"], "n"),
    ("n * m // (n // 2 * (m // 2))", ["n % 2 == 0", "m % 2 == 0", "n >= 2", "m >= 2"], "4"),
    ("(n + 1)*(m + 5) // ((n + 1)*(n + 2))", [], "(m + 5) // (n + 2)"),
    ("(n // 4 + 1 + (n // 4 + 1) % 2) // 2", [], "n // 8 + 1"),
    ("n >= 1 and n <= 5", [], "1 <= n <= 5"),
    ("broadcast(n, m)", ["m >= 2"], "m"),
    ("0 if n == 0 else n", [], "n"),
    ("n == min(n, 512)", [], "n <= 512"),
    ("n == 1 or n <= 5", [], "n <= 5"),
    ("n * m == 3 * m", ["m >= 1"], "n == 3"),
    ("max(n - 4, 0) >= 2", [], "n >= 6"),
    ("n - n % 4 + 4 if n % 4 != 0 else n", [], "4*((n + 3) // 4)"),
    ("max(2*((n + 3) // 4) - (n + 1) // 2, 0)", [], "(n + 1) // 2 % 2"),
    ("max(n // 2, (n + 1) // 2 - 1) + n % 2", [], "(n + 1) // 2"),
    ("n + n % 2 >= 2", [], "n >= 1"),
    ("n + -n % 4 <= 30", [], "n <= 28"),
    ("n % 4 >= 1 or n >= 1 and n % 4 == 0", [], "n >= 1"),
    ("n + n % 2 >= 2 and n != 20", [], "n >= 1 and n != 20"),
    ("min(m, n) + max(n - m, 0)", [], "n"),
    ("min(m, n) + min(n - 2*m, 0)", [], "min(m, n) + min(n - 2*m, 0)"),
    ("n - max(n - 7, 0)", [], "min(n, 7)"),
    ("m + max(n - m, 0)", [], "max(m, n)"),
    ("max((max((n - 1) // 2, 0) - 1) // 2, 0)", [], "max((n - 3) // 4, 0)"),
    ("max(m - max((n - 3) // 2, 0), 0)", [], "max(min(m, m + (4 - n) // 2), 0)"),
]


def broadcast(a, b):
    if 1 not in (a, b) and a != b:
        raise ArithmeticError
    return b if a == 1 else a


@pytest.mark.parametrize(("source", "assume", "shortest"), CASES)
def test_shortest_form(source, assume, shortest):
    assert str(ss.simplify(source, assume)) == shortest
    compared = 0
    for n, m in product([*range(34), 400, 719, 720], range(9)):
        scope = {"n": n, "m": m, "broadcast": broadcast}
        try:
            if all(eval(condition, scope) for condition in assume):
                assert eval(source, scope) == eval(shortest, scope)
                compared += 1
        except ArithmeticError:
            continue
    assert compared


# Forms that the search is known not to reach.
MISSED = {"min(x*4 + y, z) // 4 - x"}


@pytest.mark.parametrize("case", list(read_cases()), ids=lambda case: case.formula)
def test_reaches_a_known_short_form(case):
    result = ss.simplify(case.formula, case.assume, signed=SIGNED)
    assert (length(str(result)) <= length(case.short)) == (case.formula not in MISSED), result
    assert length(str(result)) <= length(case.formula)
    premises = [ss.condition(premise, SIGNED) for premise in case.assume]
    short = formula(case.short, SIGNED)
    same = ss.eq(as_integer(result), as_integer(short))
    assert z3_entails(premises, same) is not False


def test_an_equality_does_not_lengthen_a_formula():
    assert str(ss.simplify("n + 1", ["n == a*b + c"])) == "n + 1"
    assert str(ss.Facts("n == a*b + c").simplify("n + 1")) == "a*b + c + 1"


def test_a_shorter_form_is_defined_wherever_the_formula_is():
    result = ss.simplify("(n - n // m * m) if m > 0 else 0")
    assert ss.evaluate(result, {"n": 3, "m": 0}) == 0
    assert eval(str(ss.simplify("n % 2 == 0 or m // n >= n")), {"n": 0, "m": 1})


@pytest.mark.parametrize("other", ["-4*n", "n % (n // 2)", "n + 3", "n // 2"])
@pytest.mark.parametrize("dividing", ["n // (n // 8)", "n // 4 % (n // 8)", "9 // (n // 8) * n"])
@pytest.mark.parametrize("edge", [2, 7, 8])
def test_a_divisor_of_one_branch_does_not_change_the_other(other, dividing, edge):
    text = f"{other} if n < {edge} else {dividing}"
    result = ss.simplify(text)
    for sizes, expected in values_of(text, [{"n": n, "m": 0, "t[0]": 0} for n in range(20)]):
        assert ss.evaluate(result, sizes) == expected, sizes


def test_a_difference_that_no_sample_meets_is_kept():
    assert ss.evaluate(ss.simplify("n + m if 3*n + m == 70001 else n"), {"n": 0, "m": 70001})


def test_a_quotient_by_a_signed_divisor_keeps_its_rounding():
    text = "x // y if n > 0 else -((z + y) // y)"
    result = ss.simplify(text, signed=SIGNED)
    for x, y, z, n in product((-3, 4), (-2, 3), (-3, 4), (0, 1)):
        sizes = {"x": x, "y": y, "z": z, "n": n}
        assert ss.evaluate(result, sizes) == eval(text, {}, sizes)


def test_an_analysis_does_not_search(monkeypatch):
    monkeypatch.delattr("shapesym.facts.reasoner.shorten")
    assert ss.Facts(effort=QUICK).simplify("min(n + k, m + k)") == ss.dim("min(n + k, m + k)")


def test_a_broadcast_that_is_compared_with_its_own_operand_is_split_into_cases():
    facts = ss.Facts(effort=QUICK)
    facts.require("2*c == 9*broadcast(a, c)")
    assert facts.simplify("c") == 0
