import itertools

import numpy as np
import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import shapesym as ss
from shapesym import UNKNOWN, Facts, ShapeError, Tensor, TensorList, ops
from shapesym.facts import Statement
from shapesym.limits import QUICK
from tests.support.random_control_flow import compare_sequence
from tests.support.runtime import broken, compare

DTYPES = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16"]


@pytest.mark.parametrize("dtype", [*DTYPES, "bool", "string"])
def test_split_read_and_concat(dtype):
    facts, x = Facts(), Tensor([8, 1], dtype)
    array = ops.array_split(facts, ops.array_new(facts, dtype, 4), x, [2, 2, 2, 2])
    assert ops.array_read(facts, array, 3) == Tensor([2, 1], dtype)
    assert ops.array_concat(facts, array) == x
    assert ops.array_stack(facts, array) == Tensor([4, 2, 1], dtype)


def test_a_write_joins_into_the_hint_and_each_read_is_its_own():
    facts = Facts()
    array = ops.array_new(facts, "float32", "k")
    for index, shape in enumerate([[2, "n"], [4, "n"], [4, "n"]]):
        array = ops.array_write(facts, array, index, Tensor(shape, "float32"))
    assert array.shape_hint == (UNKNOWN, ss.dim("n"))
    first, second = (ops.array_read(facts, array, index).shape for index in range(2))
    assert first[1] == second[1] == ss.dim("n")
    assert facts.decide(ss.eq(first[0], second[0])) is None
    assert ops.array_size(facts, array).data == (ss.dim("k"),)
    assert [str(needed) for needed in facts.requirements] == ["k >= 3"]


def test_pieces_of_different_lengths_join_back():
    facts, x = Facts(), Tensor(["a + b", 3], "int8")
    array = ops.array_split(facts, ops.array_new(facts, "int8", 2), x, ["a", "b"])
    array = ops.array_append(facts, array, Tensor([5, 3], "int8"))
    assert ops.array_concat(facts, array) == Tensor(["a + b + 5", 3], "int8")


def test_unstack_gather_and_scatter():
    facts = Facts()
    array = ops.array_unstack(facts, Tensor(["n", 3], "float32"))
    assert ops.array_gather(facts, array, Tensor(["k"], "int32")) == Tensor(["k", 3], "float32")
    grown = ops.array_new(facts, "float32", dynamic_size=True, element_shape=[-1, 3])
    grown = ops.array_scatter(facts, grown, [4, "n"], Tensor([2, 7, 3], "float32"))
    assert grown.shape_hint == (UNKNOWN, 3)
    assert [ss.evaluate(grown.size, {"n": n}) for n in (0, 4, 9)] == [5, 5, 10]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda f, a: ops.array_write(f, a, 0, Tensor([3], "int8")), "dtypes"),
        (lambda f, a: ops.array_write(f, a, 0, Tensor([3, 1], "float32")), "rank"),
        (lambda f, a: ops.array_append(f, a, Tensor([], "float32")), "rank"),
        (lambda f, a: ops.array_write(f, a, 2, Tensor([3], "float32")), "out of range"),
        (lambda f, a: ops.array_write(f, a, -1, Tensor([3], "float32")), "out of range"),
        (lambda f, a: ops.array_read(f, a, 2), "out of range"),
        (lambda f, a: ops.array_read(f, a, -1), "out of range"),
        (lambda f, a: ops.array_pop(f, a, -3), "out of range"),
        (lambda f, a: ops.array_gather(f, a, [0, 2]), "out of range"),
        (lambda f, a: ops.array_gather(f, a, Tensor([1], "float32")), "integers"),
        (lambda f, a: ops.array_scatter(f, a, [0], Tensor([2, 3], "float32")), "1 indices for 2"),
        (lambda f, a: ops.array_split(f, a, Tensor([3], "float32"), [1, 1, 1]), "out of range"),
        (lambda f, a: ops.array_split(f, a, Tensor([3], "float32"), [1, 1]), "add up"),
        (lambda f, a: ops.array_size(f, Tensor([3])), "list or an array"),
        (lambda f, a: ops.array_new(f, "float32", -1), "size -1"),
    ],
)
def test_misuse_is_an_error(misuse, message):
    with pytest.raises(ShapeError, match=message):
        misuse(Facts(), ss.RankedTensorArray([3], "float32", 2))


def test_lists_stay_exact():
    a, b, c = (Tensor([size], "float32") for size in "abc")
    assert ops.array_append(Facts(), TensorList([a, b]), c) == TensorList([a, b, c])
    assert ops.array_pop(Facts(), [a, [b, c]], 1) == (TensorList([a, c]), b)
    assert ops.array_slice(Facts(), [a, b, c], -1, step=-2) == TensorList([c, a])
    assert ops.array_slice(Facts(), [a, b, c], step=-1) == TensorList([c, b, a])
    (size,) = ops.array_read(Facts(), [a, b, c], "i").shape
    assert [ss.evaluate(size, {"a": 7, "b": 8, "c": 9, "i": i}) for i in range(3)] == [7, 8, 9]


def test_a_slice_backward_by_a_symbolic_step():
    array = ss.RankedTensorArray([3], "float32", "n")
    size = ops.array_slice(Facts(["k >= 1"]), array, -2, step="-k").size
    for n, k in itertools.product(range(6), (1, 2)):
        assert ss.evaluate(size, {"n": n, "k": k}) == len(range(n)[-2::-k])


def test_nested_lists_are_one_operand():
    x = Tensor([10], "float32")
    nested = [x, [TensorList([x, x]), [x]], x]
    assert ops.add_n(Facts(), nested) == x
    assert ops.concat(Facts(), nested).shape == (50,)
    assert ops.stack(Facts(), nested).shape == (5, 10)


SHAPES = st.tuples(st.integers(0, 2), st.sampled_from([2, 2, 2, 3]))
BOUNDS = st.integers(-4, 4)


class ArrayPrograms(RuleBasedStateMachine):
    """Each step is done to an array and to a plain list, in which None is an unwritten place.

    A number may reach the operator as a symbol or as an unknown, so that it cannot see it.
    """

    @initialize(
        data=st.data(), dtype=st.sampled_from(DTYPES), size=st.integers(0, 2), grows=st.booleans()
    )
    def start(self, data, dtype, size, grows):
        self.data, self.dtype, self.grows = data, dtype, grows
        self.facts, self.sizes, self.real = Facts(effort=QUICK), {}, [None] * size
        self.array = ops.array_new(self.facts, dtype, self.hidden(size), grows)

    def hidden(self, number):
        disguise = self.data.draw(st.sampled_from(["plain", "plain", "symbol", "unknown"]))
        if disguise != "symbol":
            return number if disguise == "plain" else UNKNOWN
        name = f"s{abs(number)}"
        self.sizes[name] = abs(number)
        return ss.dim(name) * (-1 if number < 0 else 1)

    def tensor(self, shape):
        return Tensor(list(map(self.hidden, shape)), self.dtype), np.zeros(shape, self.dtype)

    def writable(self):
        return st.integers(0, len(self.real) + (1 if self.grows else -1))

    def written(self):
        return [index for index, item in enumerate(self.real) if item is not None]

    def put(self, index, item):
        self.real += [None] * (index + 1 - len(self.real))
        self.real[index] = item

    def agrees(self, tensor, actual):
        compare("the result", tensor, actual, self.sizes)

    @precondition(lambda self: self.real or self.grows)
    @rule(shape=SHAPES)
    def write(self, shape):
        index, (value, actual) = self.data.draw(self.writable()), self.tensor(shape)
        self.array = ops.array_write(self.facts, self.array, self.hidden(index), value)
        self.put(index, actual)

    @precondition(lambda self: self.real or self.grows)
    @rule(shape=SHAPES)
    def scatter(self, shape):
        indices = self.data.draw(st.lists(self.writable(), max_size=2))
        value, actual = self.tensor((len(indices), *shape))
        self.array = ops.array_scatter(self.facts, self.array, [*map(self.hidden, indices)], value)
        for index, row in zip(indices, actual, strict=True):
            self.put(index, row)

    @rule(lengths=st.lists(st.integers(0, 2), min_size=1, max_size=3))
    def split(self, lengths):
        if self.grows or len(lengths) <= len(self.real):
            value, actual = self.tensor((sum(lengths), 2))
            self.array = ops.array_split(
                self.facts, self.array, value, [*map(self.hidden, lengths)]
            )
            for index, piece in enumerate(np.split(actual, np.cumsum(lengths)[:-1])):
                self.put(index, piece)

    @rule(shape=SHAPES)
    def append(self, shape):
        value, actual = self.tensor(shape)
        self.array = ops.array_append(self.facts, self.array, value)
        self.real.append(actual)

    @rule(count=st.integers(0, 3), shape=SHAPES)
    def unstack(self, count, shape):
        value, actual = self.tensor((count, *shape))
        self.array, self.real, self.grows = ops.array_unstack(self.facts, value), [*actual], False

    @rule(start=BOUNDS, end=st.none() | BOUNDS, step=st.sampled_from([1, 1, 2, -1]))
    def slice(self, start, end, step):
        bounds = self.hidden(start), None if end is None else self.hidden(end), self.hidden(step)
        self.array = ops.array_slice(self.facts, self.array, *bounds)
        self.real = self.real[start:end:step]

    @precondition(written)
    @rule(from_end=st.booleans())
    def pop(self, from_end):
        index = self.data.draw(st.sampled_from(self.written())) - from_end * len(self.real)
        self.array, removed = ops.array_pop(self.facts, self.array, self.hidden(index))
        self.agrees(removed, self.real.pop(index))

    @precondition(written)
    @rule()
    def read(self):
        index = self.data.draw(st.sampled_from(self.written()))
        self.agrees(ops.array_read(self.facts, self.array, self.hidden(index)), self.real[index])

    @precondition(written)
    @rule()
    def gather(self):
        indices = self.data.draw(st.lists(st.sampled_from(self.written()), min_size=1, max_size=3))
        if len({self.real[index].shape for index in indices}) == 1:
            found = ops.array_gather(self.facts, self.array, [*map(self.hidden, indices)])
            self.agrees(found, np.stack([self.real[index] for index in indices]))

    @precondition(lambda self: 0 < len(self.written()) == len(self.real))
    @rule(axis=st.integers(-2, 1))
    def join(self, axis):
        for operator, reference in (
            (ops.array_stack, np.stack),
            (ops.array_concat, np.concatenate),
        ):
            try:
                actual = reference(self.real, axis)
            except ValueError:
                continue
            self.agrees(operator(self.facts, self.array, axis), actual)

    @invariant()
    def the_array_describes_the_list(self):
        self.agrees(ops.array_size(self.facts, self.array), np.array(len(self.real)))
        for index in self.written():
            assert not self.array.blank
            self.agrees(Tensor(self.array.shape_hint, self.array.dtype), self.real[index])
        if len(self.written()) == len(self.real):
            compare_sequence("the array", self.array, self.real, self.sizes)
        assert broken([Statement(c) for c in self.facts.all_required()], self.sizes) is None


TestArrayPrograms = ArrayPrograms.TestCase
TestArrayPrograms.settings = settings(stateful_step_count=15)
