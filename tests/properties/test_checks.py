"""The checks catch faults, in small simplifiers and rules and in real libraries."""

import operator
import re

import numpy as np
import pytest
import sympy
import z3
from hypothesis import strategies as st

import shapesym as ss
from shapesym import Tensor, ops, strategies
from shapesym.strategies import Target, check_simplifier

RING = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def same(built):
    return built


def bugs(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        check_simplifier(*arguments, **options)
    return [line for line in str(caught.value).splitlines() if line.startswith("`")]


def tuples(names):
    """A target whose expressions are nested tuples."""
    table = {name: lambda *operands, name=name: (name, *operands) for name in names.split()}
    return Target(table, symbol=str)


@pytest.mark.parametrize(
    ("text", "built"),
    [
        ("n // 2 // -3", ("//", ("//", "n", 2), -3)),
        ("n - n", ("-", "n", "n")),
        ("-n", ("-", 0, "n")),
        ("min(n, 1, 2)", ("min", ("min", "n", 1), 2)),
        ("1 if 0 < n < 2 else 3", ("if", ("and", ("<", 0, "n"), ("<", "n", 2)), 1, 3)),
        ("`a b?` - t[0] // signed(i)", ("-", "a b?", ("//", "t[0]", "i"))),
    ],
)
def test_a_target_gets_the_formula_as_written(text, built):
    assert tuples("- // min if and <").build(text) == built


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: tuples("mn"), ss.InputError, "did you mean 'min'"),
        (lambda: Target({"+": 1}, symbol=str), TypeError, "needs a function"),
        (lambda: Target(["+"], symbol=str), TypeError, "must map names"),
        (lambda: tuples("+").build("1 + n % 2"), ss.InputError, "no `%` for `n % 2`"),
        (lambda: tuples("+").build("n +"), ss.InputError, "cannot read"),
        (lambda: tuples("+").build("n + ?"), ss.InputError, "has an unknown"),
        (lambda: check_simplifier(same, target=RING), TypeError, "must be a Target"),
        (lambda: check_simplifier(None), TypeError, "must be a function"),
        (lambda: check_simplifier(same, target=tuples("+")), TypeError, "has `evaluate`"),
        (
            lambda: check_simplifier(same, st.just("-n"), target=tuples("+")),
            ss.InputError,
            "no `-`",
        ),
        (lambda: check_simplifier(lambda text: "n +"), ss.InputError, "in the result for"),
    ],
)
def test_a_wrong_use_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_a_pass_counts_the_formulas():
    seen = []

    def drop_spaces(text):
        seen.append(text)
        return text.replace(" + ", "+")

    report = check_simplifier(drop_spaces, max_examples=100)
    assert report.compared == len(set(seen)) == 100 - report.skipped >= 90
    assert 0 < report.changed == sum(" + " in text for text in seen) < report.compared


def test_an_exception_is_reported_with_a_minimal_formula():
    def fragile(text):
        if "max" in text:
            raise KeyError("max")
        return text

    with pytest.raises(AssertionError) as caught:
        check_simplifier(fragile, max_examples=40)
    assert re.fullmatch(r"`max\((n, 0|0, n)\)` raised KeyError: 'max'", str(caught.value))
    assert isinstance(caught.value.__cause__, KeyError)


def test_distinct_bugs_are_reported_together_and_once_each():
    table = {"+": "({} + {})".format, "min": "max({}, {})".format, "%": "({} // {})".format}
    found = bugs(same, target=Target(table, symbol=str), max_examples=30)
    assert len(found) == 2
    assert {("min" in line, "%" in line) for line in found} == {(True, False), (False, True)}


def test_shrinking_stays_within_a_list_or_says_what_was_drawn():
    [listed] = bugs(lambda text: "n", st.just("n + 1"), max_examples=5)
    assert listed == "`n + 1` became `n`, which at n = 0 is 0, not 1"
    [drawn] = bugs(lambda text: "n", st.integers(1).map("n + {}".format), max_examples=5)
    assert drawn.endswith("(drawn as `n + 1`)")


def test_a_signed_symbol_is_tried_at_negative_values():
    arguments = (lambda text: "i", st.just("abs(signed(i))"))
    options = {"symbols": "signed(i)", "max_examples": 5}
    assert bugs(*arguments, **options)[0].endswith("at i = -1 is -1, not 1")
    assert check_simplifier(*arguments, assume="i >= 0", **options) == (1, 1, 0)


def test_a_result_that_is_never_defined_or_not_an_integer_is_wrong():
    assert bugs(lambda text: "n // 0", st.just("n"), max_examples=5)[0].endswith("is undefined")
    half = sympy.Symbol("n") / 2
    assert bugs(lambda text: half, st.just("n"), max_examples=5)[0].endswith("is 1/2, not 1")


def in_z3(floor_divide):
    def evaluate(built, sizes):
        values = [(z3.Int(name), z3.IntVal(size)) for name, size in sizes.items()]
        return z3.simplify(z3.substitute(built, values)).as_long()

    return Target(RING | {"//": floor_divide}, symbol=z3.Int, constant=z3.IntVal, evaluate=evaluate)


def test_a_target_evaluates_its_own_expressions():
    texts = st.sampled_from(["(n + n) // -4", "n // 2 - n * 1"])
    options = {"symbols": "n", "max_examples": 5}
    rounding_down = in_z3(lambda a, b: z3.If(b > 0, a / b, -a / -b))
    assert check_simplifier(z3.simplify, texts, target=rounding_down, **options) == (2, 2, 0)
    [euclidean] = bugs(z3.simplify, texts, target=in_z3(operator.truediv), **options)
    assert "// -" in euclidean


def in_sympy(floor_divide, remainder, least, greatest):
    return Target(
        RING | {"//": floor_divide, "%": remainder, "min": least, "max": greatest},
        symbol=lambda name: sympy.Symbol(name, integer=True, nonnegative=True),
        constant=sympy.Integer,
    )


def test_the_defaults_find_two_bugs_in_sympy():
    target = in_sympy(lambda a, b: sympy.floor(a / b), sympy.Mod, sympy.Min, sympy.Max)
    if str(target.build("-n % (2 * n)")) != "-n":
        pytest.skip("this SymPy has mended its Mod")
    found = bugs(same, target=target)
    assert any(re.search(r"became `-?n`", line) for line in found)
    assert any(re.search(r"became `-?\d\*\(Mod\(n, -?\d\)\)`", line) for line in found)


def test_the_defaults_find_a_bug_in_pytorch():
    functions = pytest.importorskip("torch.utils._sympy.functions")
    target = in_sympy(functions.FloorDiv, functions.PythonMod, functions.Min, functions.Max)
    if target.build("n // 2 // -3") != target.build("n // -6"):
        pytest.skip("this PyTorch has mended its FloorDiv")
    assert any(re.match(r"`n // -?\d // -\d`", line) for line in bugs(same, target=target))


def cancel(text):
    return re.sub(r"^(\w+) // (2) \* \2$", r"\1", text)


def test_a_wrong_simplifier_is_caught_with_a_minimal_example():
    texts = strategies.dim_texts(max_depth=1, max_constant=2, operators="* //")
    with pytest.raises(
        AssertionError, match=r"`n // 2 \* 2` became `n`, which at n = 1 is 1, not 0"
    ):
        strategies.check_simplifier(cancel, texts)
    strategies.check_simplifier(cancel, st.just("n // 2 * 2"), assume="n % 2 == 0", max_examples=20)


def test_a_simplifier_may_gain_values_but_not_lose_them():
    strategies.check_simplifier(lambda text: "1", st.just("n // n"), max_examples=5)
    with pytest.raises(AssertionError, match="at n = 0 is undefined"):
        strategies.check_simplifier(lambda text: "n // n", st.just("1"))


def test_a_fault_at_large_sizes_is_caught():
    with pytest.raises(AssertionError, match="at n = 21 is 20, not 21"):
        strategies.check_simplifier(lambda dim: ss.minimum(dim, 20), st.just(ss.dim("n")))


def test_a_check_that_compares_nothing_fails():
    with pytest.raises(AssertionError, match="nothing was checked"):
        strategies.check_simplifier(lambda text: ss.UNKNOWN, max_examples=5)
    with pytest.raises(ss.InputError, match="mentions h"):
        strategies.check_simplifier(str, st.just("h"))


def concatenated(*shapes):
    return np.concatenate([np.empty(shape) for shape in shapes]).shape


def check_concat(rule):
    vectors = strategies.shapes(min_rank=1, max_rank=2).map(Tensor)
    strategies.check_rule(rule, concatenated, st.tuples(vectors, vectors), max_examples=15)


def test_a_right_rule_passes():
    check_concat(lambda facts, a, b: ops.concat(facts, [a, b]))
    check_concat(lambda facts, a, b: Tensor([facts.fresh(), *["?"] * (a.rank - 1)]))


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        (lambda facts, x: Tensor(["n", 1]), r"gives \?\[n, 1\], but at n = 0 the shape is \[0\]"),
        (lambda facts, x: Tensor(["n"]), r"gives \?\[n\], but at n = 1 the shape is \[2\]"),
        (lambda facts, x: facts.require("n >= 1") or Tensor(["2*n"]), "requires n >= 1"),
        (lambda facts, x: facts.require("n < 0", "too long"), 'raises "too long"'),
    ],
)
def test_a_wrong_rule_is_caught(rule, fault):
    with pytest.raises(AssertionError, match=fault):
        strategies.check_rule(rule, lambda x: concatenated(x, x), st.just([Tensor(["n"])]))


def test_a_rule_needs_operands_with_real_shapes():
    with pytest.raises(ss.InputError, match="unknowns=False"):
        strategies.check_rule(ops.identity, tuple, st.just([Tensor(["?"])]))
