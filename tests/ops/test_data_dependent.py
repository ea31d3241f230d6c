import pytest

from shapesym import Facts, Tensor, ge, le
from shapesym.ops.data_dependent import compress, non_max_suppression, nonzero, unique
from shapesym.ops.reductions import top_k

X = Tensor(["a", "b"], "float32")
BOXES, SCORES = Tensor([2, "b", 4]), Tensor([2, 3, "b"])


@pytest.mark.parametrize(
    ("count_of", "low", "high"),
    [
        (lambda facts: nonzero(facts, X).shape[1], 0, "a*b"),
        (lambda facts: unique(facts, X, 1)[0].shape[1], "min(b, 1)", "b"),
        (lambda facts: compress(facts, X, Tensor(["c"], "bool"), 0).shape[0], 0, "min(a, c)"),
        (lambda facts: non_max_suppression(facts, BOXES, SCORES, 5).shape[0], 0, "6*min(b, 5)"),
        (lambda facts: top_k(facts, X, Tensor([1], "int64"))[1].shape[1], 0, "b"),
    ],
)
def test_a_count_has_its_bounds_and_no_tighter_ones(count_of, low, high):
    facts = Facts(["a >= 2", "b >= 2", "c >= 2"])
    count = count_of(facts)
    assert facts.proves(ge(count, low) & le(count, high))
    assert facts.decide(le(count, low)) is None
    assert facts.decide(ge(count, high)) is None


def test_the_results_of_unique_share_their_count():
    values, firsts, inverse, counts = unique(Facts(), Tensor(["n"], "int64"))
    assert values.shape == firsts.shape == counts.shape != inverse.shape
