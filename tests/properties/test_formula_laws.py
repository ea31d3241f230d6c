"""Laws of dims and conditions, against Python's own evaluation of their source text."""

import copy
import pickle

from hypothesis import assume, given, strategies as st

import shapesym as ss
from shapesym import strategies
from shapesym.dims.bounds import natural_bounds
from shapesym.dims.nodes import Symbol
from shapesym.dims.parsing import formula
from shapesym.dims.traversal import is_total, subformulas
from tests.support.python_oracle import BOX, SYMBOLS, python_value, value, values_of

dim_texts = strategies.dim_texts(symbols=SYMBOLS)
condition_texts = strategies.condition_texts(symbols=SYMBOLS)
texts = dim_texts | condition_texts
small_dims = strategies.dims(symbols=SYMBOLS, max_depth=2)
total_texts = strategies.dim_texts(
    symbols=SYMBOLS, max_depth=2, operators="+ - * // % min max", linear=True
)
far_points = strategies.bindings(symbols=SYMBOLS, max_size=1 << 70)


@given(texts, far_points)
def test_the_normal_form_keeps_the_value(text, far):
    built = formula(text)
    for sizes, expected in values_of(text, [*BOX, far]):
        assert ss.evaluate(built, sizes) == expected


@given(strategies.dim_texts(symbols=SYMBOLS, operators="+ - * // %"))
def test_python_operators_build_what_the_parser_does(text):
    n, m = ss.symbols("n m")
    built = eval(text, {"n": n, "m": m, "t": [ss.dim("t[0]")]})
    assert built == ss.dim(text)


@given(texts, far_points)
def test_simplifying_keeps_the_value_and_is_idempotent(text, far):
    expected_values = values_of(text, [*BOX, far])
    assume(expected_values)
    simplified = ss.simplify(text)
    for sizes, expected in expected_values:
        assert value(simplified, sizes) == expected
    assert ss.simplify(simplified) == simplified


@given(texts)
def test_text_round_trips(text):
    built = formula(text)
    assert formula(str(built)) == built
    assert eval(repr(built), {"dim": ss.dim, "condition": ss.condition}) == built


@given(texts)
def test_python_reads_the_printed_text_alike(text):
    built = formula(text)
    for sizes in BOX:
        assert python_value(str(built), sizes) == value(built, sizes)


@given(st.text(min_size=1), st.text(min_size=1), st.integers(0, 3))
def test_any_name_round_trips(first, second, index):
    built = ss.symbol(first) * 2 + Symbol(second, index) // 3
    assert ss.dim(str(built)) is built
    assert str(built).isprintable()


@given(texts, strategies.bindings(symbols=SYMBOLS))
def test_substituting_constants_is_evaluating(text, sizes):
    expected = python_value(text, sizes)
    assume(expected is not None)
    assert str(ss.substitute(text, sizes)) == str(expected)


@given(texts, total_texts, total_texts)
def test_substitution_commutes_with_evaluation(text, for_n, for_t):
    for_n = f"max({for_n}, 0)"
    moved = [
        (sizes, sizes | {"n": python_value(for_n, sizes), "t[0]": python_value(for_t, sizes)})
        for sizes in BOX
    ]
    expected_values = [(s, v) for s, at in moved if (v := python_value(text, at)) is not None]
    assume(expected_values)
    substituted = ss.substitute(text, {"n": for_n, "t[0]": for_t})
    for sizes, expected in expected_values:
        assert value(substituted, sizes) == expected


@given(dim_texts, st.data())
def test_naming_a_subexpression_keeps_the_value(text, data):
    parts = [p for p in subformulas(ss.dim(text)) if isinstance(p, ss.Expr) and is_total(p)]
    assume(parts)
    part = data.draw(st.sampled_from(parts))
    named = ss.substitute(text, {part: "x[0]"})
    for sizes, expected in values_of(text, BOX):
        assert value(named, sizes | {"x[0]": value(part, sizes)}) == expected


@given(dim_texts, far_points)
def test_natural_bounds_contain_the_value(text, far):
    low, high = natural_bounds(ss.dim(text))
    for _, expected in values_of(text, [*BOX, far]):
        assert low is None or low <= expected
        assert high is None or expected <= high


@given(condition_texts)
def test_negation_flips_the_truth(text):
    negated = ~ss.condition(text)
    for sizes, expected in values_of(text, BOX):
        assert value(negated, sizes) is (not expected)


@given(small_dims, small_dims, small_dims)
def test_equal_polynomials_are_one_object_with_one_hash(a, b, c):
    for left, right in [
        (a + b, b + a),
        ((a * b) * c, a * (c * b)),
        (a * (b - c), a * b - a * c),
        (ss.minimum(a, b), ss.minimum(b, a)),
        (ss.eq(a, b), ss.eq(b + c, a + c)),
    ]:
        assert left == right
        assert hash(left) == hash(right)
        assert isinstance(left, int) or left is right


@given(small_dims, small_dims)
def test_a_product_divides_exactly(a, b):
    assume(b != 0)
    assert (a * b // b, a * b % b) == (a, 0)


@given(texts.map(formula))
def test_pickling_and_copying_give_the_same_formula(built):
    assert pickle.loads(pickle.dumps(built)) == built
    assert copy.deepcopy(built) == built
