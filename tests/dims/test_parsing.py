"""What `dim` and `condition` take, and what they say of the rest."""

import re

import numpy as np
import pytest

import shapesym as ss


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "invalid syntax"),
        ("n +", "invalid syntax"),
        ("`n", "invalid syntax"),
        ("n\0", "null bytes"),
        ("n / 2", "write // for /"),
        ("1.5", "`1.5` is not an integer"),
        ("1 << n", "a shift count must be a constant"),
        ("x.shape", "`x.shape` is not an integer"),
        ("t[n]", "`t[n]` is not an integer"),
        ("n ** m", "an exponent must be a constant"),
        ("n ** -1", "at least 0, not -1"),
        ("sqrt(n)", "the functions are"),
        ("min(n)", "two or more dims"),
        ("n >= 1", "`n >= 1` is a condition"),
        ("n & m", "a mask must be a constant"),
        ("n if m else 1", "a size stands where a condition belongs"),
        ("``", "a name cannot be empty"),
        ("n // (m - m)", "n is divided by zero"),
        ("broadcast(2, 3)", "2 and 3 do not broadcast"),
    ],
)
def test_an_error_names_the_cause(text, cause):
    with pytest.raises(ss.InputError, match=re.escape(cause)):
        ss.dim(text)


def test_text_is_never_run(tmp_path):
    with pytest.raises(ss.InputError):
        ss.dim(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


def test_a_constant_is_a_plain_int():
    for source in (6, "2 * 3", "n + 6 - n", np.int32(6)):
        assert type(ss.dim(source)) is int
        assert ss.dim(source) == 6


@pytest.mark.parametrize("source", [True, 2.0, None, [1]])
def test_other_types_are_no_dims(source):
    with pytest.raises(TypeError, match="expected a dim"):
        ss.dim(source)


def test_structural_equality_is_no_condition():
    n, m = ss.symbols("n, m")
    with pytest.raises(TypeError, match=r"write eq\(a, b\)"):
        ss.condition(n == m)
    with pytest.raises(ss.InputError, match="is a dim"):
        ss.condition("n + 1")


@pytest.mark.parametrize("item", [ss.dim("n"), ss.condition("n > 1"), ss.UNKNOWN])
def test_nothing_symbolic_has_a_truth_value(item):
    with pytest.raises(TypeError, match="no truth value"):
        bool(item)


def test_comparisons_chain():
    assert ss.condition("1 <= n < 512") is ss.all_of(ss.le(1, "n"), ss.lt("n", 512))


def test_a_name_in_backticks_is_never_taken_for_another():
    built = ss.dim("_q0 + `a b` + `?`")
    assert {symbol.name for symbol in built.symbols} == {"_q0", "a b", "?"}


def test_an_unknown_absorbs_all_but_what_decides_a_condition():
    n = ss.symbol("n")
    for absorbed in (ss.dim("n + ?"), n * ss.UNKNOWN, ss.minimum(n, "?"), ss.eq("?", "?")):
        assert absorbed is ss.UNKNOWN
    assert ss.any_of("n >= 0", ss.UNKNOWN) is ss.condition("True")


def test_evaluating_needs_every_symbol_and_a_value():
    assert ss.evaluate("(n - 7) // 2", {ss.symbol("n"): 0}) == -4
    assert ss.evaluate("n // m if m >= 1 else 9", {"n": 1, "m": 0}) == 9
    with pytest.raises(ss.InputError, match="no value is given for m"):
        ss.evaluate("n + m", {"n": 1})
    with pytest.raises(ArithmeticError):
        ss.evaluate("broadcast(n, m)", {"n": 2, "m": 3})
