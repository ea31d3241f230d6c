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
        ("n ** 2", "n*n"),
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


def test_operators_are_counted_as_printed():
    counts = [operator_count(ss.dim(text)) for text in ("n", "(n + 1) // 2", "min(a, b) - 1")]
    assert counts == [0, 2, 2]
