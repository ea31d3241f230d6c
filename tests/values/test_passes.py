"""Each pass, in every place where a variant can hold a dim."""

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Null, RankedTensorArray, Tensor, TensorList
from shapesym.values.passes import forget

HOLDERS = {
    "shape": lambda d: Tensor([d, 4], "float32"),
    "optional": lambda d: Tensor([d], optional=True),
    "data": lambda d: Tensor([2], "int64", [d, 4]),
    "bool data": lambda d: Tensor([2], "bool", [ss.eq(d, "z"), True]),
    "float data": lambda d: Tensor([2], "float32", [d, 0.5]),
    "extremes": lambda d: Tensor([1000], "int64", extremes=[0, d]),
    "list": lambda d: TensorList([Tensor([2]), Tensor([d])]),
    "hint": lambda d: RankedTensorArray([d, "?"], "float32", 2),
    "size": lambda d: RankedTensorArray([2], size=d, dynamic_size=True),
    "totals": lambda d: RankedTensorArray(["?"], totals=[d]),
}
in_every_place = pytest.mark.parametrize("holding", HOLDERS.values(), ids=HOLDERS)


@in_every_place
def test_simplify(holding):
    assert ss.simplify(holding("h // 4 * 4"), ["h % 4 == 0"]) == holding("h")


@in_every_place
def test_substitute(holding):
    assert ss.substitute(holding("(h + 1) // 2"), {"h": 7}) == holding(4)
    assert ss.substitute(holding("h // 2 + w"), {"h // 2": "half"}) == holding("half + w")
    assert ss.substitute(holding("h + 1"), {"h": UNKNOWN}) == holding(UNKNOWN)


@in_every_place
def test_symbols_are_found_and_forgotten(holding):
    h, w, z = ss.symbols("h w z")
    assert ss.free_symbols(holding(h * w)) - {z} == {h, w}
    assert forget(holding(h * w), lambda symbol: symbol is w) == holding(UNKNOWN)


@in_every_place
def test_broadcasts_are_resolved(holding):
    facts = ss.Facts()
    assert ss.broadcast(holding("broadcast(s, min(s, 512))"), facts=facts) == holding("s")
    assert [needed.condition for needed in facts.requirements] == [ss.le("s", 512)]


@pytest.mark.parametrize("value", [Null(), UNKNOWN, Tensor(None), TensorList([])], ids=str)
def test_a_value_without_dims_passes_through(value):
    results = [ss.simplify(value), ss.substitute(value, {"n": 1}), ss.clear_data(value)]
    assert [*results, ss.broadcast(value)] == [value] * 4
    assert ss.free_symbols(value) == frozenset()


def test_clear_data_keeps_shapes_and_dtypes():
    full, bare = Tensor([2], "int64", ["n", 4]), Tensor([2], "int64")
    assert ss.clear_data(full) == bare
    assert ss.clear_data(TensorList([full], optional=True)) == TensorList([bare], optional=True)
    assert ss.clear_data(Tensor([2], "int64", extremes=[0, "n"])) == bare
    assert ss.clear_data(array := RankedTensorArray(["n"], "int64", "m")) == array


def test_a_side_that_is_not_1_wins_a_broadcast():
    value = Tensor(["broadcast(a, b)"])
    assert ss.broadcast(value, facts=ss.Facts(["b >= 2"])) == Tensor(["b"])
    assert ss.broadcast(value, facts=ss.Facts(["b == 1"])) == Tensor(["a"])
    assert ss.broadcast(value) == value


def test_a_broadcast_under_a_condition_requires_nothing():
    facts = ss.Facts()
    ss.broadcast(Tensor(["broadcast(a, b) if k == 1 else 0"]), facts=facts)
    assert facts.requirements == ()


def test_substitution_is_simultaneous():
    assert ss.substitute("a - 2*b", {"a": "b", "b": "a"}) == ss.dim("b - 2*a")


def test_a_sum_or_a_product_is_found_inside_a_longer_one():
    assert ss.substitute("past + seq + 1", {"past + seq": "total"}) == ss.dim("total + 1")
    assert ss.substitute("2*a*b*c", {"a*c": "area"}) == ss.dim("2*area*b")


def test_a_key_is_first_the_name_of_a_symbol():
    assert ss.substitute("`a + b` + a + b", {"a + b": 1}) == ss.dim("a + b + 1")
    assert ss.substitute("n", {"batch size": 1}) == ss.dim("n")


@pytest.mark.parametrize(
    ("item", "replacements", "error", "cause"),
    [
        ("n", {"n": -1}, ss.InputError, "n is a size"),
        ("n", {3: 4}, ss.InputError, "only symbols and formulas"),
        ("n // m", {"m": 0}, ss.ShapeError, "undefined at these sizes"),
        (Tensor(["n - 2"]), {"n": 1}, ss.ShapeError, "cannot be negative"),
    ],
)
def test_impossible_substitutions_name_the_cause(item, replacements, error, cause):
    with pytest.raises(error, match=cause):
        ss.substitute(item, replacements)
