"""Broadcasting and the comparisons against NumPy, and the passes against evaluation."""

import math

import numpy as np
from hypothesis import given, strategies as st

import shapesym as ss
from shapesym import Tensor, strategies

POINTS = [{"n": n, "m": m} for n in range(5) for m in range(5)]
shapes = strategies.shapes(symbols="n m", max_rank=3)


def at(shape, sizes):
    return tuple(ss.evaluate(size, sizes) for size in shape)


def numpy_broadcast(*real_shapes):
    try:
        return np.broadcast_shapes(*real_shapes)
    except ValueError:
        return None


@given(shapes, shapes)
def test_broadcasting_runs_where_numpy_does_with_its_result(a, b):
    facts = ss.Facts()
    try:
        result = ss.broadcast(Tensor(a), Tensor(b), facts)
    except ss.ShapeError:
        result = None
    required = [statement.condition for statement in facts.requirements]
    for sizes in POINTS:
        runs = result is not None and all(ss.evaluate(needed, sizes) for needed in required)
        expected = numpy_broadcast(at(a, sizes), at(b, sizes))
        assert (at(result.shape, sizes) if runs else None) == expected


@given(strategies.broadcastable_shapes(count=3), strategies.bindings())
def test_broadcastable_shapes_require_nothing(drawn, sizes):
    facts, (a, b, c) = ss.Facts(), map(Tensor, drawn.shapes)
    assert ss.broadcast(ss.broadcast(a, b, facts), c, facts).shape == drawn.result
    assert facts.requirements == ()
    assert at(drawn.result, sizes) == numpy_broadcast(*[at(s, sizes) for s in drawn.shapes])


@given(strategies.values(max_rank=2), strategies.values(max_rank=2), strategies.bindings())
def test_broadcasting_commutes_on_all_variants(a, b, sizes):
    def outcome(x, y):
        facts = ss.Facts()
        try:
            result = ss.broadcast(x, y, facts)
        except ss.ShapeError:
            return None
        runs = all(ss.evaluate(needed.condition, sizes) for needed in facts.requirements)
        return type(result) if runs else None

    assert outcome(a, b) == outcome(b, a)


@given(shapes, shapes)
def test_comparisons_agree_with_enumeration(a, b):
    pairs = [(at(a, sizes), at(b, sizes)) for sizes in POINTS]
    same_shape, same_count = (
        ss.same_shape(Tensor(a), Tensor(b)),
        ss.same_count(Tensor(a), Tensor(b)),
    )
    assert same_shape is None or {x == y for x, y in pairs} == {same_shape}
    assert same_count is None or {math.prod(x) == math.prod(y) for x, y in pairs} == {same_count}
    assert ss.same_count(Tensor(a), Tensor(a[::-1])) is True


@given(strategies.values(), strategies.satisfiable_facts(linear=True))
def test_simplifying_a_value_keeps_what_it_is_at_the_bindings(value, drawn):
    simplified = ss.simplify(value, drawn.conditions)
    assert ss.substitute(simplified, drawn.bindings) == ss.substitute(value, drawn.bindings)
    assert ss.simplify(simplified, drawn.conditions) == simplified


@given(strategies.values(), strategies.bindings())
def test_substituting_every_symbol_leaves_none(value, sizes):
    assert ss.free_symbols(ss.substitute(value, sizes)) == frozenset()


@given(strategies.values() | st.just(ss.UNKNOWN))
def test_clearing_data_only_loses_knowledge(value):
    cleared = ss.clear_data(value)
    assert ss.refines(value, cleared)
    assert ss.clear_data(cleared) == cleared
    assert " = [" not in str(cleared)
