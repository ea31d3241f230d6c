"""Aliases and writes in place, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import at, check, compare, export  # noqa: E402

F = torch.nn.functional


def test_data_is_forgotten_once_a_view_of_it_is_written():
    def program(x):
        counts = torch.ones(2, dtype=torch.int64)
        counts[0] += x.shape[0]
        return torch.zeros(counts.sum().item())

    assert check(program, ["n"], at("n", (5,), (1,))) <= {"zeros", "full_1"}


def test_a_write_through_an_undeclared_view_makes_data_stale():
    def program(x):
        counts = torch.full((1,), x.shape[0])
        torch.einsum("i->i", counts).add_(1)
        return counts * 2, counts

    exported, names = export(program, ["n"], {"n": 5})
    analysis = analyze(exported, inputs=names)
    compare(exported, analysis, [torch.ones(3)], {"n": 3})
    assert [x.data for x in analysis.outputs.values()] == [None, None]


@pytest.mark.parametrize(
    "same", [lambda y: F.dropout(y, training=False), lambda y: y.contiguous(), lambda y: y.relu_()]
)
def test_a_tensor_that_may_have_been_reshaped_under_another_name_has_no_shape(same):
    def program(x):
        y = x + 1
        same(y).unsqueeze_(0)
        return y * 2

    check(program, ["n,3"], at("n", (5,), (2,)), decompose=[False])


def test_a_write_leaves_other_values_and_later_ones_alone():
    def program(x):
        F.linear(x, x).unsqueeze_(0)
        x.reshape(-1).unsqueeze_(0)
        return x.clone().t_() * 2, x * 2

    assert not check(program, ["n,3"], at("n", (5,), (2,)), decompose=[False])


def test_a_constant_that_one_run_changes_for_the_next_has_no_data():
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.count, self.step = torch.tensor([2]), torch.tensor([3])

        def forward(self):
            before = self.count * 1
            self.count.add_(self.step)
            return before, self.step * 1

    program = torch.export.export(Counter(), ())
    assert program.module()()[0] != program.module()()[0]
    assert [x.data for x in analyze(program).outputs.values()] == [None, (3,)]
