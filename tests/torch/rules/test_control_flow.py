"""Subgraphs, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402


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
