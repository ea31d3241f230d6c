"""The strategies reach the edges, shrink well and keep their promises."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, find, given, seed, settings, strategies as st

import shapesym as ss
from shapesym import Tensor, strategies
from shapesym.dims.nodes import FloorDiv
from shapesym.dims.traversal import is_total, subformulas
from shapesym.strategies.checks import value_as_written
from tests.support.python_oracle import BOX, SYMBOLS, meeting, python_value


def smallest(strategy, wanted):
    return find(
        strategy,
        wanted,
        settings=settings(max_examples=2_000, phases=[Phase.generate, Phase.shrink]),
    )


def reaches(strategy, wanted):
    example = find(strategy, wanted, settings=settings(max_examples=2_000, phases=[Phase.generate]))
    return wanted(example)


def has_a_negative_numerator(drawn):
    dim, sizes = drawn
    quotients = (part for part in subformulas(dim) if type(part) is FloorDiv and is_total(part))
    return any(ss.evaluate(quotient.args[0], sizes) < 0 for quotient in quotients)


@pytest.mark.parametrize("edge", [0, 1])
def test_the_edges_are_reached(edge):
    assert reaches(strategies.dims(), lambda dim: dim == edge)
    assert reaches(strategies.shapes(), lambda shape: edge in shape)
    assert reaches(strategies.satisfiable_facts(), lambda drawn: drawn.bindings["m"] == edge)


def test_negative_numerators_and_elements_are_reached():
    assert reaches(st.tuples(strategies.dims(), strategies.bindings()), has_a_negative_numerator)
    assert reaches(strategies.bindings(symbols="t[0]"), lambda sizes: sizes["t[0]"] < 0)


def test_examples_shrink_to_the_simplest():
    assert smallest(strategies.dim_texts(), lambda text: "min" in text) == "min(n, n)"
    assert smallest(strategies.condition_texts(), lambda text: "<=" in text) == "n <= n"
    assert smallest(strategies.shapes(), lambda shape: len(shape) >= 2) == (0, 0)
    assert smallest(strategies.bindings(), lambda s: s["m"] > 4) == {"n": 0, "m": 5, "k": 0}
    assert smallest(strategies.values(), lambda value: True) == ss.Null()
    assert smallest(strategies.tensors(), lambda tensor: True) == Tensor([], "float32")


@pytest.mark.parametrize(
    "kind", [ss.Null, ss.Tensor, ss.TensorList, ss.RankedTensorArray, type(ss.UNKNOWN)]
)
def test_from_type_reaches_every_variant(kind):
    assert reaches(st.from_type(ss.Value), lambda value: type(value) is kind)


@pytest.mark.parametrize("kind", [ss.Symbol, ss.Expr, ss.Dim, ss.Condition, ss.Facts])
@settings(max_examples=5)
@given(data=st.data())
def test_from_type_gives_that_type(kind, data):
    assert isinstance(data.draw(st.from_type(kind)), kind)


@given(strategies.satisfiable_facts(min_conditions=1))
def test_facts_come_with_bindings_that_meet_them(drawn):
    assert drawn.conditions
    assert meeting(drawn.conditions, [drawn.bindings])


@given(strategies.bindings(assume=["n % 100 == 99", "m <= 1"]))
def test_bindings_meet_their_assumptions(sizes):
    assert sizes["n"] % 100 == 99
    assert sizes["m"] in (0, 1)


@given(strategies.dim_texts(symbols="h", max_constant=3, operators=["+", "//"], linear=True))
def test_texts_keep_within_their_bounds(text):
    assert re.fullmatch(r"([h ()+]|-?[0-3]\b|// -?[1-3]\b)+", text)


@given(strategies.tensors(min_rank=1, max_rank=2, unknowns=False), strategies.bindings())
def test_a_tensor_without_unknowns_has_a_real_shape(tensor, sizes):
    assert tensor.rank in (1, 2)
    assert tensor.dtype
    assert all(ss.evaluate(size, sizes) >= 0 for size in tensor.shape)


@given(strategies.dim_texts(symbols=SYMBOLS) | strategies.condition_texts(symbols=SYMBOLS))
def test_texts_are_interpreted_as_python_does(text):
    for sizes in BOX[::11]:
        assert value_as_written(text, sizes) == python_value(text, sizes)


@pytest.mark.parametrize(
    ("strategy", "arguments", "cause"),
    [
        (strategies.dims, {"max_depth": -1}, "max_depth must be from 0 to"),
        (strategies.dims, {"symbols": []}, "at least one symbol"),
        (strategies.dims, {"symbols": ["n + 1"]}, "is not a symbol"),
        (strategies.conditions, {"operators": ["mn"]}, "did you mean 'min'"),
        (strategies.bindings, {"assume": "n < 0"}, "found no sizes"),
        (strategies.shapes, {"min_rank": 3, "max_rank": 2}, "max_rank must be at least 3"),
        (strategies.shapes, {"symbols": "t[0]"}, "may be negative"),
        (strategies.broadcastable_shapes, {"count": 0}, "count must be at least 1"),
        (strategies.values, {"dtypes": []}, "at least one dtype"),
    ],
)
def test_arguments_are_checked_first(strategy, arguments, cause):
    with pytest.raises(ss.InputError, match=cause):
        strategy(**arguments)


def test_a_missing_hypothesis_is_answered_with_the_install_command():
    program = "import sys; sys.modules['hypothesis'] = None; import shapesym.strategies"
    root = Path(ss.__file__).parent.parent
    run = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert "pip install 'shapesym[strategies]'" in run.stderr


@pytest.mark.parametrize("strategy", [strategies.dim_texts, strategies.dims])
def test_examples_seldom_repeat(strategy):
    drawn = []

    @seed(0)
    @settings(max_examples=500)
    @given(strategy())
    def collect(example):
        drawn.append(example)

    collect()
    assert len(drawn) == 500
    assert len(set(drawn)) >= 450


@settings(max_examples=10, suppress_health_check=set(HealthCheck) - {HealthCheck.filter_too_much})
@given(st.lists(strategies.dims(), min_size=20, max_size=20))
def test_an_example_may_hold_many_dims(drawn):
    assert all(isinstance(dim, int | ss.Expr) for dim in drawn)


def test_a_signed_symbol_takes_negative_values():
    offset = ss.symbol("offset", signed=True)
    assert reaches(strategies.bindings(symbols=[offset]), lambda sizes: sizes["offset"] < -2)
    below = strategies.bindings(symbols="signed(offset)", assume="offset < -5")
    assert smallest(below, lambda sizes: True)["offset"] < -5
