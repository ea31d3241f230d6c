"""Aliases and writes in place, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402


def test_data_is_forgotten_once_a_view_of_it_is_written():
    def program(x):
        counts = torch.ones(2, dtype=torch.int64)
        counts[0] += x.shape[0]
        return torch.zeros(counts.sum().item())

    assert check(program, ["n"], at("n", (5,), (1,))) <= {"zeros", "full_1"}
