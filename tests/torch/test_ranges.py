"""Each mismatch that `compare_ranges` names is confirmed by PyTorch itself."""

import pytest

torch = pytest.importorskip("torch")

from shapesym.torch import compare_ranges  # noqa: E402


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
