"""How a user's rule gets its arguments."""

import pytest

torch = pytest.importorskip("torch")

import shapesym as ss  # noqa: E402
from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import export  # noqa: E402


@pytest.fixture(scope="module")
def program():
    return export(lambda x: x.topk(x.shape[0] - 1, 0)[1], ["n,3"], {"n": 5})


def like_a_built_in_rule(facts, x: ss.Tensor, count: ss.Dim, axis: int):
    return ss.ops.top_k(facts, x, count, axis)


def by_keyword(facts, x, *, k: ss.Dim, dim):
    return ss.ops.top_k(facts, x, k, dim)


def as_in_any_host(facts, x, k, largest, dim=-1):
    assert largest is True
    return ss.TensorList(ss.ops.top_k(facts, x, k.data[0], dim))


@pytest.mark.parametrize("rule", [like_a_built_in_rule, by_keyword, as_in_any_host])
def test_each_convention_gives_the_same(program, rule):
    rules = ss.Registry()
    rules.add("aten.topk", rule)
    analysis = analyze(program[0], inputs=program[1], registry=rules, strict=True)
    assert list(map(str, analysis.outputs.values())) == ["int64[n - 1, 3]"]
