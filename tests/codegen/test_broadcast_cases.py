import itertools
import pickle

import pytest
from hypothesis import given, strategies as st

import shapesym as ss
from shapesym import strategies
from shapesym.codegen.broadcast_cases import Case, broadcast_cases
from tests.support.python_oracle import value

POINTS = [dict(zip("nmk", sizes, strict=True)) for sizes in itertools.product(range(4), repeat=3)]
BROADCASTS = st.builds(
    "broadcast({}, {})".format, *[strategies.dim_texts(max_depth=1, max_constant=2)] * 2
)


def leaf_of(tree, sizes):
    while not isinstance(tree, Case):
        tree = tree.then if ss.evaluate(tree.condition, sizes) else tree.otherwise
    return tree


def check(texts):
    found = broadcast_cases(texts)
    assert not any("broadcast" in str(case.values) for case in found.cases)
    reached = set()
    for sizes in POINTS:
        expected = tuple(value(ss.dim(text), sizes) for text in texts)
        if None in expected:
            with pytest.raises(ValueError):
                found(sizes)
            continue
        leaf = leaf_of(found.tree, sizes)
        assert all(ss.evaluate(condition, sizes) for condition in leaf.conditions)
        assert tuple(ss.evaluate(dim, sizes) for dim in leaf.values.values()) == expected
        assert found(sizes) == (leaf.number, expected)
        reached.add(found.cases[leaf.number].number)
    return len(found.cases), len(reached)


@pytest.mark.parametrize(
    ("texts", "count"),
    [
        (["n + 1"], 1),
        (["broadcast(n, m)"], 3),
        (["broadcast(n, m)", "2*broadcast(n, m) + k"], 3),
        (["broadcast(n, m, k)"], 7),
        (["broadcast(n, m)", "broadcast(m, k)"], 7),
        (["broadcast(n + 1, n + 2)"], 1),
        (["broadcast(2*n, m)"], 2),
        (["broadcast(n, m) if k == 0 else 7"], 4),
    ],
    ids=str,
)
def test_every_case_is_right_and_reached(texts, count):
    assert check(texts) == (count, count)


@given(st.lists(BROADCASTS, min_size=1, max_size=2))
def test_random_broadcasts(texts):
    try:
        check(texts)
    except ss.InputError:  # constants that do not broadcast
        return
    except ss.ShapeError:
        assert all(None in [value(ss.dim(text), sizes) for text in texts] for sizes in POINTS)


def test_requirements_prune_cases_of_tensors():
    values = {"y": ss.Tensor(["broadcast(n, m)", 4], "float32")}
    found = broadcast_cases(values, require="n >= 2")
    assert [case.values["y"].shape[0] for case in found.cases] in (
        [*ss.symbols("n n")],
        [*ss.symbols("m n")],
    )
    assert found({"n": 3, "m": 1}) == (1, ((3, 4),))
    with pytest.raises(ValueError, match="n >= 2 is required, but n = 1"):
        found({"n": 1, "m": 1})


def test_the_cap_is_an_error():
    texts = ["broadcast(a, b)", "broadcast(c, d)"]
    assert len(broadcast_cases(texts, max_cases=9).cases) == 9
    with pytest.raises(ss.LimitError, match="more than 8 cases"):
        broadcast_cases(texts, max_cases=8)


def test_no_case_at_all():
    with pytest.raises(ss.ShapeError, match="no sizes"):
        broadcast_cases(["broadcast(n + 2, n + 3)"])


def test_sizes_that_give_a_negative_dim_fall_in_no_case():
    found = broadcast_cases([["broadcast(m, n) - 3"]])
    assert found({"m": 1, "n": 4})[1] == ((1,),)
    with pytest.raises(ValueError, match="is required to compute result 0"):
        found({"m": 1, "n": 2})


def test_cases_pickle_after_they_were_used():
    found, sizes = broadcast_cases(["broadcast(m, n)"]), {"m": 1, "n": 4}
    assert found(sizes) == pickle.loads(pickle.dumps(found))(sizes) == (1, (4,))
