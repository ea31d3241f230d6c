import numpy as np
import pytest

from shapesym import UNKNOWN, Facts, InputError, ShapeError, Tensor, dim
from shapesym.engine.signatures import Signature

MATMUL = Signature("... n k, ... k m -> ... n m")


def shapes(signature, *operands, facts=None, **attributes):
    tensors = [Tensor(shape, "float32") for shape in operands]
    return [result.shape for result in signature(facts or Facts(), *tensors, **attributes)]


@pytest.mark.parametrize(
    "operands", [((2, 3), (3, 4)), ((5, 1, 2, 3), (7, 3, 0)), ((1, 2, 3), (0, 3, 1))]
)
def test_agrees_with_numpy(operands):
    assert shapes(MATMUL, *operands) == [np.matmul(*map(np.zeros, operands)).shape]


def test_a_repeated_name_is_a_requirement():
    facts = Facts()
    assert shapes(MATMUL, ["m", "n"], ["k", 4], facts=facts) == [(dim("m"), 4)]
    assert [str(r.condition) for r in facts.requirements] == ["k == n"]
    with pytest.raises(ShapeError, match="needs 3 where an operand has 5"):
        shapes(MATMUL, [2, 3], [5, 4])


def test_formulas_attributes_and_dtypes():
    heads = Signature("b s heads*d -> b heads (s + 1) // 2 d, int64[b ?]")
    split, picked = heads(Facts(), Tensor(["n", "t", 48], "float16"), heads=4)
    assert split == Tensor(["n", 4, "(t + 1) // 2", 12], "float16")
    assert picked == Tensor(["n", UNKNOWN], "int64")


def test_unknown_ranks():
    assert shapes(MATMUL, None, [3, 4]) == [None]
    assert shapes(Signature("n k, k m -> n m"), None, [3, 4]) == [(UNKNOWN, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n", "no `->`"),
        ("n -> ... n", "in no operand"),
        ("n -> m", "'m'"),
        ("n, n -> n", "takes 2"),
    ],
)
def test_a_bad_signature_is_named(text, message):
    with pytest.raises(InputError, match=message):
        shapes(Signature(text), [3])


@pytest.mark.parametrize("size", [4, np.int64(4), "4"])
def test_an_attribute_may_be_any_dim(size):
    (found,) = Signature("b size*r -> b r")(Facts(), Tensor([2, 12]), size=size)
    assert found.shape == (2, 3)
