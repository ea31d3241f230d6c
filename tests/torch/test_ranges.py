"""Each mismatch that `compare_ranges` names is confirmed by PyTorch itself."""

import pytest

torch = pytest.importorskip("torch")

from shapesym.torch import compare_ranges  # noqa: E402
from tests.support.torch_runs import export  # noqa: E402


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.positions = torch.nn.Embedding(64, 3)

    def forward(self, x):
        return x[0] + self.positions(torch.arange(x.shape[1]))


@pytest.fixture(scope="module")
def program():
    dynamic = [{0: torch.export.Dim("batch", min=3, max=8), 1: torch.export.Dim("seq")}]
    return torch.export.export(Model(), (torch.ones(4, 5, 3),), dynamic_shapes=dynamic)


def test_ranges_stand_side_by_side(program):
    found = compare_ranges(program)
    assert found.declared == {"batch": (3, 8), "seq": (0, None)}
    assert found.accepted == {"batch": (1, None), "seq": (0, 64)}
    assert not found.undecided


def test_what_is_let_through_fails_in_a_kernel(program):
    (mismatch,) = compare_ranges(program).let_through
    assert (str(mismatch.condition), mismatch.origin) == (
        "seq <= 64",
        "aten.embedding.default embedding",
    )
    with pytest.raises(IndexError):
        program.module()(torch.ones(mismatch.shapes["x"]))


def test_what_is_refused_runs_without_the_checks(program):
    refused = compare_ranges(program).refused
    assert [str(mismatch.condition) for mismatch in refused] == ["batch >= 3", "batch <= 8"]
    for mismatch in refused:
        x = torch.ones(mismatch.shapes["x"])
        with pytest.raises(AssertionError, match="Guard failed"):
            program.module()(x)
        program.graph_module(program.state_dict["positions.weight"], x)


class Halves(torch.nn.Module):
    def forward(self, x, y):
        return x[:10].view(2, -1), y[:7] + 1


def test_an_example_breaks_only_the_guard_that_it_is_for():
    dynamic = [{0: torch.export.Dim.AUTO}] * 2
    program = torch.export.export(Halves(), (torch.ones(12), torch.ones(9)), dynamic_shapes=dynamic)
    refused = compare_ranges(program, inputs={"x": "n", "y": "m"}).refused
    assert {str(mismatch.condition) for mismatch in refused} == {"n >= 10", "m >= 7"}
    for mismatch in refused:
        name = "x" if "n" in str(mismatch.condition) else "y"
        with pytest.raises(AssertionError, match=f"Guard failed: {name}"):
            program.module()(*map(torch.ones, mismatch.shapes.values()))


def test_nothing_is_said_to_be_let_through_that_a_guard_on_floats_may_refuse():
    def function(x):
        return torch.ones(64)[torch.arange(x.shape[0])] if x.shape[0] ** 0.5 < 7.5 else x

    program, names = export(function, ["n"], {"n": 5})
    with pytest.raises(AssertionError, match="Guard failed"):
        program.module()(torch.ones(65))
    assert not compare_ranges(program, inputs=names).let_through
