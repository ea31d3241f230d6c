"""Facts and minimal guards from a `ShapeEnv`, against enumeration."""

from itertools import product

import pytest
import sympy

torch = pytest.importorskip("torch")

from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.fx.experimental.symbolic_shapes import ShapeEnv  # noqa: E402

import shapesym as ss  # noqa: E402
from shapesym.torch import analyze, facts_of, from_sympy, minimal_guards  # noqa: E402


@pytest.fixture
def traced():
    """A `ShapeEnv` with redundant guards and asserts, its two sizes and its unbacked integer."""
    env = ShapeEnv()
    a, b = FakeTensorMode(shape_env=env).from_tensor(torch.ones(8, 5), static_shapes=False).shape
    u = env.create_unbacked_symint()
    assert a % 2 == 0 and a % 4 == 0 and a > b and a != b and a * b != 1 and a / 3 > 1.5
    torch._check(u + b >= 0)
    torch._check(u + a >= 0)
    return env, a.node.expr, b.node.expr, u.node.expr


def test_facts_have_ranges_signs_and_guards(traced):
    env, a, b, u = traced
    for claim, by_ranges, by_guards in [
        (b >= 2, True, True),
        (a > b, None, True),
        (u >= 0, None, None),
        (u > -a, None, True),
    ]:
        claim = from_sympy(claim, env)
        assert facts_of(env, guards=False).decide(claim) is by_ranges
        assert facts_of(env).decide(claim) is by_guards


def test_minimal_guards_are_equivalent_and_each_is_needed(traced):
    env, *symbols = traced
    every = [guard.expr for guard in env.guards]
    every += [check.expr for checks in env.deferred_runtime_asserts.values() for check in checks]
    before, kept = list(env.guards), minimal_guards(env)
    assert env.guards == before and set(kept) < set(every)
    grid = product((4, 6, 8, 9), (2, 7, 9), (-9, -3, 1))
    points = [dict(zip(symbols, map(sympy.Integer, point), strict=True)) for point in grid]
    holds = {e: {i for i, point in enumerate(points) if e.xreplace(point)} for e in every}

    def allowed(expressions):
        return set.intersection(*[holds[e] for e in expressions])

    assert allowed(kept) == allowed(every)
    assert all(allowed(set(kept) - {e}) > allowed(kept) for e in kept)


def test_an_unbacked_integer_in_a_shape_may_be_negative():
    env = ShapeEnv()
    u = env.create_unbacked_symint()
    torch._check(u >= -3)
    graph = torch.fx.Graph()
    with FakeTensorMode(shape_env=env):
        graph.placeholder("x").meta["val"] = torch.empty(u + 3)
    graph.output(graph.call_function(torch.ops.aten.slice.Tensor, (*graph.nodes, 0, 0, 2)))
    analysis = analyze(torch.fx.GraphModule({}, graph))
    assert ss.evaluate(analysis.inputs["x"].shape[0], {"x_dim0_root": -2}) == 1
    assert ss.evaluate(analysis["slice_tensor"].shape[0], {"x_dim0_root": -2}) == 1


@pytest.mark.filterwarnings("error")
def test_an_unbacked_integer_is_a_size_once_its_range_says_so():
    env = ShapeEnv()
    u = env.create_unbacked_symint()
    assert not from_sympy(u.node.expr, env).is_size
    torch._check(u >= 0)
    assert from_sympy(u.node.expr, env).is_size


def test_anything_else_is_refused():
    with pytest.raises(ss.InputError, match="expected a ShapeEnv, not NoneType"):
        minimal_guards(None)
