"""The ways to split, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_database import check_call  # noqa: E402
from tests.support.torch_runs import at, check  # noqa: E402


def test_chunk_split_and_tensor_split_each_cut_their_own_way():
    def fixed(x):  # exporting `tensor_split` fixes the size that it cuts
        return x.chunk(4, 1), x.tensor_split(4, 1), x.split(4, 1), x.tensor_split([2, -1, 7], 1)

    def dynamic(x):
        return x.chunk(4), x.split(4)

    assert not check(fixed, ["n,6"], at("n", (3,), (1,)))
    assert not check(dynamic, ["n"], at("n", (6,), (5,), (9,), (12,)), decompose=[False])
    assert not check(lambda x: x.chunk(4), ["n"], at("n", (6,), (3,), (5,), (9,), (0,)), [False])


@pytest.mark.parametrize("size", [9, 6, 1, 0])
def test_tensor_split_of_a_named_size(size):
    check_call(torch.ops.aten.tensor_split.sections, torch.ones(size), 4)
