"""`meta["val"]` is trusted only under the ranges and guards that it rests on."""

import pytest

torch = pytest.importorskip("torch")

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402

import shapesym as ss  # noqa: E402
from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import compare, export, reloaded  # noqa: E402


@torch.library.custom_op("shapesym_guards::differences", mutates_args=())
def differences(x: torch.Tensor) -> torch.Tensor:
    return x.diff()


differences.register_fake(lambda x: x.new_empty(x.shape[0] - 1))


def claims(analysis, function, sizes):
    """The sizes at which the assumptions hold, having checked the result's length at each."""
    (length,) = analysis["differences"].shape
    held = [
        n for n in sizes if all(ss.evaluate(a.condition, {"n": n}) for a in analysis.assumptions)
    ]
    assert [ss.evaluate(length, {"n": n}) for n in held] == [
        len(function(torch.ones(n))) for n in held
    ]
    return held


@pytest.mark.parametrize(("example", "other"), [(5, 20), (20, 5)])
def test_a_trusted_size_lists_its_range(example, other):
    def function(x):
        return differences(x[:10])

    program, names = export(function, ["n"], {"n": example})
    analysis = analyze(program, inputs=names)
    assert analysis.result.trusted == ["differences"]
    held = claims(analysis, function, range(1, 30))
    assert example in held and other not in held
    assert analyze(program, inputs={"inputs_0": [other]})["differences"].shape is None


def test_a_size_that_an_assumption_hides_from_the_operands_counts_too():
    program, names = export(lambda x: differences(x[:10]), ["n"], {"n": 20})
    assert analyze(program, inputs=names, assume=["n == 5"])["differences"].shape is None
    assert analyze(program, inputs=names, assume=["n >= 15"])["differences"].shape == (9,)


def test_a_python_number_without_a_rule_promotes_as_a_number():
    def function(x):
        return x * torch._sym_sin(torch.sym_float(x.shape[0]))

    program = make_fx(function, tracing_mode="symbolic")(torch.arange(5))
    analysis = analyze(program, inputs={"x_1": "n"})
    assert analysis.result.trusted
    assert not compare(program, analysis, [torch.arange(7)], {"n": 7})


class Padded(torch.nn.Module):
    def forward(self, x, y):
        return differences(x.view(-1, 2)[:, 0] if x.shape[0] % 4 == 0 else x), y[:, :-1].clone()


def test_guards_count_too_even_after_loading_and_only_on_the_sizes_concerned():
    dynamic = [{0: torch.export.Dim.AUTO}, {1: torch.export.Dim.AUTO}]
    examples = torch.ones(8), torch.ones(3, 5)
    program = torch.export.export(Padded(), examples, dynamic_shapes=dynamic)
    loaded, names = reloaded(program), {"x": "n", "y": "3,m"}
    # Loading or decomposing may add guards to the new `ShapeEnv`, which lacks the saved ones.
    assert loaded.graph.find_nodes(op="placeholder")[1].meta["val"].shape[1] % 7 != 3
    assert analyze(loaded.graph_module, inputs=names)["differences"].shape is None
    for own in (program, loaded):
        analysis = analyze(own, inputs=names)
        assert analysis.facts.proves("n % 4 == 0")
        assert not analysis.facts.proves("m >= 1")
        assert str(analysis["differences"]) == "float32[n // 2 - 1]"


def test_an_empty_cache_is_not_assumed_away_for_trust():
    program, names = export(lambda x: differences(x), ["n"], {"n": 5})
    analysis = analyze(program, inputs=names, may_be_empty=["n"])
    assert not analysis.assumptions
    assert (analysis["differences"].shape, analysis["differences"].dtype) == (None, "float32")
