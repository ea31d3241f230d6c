"""The lattice laws on all variants, and that `join` and `meet` never exclude a real value."""

import pickle
from dataclasses import replace

from hypothesis import given, settings, strategies as st

import shapesym as ss
from shapesym import UNKNOWN, Null, RankedTensorArray, Tensor, TensorList, join, refines, strategies
from shapesym.values.lattice import chosen

NOTHING = "no value"


def close_values(sizes):
    """Values so alike that most pairs have much in common."""
    dims, seldom = st.sampled_from([*sizes, UNKNOWN]), st.sampled_from([False, False, True])
    shapes = st.none() | st.lists(dims, min_size=1, max_size=2) | st.tuples(dims)
    dtypes = st.sampled_from(["int64", "int64", "int32", None])

    def tensors(optional):
        with_data = st.builds(
            Tensor, st.just([2]), dtypes, st.tuples(dims, dims), optional=optional
        )
        return st.builds(Tensor, shapes, dtypes, optional=optional) | with_data

    lists = st.builds(TensorList, st.lists(tensors(st.just(False)), max_size=2), optional=seldom)
    arrays = st.builds(
        RankedTensorArray, shapes, dtypes, dims, dynamic_size=seldom, blank=seldom, optional=seldom
    )
    return [tensors(seldom), lists | arrays, lists, arrays]


def triples(sizes):
    kinds = close_values(sizes)
    anything = st.one_of(st.sampled_from([Null(), UNKNOWN]), *kinds)
    return st.one_of([st.tuples(kind, kind, kind) for kind in (*kinds, anything)])


# No two of these dims can be equal, so a meet has nothing to require.
distinct = triples([0, 1, 2, "n + 3"])
overlapping = triples([0, 1, 2, "n", "m", "n + 1"])
any_values = strategies.values(max_rank=2) | st.just(UNKNOWN)
any_triples = distinct | overlapping | st.tuples(any_values, any_values, any_values)
thorough = settings(max_examples=3 * settings().max_examples)


def meet(a, b, facts=None):
    try:
        return NOTHING if NOTHING in (a, b) else ss.meet(a, b, facts)
    except ss.ShapeError:
        return NOTHING


def without_totals(value):
    return replace(value, totals=None) if isinstance(value, RankedTensorArray) else value


@thorough
@given(any_triples)
def test_join_is_the_least_upper_bound(triple):
    a, b, c = triple
    joined = join(a, b)
    assert join(a, a) == a
    assert joined == join(b, a)
    assert without_totals(join(joined, c)) == without_totals(join(a, join(b, c)))
    assert refines(a, joined)
    assert refines(b, joined)
    assert refines(joined, without_totals(join(join(a, c), b)))


@thorough
@given(distinct)
def test_meet_is_the_greatest_lower_bound(triple):
    a, b, c = triple
    met = meet(a, b)
    assert meet(a, a) == a
    assert met == meet(b, a)
    assert meet(met, c) == meet(a, meet(b, c))
    if met is not NOTHING:
        assert refines(met, a)
        assert refines(met, b)
    assert refines(c, meet(without_totals(join(a, c)), without_totals(join(b, c))))


@thorough
@given(distinct)
def test_absorption_and_the_order_agree(triple):
    a, b, _ = triple
    met = meet(a, b)
    assert without_totals(meet(a, join(a, b))) == a
    assert met is NOTHING or join(a, met) == a
    assert refines(a, b) == (join(a, b) == b) == (met == a)
    assert (refines(a, b) and refines(b, a)) == (a == b)


@given(any_triples)
def test_the_ends_of_the_order(triple):
    a, b, _ = triple
    assert join(a, UNKNOWN) is UNKNOWN
    assert meet(a, UNKNOWN) == meet(a, a) == a
    assert refines(a, a)
    assert refines(Null(), join(Null(), b))


@given(strategies.tensors(max_rank=2, dtypes=["int64"]), st.data())
def test_meet_is_a_lower_bound_under_what_it_requires(a, data):
    rank = a.rank or 0
    b = data.draw(strategies.tensors(min_rank=rank, max_rank=rank, dtypes=["int64"]))
    facts = ss.Facts()
    met = meet(a, b, facts)
    if met is not NOTHING:
        assert refines(met, a, facts)
        assert refines(met, b, facts)
        assert refines(met, meet(b, a), facts)


def describes(value, real, sizes):
    """Whether a value is true of a real one: None, a constant tensor, or a list of those."""

    def fit(dims, numbers):
        return dims is None or (
            numbers is not None
            and len(dims) == len(numbers)
            and all(
                d is UNKNOWN or ss.evaluate(d, sizes) == number
                for d, number in zip(dims, numbers, strict=True)
            )
        )

    match value:
        case Null():
            return real is None
        case Tensor() | TensorList() | RankedTensorArray() if real is None:
            return value.optional
        case Tensor() if isinstance(real, Tensor):
            is_typed = value.dtype in (None, real.dtype)
            return is_typed and fit(value.shape, real.shape) and fit(value.data, real.data)
        case TensorList() if isinstance(real, list) and len(real) == len(value.items):
            return all(describes(*pair, sizes) for pair in zip(value.items, real, strict=True))
        case RankedTensorArray() if isinstance(real, list) and not (value.blank and real):
            each = Tensor(value.shape_hint, value.dtype)
            return (
                fit([value.size], [len(real)])
                and all(describes(each, item, sizes) for item in real)
                and all(
                    fit([total], [sum(item.shape[axis] for item in real)])
                    for axis, total in enumerate(value.totals or ())
                )
            )
    return value is UNKNOWN


def instance(value, sizes, filler):
    """A real value that fits, with `filler` for what is unknown."""

    def numbers(dims):
        return [filler if d is UNKNOWN else ss.evaluate(d, sizes) for d in dims]

    match value:
        case Tensor():
            shape = numbers([UNKNOWN] if value.shape is None else value.shape)
            return Tensor(shape, value.dtype or "int64", value.data and numbers(value.data))
        case TensorList():
            return [instance(item, sizes, filler) for item in value.items]
        case RankedTensorArray() if not value.blank:
            each = instance(Tensor(value.shape_hint, value.dtype), sizes, filler)
            return [each] * numbers([value.size])[0]
    return None


@thorough
@given(overlapping)
def test_join_and_meet_never_exclude_a_real_value(triple):
    a, b, _ = triple
    facts = ss.Facts()
    joined, met, is_below = join(a, b), meet(a, b, facts), refines(a, b)
    for n, m, filler in [(n, m, filler) for n in range(3) for m in range(3) for filler in range(3)]:
        sizes = {"n": n, "m": m}
        for real in (None, [], instance(a, sizes, filler), instance(b, sizes, filler)):
            in_a, in_b = describes(a, real, sizes), describes(b, real, sizes)
            assert describes(joined, real, sizes) or not (in_a or in_b)
            assert in_b or not (in_a and is_below)
            if in_a and in_b:
                assert describes(met, real, sizes)
                assert all(ss.evaluate(needed.condition, sizes) for needed in facts.requirements)


@given(any_values)
def test_equal_values_hash_alike_and_survive_pickling(value):
    for twin in (pickle.loads(pickle.dumps(value)), join(value, value), ss.substitute(value, {})):
        assert twin == value
        assert hash(twin) == hash(value)


@thorough
@given(distinct | overlapping, st.integers(0, 4), st.integers(0, 4))
def test_the_join_of_two_branches_is_true_of_the_one_that_is_taken(triple, n, m):
    a, b, _ = triple
    merged = chosen(ss.Facts(), ss.condition("n >= m"), a, b)
    taken, merged = (ss.substitute(v, {"n": n, "m": m}) for v in (a if n >= m else b, merged))
    assert refines(without_totals(taken), without_totals(merged))
