"""Subgraphs, against real runs."""

import itertools
import operator

import pytest

torch = pytest.importorskip("torch")

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402

from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import at, check, compare  # noqa: E402


def test_subgraphs():
    def program(x):
        with torch.no_grad():
            doubled = torch.cat([x, x])
        chosen = torch.cond(x.sum() > 0, lambda a: a.sum(1), lambda a: a[:, 0] * 2, (doubled,))
        _, looped = torch.while_loop(
            lambda i, a: i < 3, lambda i, a: (i + 1, a * 2), (torch.tensor(0), chosen)
        )
        return looped

    assert not check(program, ["n,3"], at("n", (5,), (1,), (2,)))


def test_a_flag_and_a_squeeze_give_cases():
    class Program(torch.nn.Module):
        def forward(self, x, flag):
            return torch.cond(flag, lambda a: torch.cat([a, a]), lambda a: a * 2, (x,)).squeeze(0)

    example, dynamic = (torch.ones(3, 4), torch.tensor(True)), ({0: torch.export.Dim("n")}, None)
    program = torch.export.export(Program(), example, dynamic_shapes=dynamic)
    analysis = analyze(program)
    for n, flag in itertools.product((1, 3), (False, True)):
        (shape,) = analysis.shape_function()({"x": (n, 4), "flag": ()}, {"flag": flag}).values()
        assert shape == Program()(torch.ones(n, 4), flag).shape
    (fixed,) = analyze(program, values={"flag": True}).outputs.values()
    assert str(fixed) == "float32[2*n, 4]"


def test_autocast_leaves_only_dtypes_unknown():
    def program(x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            product = x @ x.T
        return product.float() + 1

    unresolved = check(program, ["n,3"], at("n", (5,), (1,)))
    assert "add" not in unresolved


def test_scan_and_map():
    from torch._higher_order_ops import map as map_rows, scan

    def program(x):
        last, sums = scan(lambda total, row: (total + row, row.sum()), x[0].clone(), x)
        return last, sums, map_rows(lambda row, other: torch.cat([row, other]), x, last)

    assert not check(program, ["n,m"], at("nm", (5, 3), (1, 1), (2, 7)), decompose=[False])


def test_a_subgraph_that_is_called_twice_and_an_associative_scan():
    def module(build, **parts):
        graph = torch.fx.Graph()
        graph.output(build(graph, graph.placeholder("x"), *map(graph.get_attr, parts)))
        return torch.fx.GraphModule(parts, graph)

    def outer(graph, x, twice, add):
        x.meta["val"] = torch.ones(3, 2)
        for _ in range(2):
            call = graph.call_function(torch.ops.higher_order.invoke_subgraph, (twice, "twice", x))
            x = graph.call_function(operator.getitem, (call, 0))
        return graph.call_function(torch.ops.higher_order.associative_scan, (add, [x], ()))

    twice = module(lambda graph, x: [graph.call_function(torch.ops.aten.cat.default, ([x, x],))])
    program = module(
        outer, twice=twice, add=make_fx(lambda a, b: [a + b])(torch.ones(2), torch.ones(2))
    )
    assert not compare(program, analyze(program), [torch.ones(3, 2)], {})
