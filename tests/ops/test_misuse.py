import inspect
import pickle

import numpy as np
import pytest

from shapesym import Facts, InputError, ShapeError, Tensor, ops, scalars

X = Tensor(["n", 3, "h", "w"], "float32")
WEIGHT = Tensor([8, 3, 3, 3], "float32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: ops.add(f, X, 1), r"ops.add: 'b' must be Tensor, not 1; a scalar is Tensor"),
        (lambda f: ops.multiply(f, 0.5, X), "'a' must be Tensor, not 0.5"),
        (lambda f: ops.elementwise(f, X, X, "x"), "'tensors' must be Tensor, not 'x'"),
        (lambda f: ops.gather(f, X, [0, 1]), r"'indices' must be Tensor, not \[0, 1\]"),
        (lambda f: ops.reshape(f, X.shape, [-1]), "'x' must be Tensor"),
        (lambda f: ops.conv(f, X, WEIGHT, 0), r"'bias' must be Tensor \| None, not 0"),
        (lambda f: ops.concat(f, [X, [X, 1]]), "'tensors' must be Tensors"),
        (lambda f: ops.concat(f, ["a", "b"]), "'tensors' must be Tensors"),
        (lambda f: ops.conv(f, X, WEIGHT, padding=["same", "same"]), "'padding' must be Padding"),
        (lambda f: ops.conv(f, X, WEIGHT, padding=[(1, 1, 1), 0]), "'padding' must be Padding"),
        (lambda f: ops.dot_general(f, X, X, contracting=(1, 1)), "'contracting' must be tuple"),
        (lambda f: ops.concat(f, X, X), "'axis' must be int, not the tensor float32"),
        (lambda f: ops.softmax(f, X, "1"), "'axis' must be int, not '1'"),
        (lambda f: ops.transpose(f, X, 1), r"'perm' must be Sequence\[int\]"),
        (lambda f: ops.cast(f, np.zeros(2).tolist(), "int64"), "'x' must be Tensor"),
        (lambda f: ops.reduce(f, Tensor([2], "int64", [1, 2]), combine="mean"), "'combine' must"),
        (lambda f: ops.matmul(None, X, X), "takes a Facts first"),
        (lambda f: ops.add(f, X), "missing 1 required"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call(Facts())


@pytest.mark.parametrize("name", ops.__all__)
def test_every_operator_misses_its_facts(name):
    with pytest.raises(TypeError, match=f"ops.{name} takes a Facts first"):
        getattr(ops, name)(X, X)


@pytest.mark.parametrize("name", sorted(set(ops.__all__) - {"identity"}))
def test_no_operator_leaks_an_attribute_error(name):
    operator = getattr(ops, name)
    _, *parameters = inspect.signature(operator).parameters.values()
    required = [p for p in parameters if p.default is p.empty]
    named = {p.name: object() for p in required if p.kind is p.KEYWORD_ONLY}
    positional = [object() for p in required if p.kind is not p.KEYWORD_ONLY] or [object()]
    with pytest.raises((TypeError, InputError, ShapeError), match="object"):
        operator(Facts(), *positional, **named)


@pytest.mark.parametrize("option", [{"padding": "SAME"}, {"padding": "valid"}, {"strides": "22"}])
def test_a_string_is_not_taken_for_a_list_of_sizes(option):
    (given,) = option.values()
    with pytest.raises(InputError, match=f"not '{given}'"):
        ops.conv(Facts(), X, WEIGHT, **option)


def test_an_unknown_way_to_keep_the_aspect_is_refused():
    with pytest.raises(InputError, match="not 'inside'"):
        ops.resize(Facts(), WEIGHT, [4, 5], [2, 3], keep_aspect="inside")


def test_an_operator_pickles_and_takes_its_facts_by_name():
    assert pickle.loads(pickle.dumps(ops.add))(facts=Facts(), a=X, b=X) == X


def test_every_public_operator_and_scalar_has_its_own_name():
    for module in (ops, scalars):
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                assert function.__qualname__ == name
