"""Formulas print as a person would write them."""

import pytest

import shapesym as ss
from shapesym.dims.parsing import formula
from shapesym.dims.printing import operator_count, to_text


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("(1 + h)//2", "(h + 1) // 2"),
        ("seq + past", "past + seq"),
        ("-2 + n", "n - 2"),
        ("-n + 2", "2 - n"),
        ("0 - n", "-n"),
        ("n * 2 * m", "2*m*n"),
        ("n * n", "n**2"),
        ("m // (n*n*n) - n*n*m", "m // n**3 - m*n**2"),
        ("(n + 1)*(n + 1) + m", "(n + 1)**2 + m"),
        ("(a - b)**3", "(a - b)**3"),
        ("(a + 3)*(b + 2) + 5", "(a + 3)*(b + 2) + 5"),
        ("(b*h + i)*(w + 1) + j", "(b*h + i)*(w + 1) + j"),
        ("4*a + 4*b + c", "4*(a + b) + c"),
        ("c*(4*a + 6*b)", "c*(4*a + 6*b)"),
        ("3*((n + 5) // 2) + m", "3*((n + 5) // 2) + m"),
        ("(n + 5) // 2 + m", "m + (n + 5) // 2"),
        ("(m - n // 2) // 3", "(m - n // 2) // 3"),
        ("c + (b - a) // 2", "c + (b - a) // 2"),
        ("n // -2", "n // -2"),
        ("m + t[0] // -2", "m + t[0] // -2"),
        ("n // -2 * m", "m*(n // -2)"),
        ("max(abs(t[0]), n)", "max(n, abs(t[0]))"),
        ("(n + m)*(n - a)", "(n - a)*(m + n)"),
        ("(a + 2)*b*c // 2", "b*c*(a + 2) // 2"),
        ("n % -3", "n % -3"),
        ("max(a - b, b - a)", "abs(a - b)"),
        ("(a - b)*c > d", "c*(a - b) > d"),
        ("i >= lo and i < hi", "lo <= i < hi"),
        ("m // n >= n or n % 2 == 0", "n % 2 == 0 or m // n >= n"),
        (
            "k // (m // n) > 1 and m // n > 0 and n > 0",
            "n >= 1 and m // n >= 1 and k // (m // n) >= 2",
        ),
        ("(h - 3) // 2 + 1", "(h - 1) // 2"),
        ("-(-n // 2)", "(n + 1) // 2"),
        ("0 - n // 2", "-(n // 2)"),
        ("n // 2 // 3", "n // 6"),
        ("n // 2 * 2", "2*(n // 2)"),
        ("n // (m * 2)", "n // (2*m)"),
        ("a*b + 2*a + b + 2", "(a + 1)*(b + 2)"),
        ("max(0, n - 1)", "max(n - 1, 0)"),
        ("a if a >= b else b", "max(a, b)"),
        ("broadcast(b, 1, a)", "broadcast(a, b)"),
        ("1 + (n if k == 2 else 1)", "(n if k == 2 else 1) + 1"),
        ("ends[0] - 1", "ends[0] - 1"),
        ("512 >= n", "n <= 512"),
        ("2*n >= 3", "n >= 2"),
        ("not n < m", "n >= m"),
        ("n != 0", "n >= 1"),
        ("0 == n % 4", "n % 4 == 0"),
        ("a + b == c", "c == a + b"),
        ("(n == 1 or m == 1) and k >= 2", "k >= 2 and (m == 1 or n == 1)"),
        ("n >= 0", "True"),
        ("2*n == 1", "False"),
        ("? + 1", "?"),
    ],
)
def test_printed_form(source, printed):
    assert str(formula(source)) == printed


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("batch_size", "batch_size"),
        ("batch size", "`batch size`"),
        ("n + 1", "`n + 1`"),
        ("lambda", "`lambda`"),
        ("höhe", "`höhe`"),
        ("a`b", r"`a\u{60}b`"),
        ("\x1b[2J\n", r"`\u{1b}[2J\u{a}`"),
    ],
)
def test_odd_names_stand_in_backticks(name, printed):
    assert str(ss.symbol(name)) == printed
    assert ss.dim(printed) is ss.symbol(name)


def test_a_subexpression_may_be_given_a_name():
    assert to_text(ss.dim("3 * (h // 2) + w"), {ss.dim("h // 2"): "half"}) == "w + 3*half"


@pytest.mark.parametrize(
    ("text", "operators"),
    [("(a + b + 1)*(b + c + 1)*(c + d + 1) + 1", 9), ("(a + b)*(c + d)*(a + e) + c*f", 7)],
)
def test_a_long_product_is_found_again(text, operators):
    assert operator_count(ss.dim(text)) == operators
    assert ss.dim(str(ss.dim(text))) is ss.dim(text)


def test_a_sum_that_recurs_as_a_factor_of_its_own_dividend_is_printed():
    found = ss.simplify("(n*m - m) // m % n*(m // t[0] % n)")
    assert ss.dim(str(found)) is found
    assert eval(str(found), {"n": 4, "m": 15, "t": [2]}) == 9


def test_operators_are_counted_as_printed():
    counts = [operator_count(ss.dim(text)) for text in ("n", "(n + 1) // 2", "min(a, b, -c[0])")]
    assert counts == [0, 2, 3]
