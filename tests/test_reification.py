import operator
from itertools import product

import numpy as np
import pytest

import shapesym as ss
from shapesym import InputError, Tensor
from shapesym.reification import Sources, reify

OPERATIONS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv,
    "%": operator.mod, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "and": operator.and_, "or": operator.or_, "min": min, "max": max,
    "select": lambda test, a, b: a if test else b, "nonzero": lambda a: a or 1,
}  # fmt: skip


class Interpreter:
    """A builder that computes at once, on arrays, and notes what it was asked for."""

    def __init__(self, **arrays):
        self.arrays, self.calls = arrays, []

    def constant(self, number):
        self.calls.append(number)
        return number

    def read(self, place):
        self.calls.append(f"{place.value}.{place.kind}{place.position}")
        array = self.arrays[place.value]
        return int((array.shape if place.kind == "axis" else array.flat)[place.position])

    def apply(self, step, *operands):
        self.calls.append(step.op)
        return OPERATIONS[step.op](*operands)


FORMULAS = [
    "n", "7", "(n - k) // 3", "n % (k + 1) * j", "max(n, j) - min(k, 2)", "n // k if k > 0 else j",
    "n > k or j == 1", "n != j and k <= 2", "n >= 0",
]  # fmt: skip


def test_the_code_computes_what_python_does():
    values = {"x": Tensor(["2*n + 1", "n + k"]), "t": Tensor([2], "int64", [5, "j"])}
    for n, k, j in product(range(4), repeat=3):
        builder = Interpreter(x=np.zeros((2 * n + 1, n + k)), t=np.array([5, j]))
        expected = [eval(text, {"n": n, "k": k, "j": j}) for text in FORMULAS]
        assert reify(FORMULAS, values, builder) == expected


def test_what_is_shared_is_built_once():
    builder = Interpreter(x=np.zeros((3, 6)))
    assert reify(["n*k", "n*k // 4", "n*k % 4", "k"], {"x": Tensor(["n", "k"])}, builder) == [
        18,
        4,
        2,
        6,
    ]
    assert sorted(map(str, builder.calls)) == ["%", "*", "//", "4", "x.axis0", "x.axis1"]


def test_a_divisor_is_guarded_unless_the_facts_rule_out_zero():
    for facts, guards in ((None, 1), (ss.Facts(["k >= 1"]), 0)):
        builder = Interpreter(x=np.zeros((7, 2)))
        assert reify(["n // k"], {"x": Tensor(["n", "k"])}, builder, facts) == [3]
        assert builder.calls.count("nonzero") == guards


def test_symbols_are_read_from_few_values_and_from_none_that_is_shadowed():
    sources = Sources({"a": Tensor(["n"]), "b": Tensor(["k"]), "c": Tensor(["k", 3, "n"])})

    def places(sources):
        return {s.name: (p.value, p.position) for s, p in sources.locate(["n + k"])[1].items()}

    assert places(sources) == {"k": ("c", 0), "n": ("c", 2)}
    assert places(sources.inside({"c": Tensor([5])})) == {"k": ("b", 0), "n": ("a", 0)}


def test_a_compound_size_is_read_whole_where_its_symbols_cannot_be():
    builder = Interpreter(x=np.zeros(6))
    assert reify(["h*w + 1"], {"x": Tensor(["h*w"])}, builder) == [7]


def test_a_solved_symbol_goes_out_of_scope_with_its_value():
    inner = Sources({"x": Tensor(["2*n"])}).inside({"x": Tensor(["m"])})
    with pytest.raises(InputError, match="no value in scope gives n"):
        inner.locate(["n"])


@pytest.mark.parametrize(
    ("item", "message"), [("n + m", "no value in scope gives m, for"), (ss.UNKNOWN, "unknown")]
)
def test_nothing_is_built_unless_all_can_be(item, message):
    builder = Interpreter(x=np.zeros(3))
    with pytest.raises(InputError, match=message):
        reify(["n", item], {"x": Tensor(["n"])}, builder)
    assert builder.calls == []
