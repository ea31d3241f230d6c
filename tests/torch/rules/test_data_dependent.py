"""Sizes that depend on data, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402


def test_sizes_that_depend_on_data_get_symbols():
    def program(x):
        count = (x > 0).sum().item()
        return x.nonzero(), x[x[:, 0] > 0], x.masked_select(x > 1), torch.zeros(count, 2).flatten()

    unresolved = check(program, ["n,3"], at("n", (5,), (1,), (0,)), decompose=[False])
    assert unresolved == {"nonzero", "index", "masked_select", "zeros", "flatten"}
