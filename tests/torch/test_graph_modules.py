"""Graphs from `make_fx`, `aot_export_module` and `torch.compile`, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from torch._dynamo.backends.common import aot_autograd  # noqa: E402
from torch._functorch.aot_autograd import aot_export_module  # noqa: E402
from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.fx.experimental.symbolic_shapes import ShapeEnv  # noqa: E402

import shapesym as ss  # noqa: E402
from shapesym.torch import analyze  # noqa: E402
from tests.support.torch_runs import at, compare, tensors  # noqa: E402

nn, F = torch.nn, torch.nn.functional


@pytest.mark.filterwarnings("error::shapesym.SignWarning")
def test_make_fx_with_an_integer_and_constants():
    counts = torch.tensor([1, 2])

    def function(x, k):
        return x[k:].repeat(2, 1), torch.tensor([2, 3]) * counts

    module = make_fx(function, tracing_mode="symbolic", _allow_non_fake_inputs=True)(
        torch.ones(7, 3), 2
    )
    analysis = analyze(module, inputs={"x_1": "n,m"})
    counts += 1  # a captured tensor may change, unlike a literal
    assert str(analysis["lift_fresh_copy"]) == "int64[2] = [2, 3]"
    for n, k in [(7, 2), (4, -1), (2, 5)]:
        compare(module, analysis, [torch.ones(n, 5), k], {"n": n, "m": 5, "k_1[0]": k})


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.out = nn.Conv2d(3, 4, 3, 2), nn.LayerNorm(4), nn.Linear(4, 4)

    def forward(self, image, labels):
        x = F.max_pool2d(self.conv(image).relu(), 2)
        x = self.norm(x.flatten(2).mT)[:, None]
        x = F.scaled_dot_product_attention(x, x, x).softmax(-1)
        return (F.cross_entropy(self.out(x.mean((1, 2))), labels),)


def test_joint_forward_and_backward_graph():
    model, shapes = Classifier(), ["b,3,h,w", "int64:b"]
    all_sizes = at("bhw", (5, 17, 23), (1, 5, 5), (2, 10, 8))
    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
    examples = [mode.from_tensor(x, static_shapes=False) for x in tensors(shapes, all_sizes[0])]
    module, signature = aot_export_module(model, examples, trace_joint=True, output_loss_index=0)
    image, _ = signature.user_inputs
    analysis = analyze(module, inputs={image: "b,3,h,w"}, strict=True)
    assert not analysis.warnings
    gradients = list(analysis.outputs.values())[1:]
    assert [x.shape for x in gradients] == [x.shape for x in model.parameters()]
    for sizes in all_sizes:
        assert not compare(module, analysis, [*model.parameters(), *tensors(shapes, sizes)], sizes)


def test_a_compiler_backend_gets_both_passes_and_adds_no_guard():
    found = []

    def compiler(module, examples):
        shape_env = next(x.node.shape_env for x in examples if isinstance(x, torch.SymInt))
        guards = list(shape_env.guards)
        found.append(analyze(module, strict=True))
        assert shape_env.guards == guards
        return module.forward

    function = torch.compile(
        lambda x: torch.special.i0e(torch.cat([x, x])).sum(1),
        backend=aot_autograd(fw_compiler=compiler),
        dynamic=True,
    )
    function(torch.ones(5, 3, requires_grad=True)).sum().backward()
    forward, backward = found
    (x,) = [value for value in forward.inputs.values() if value.rank == 2]
    assert next(iter(forward.outputs.values())) == ss.Tensor([2 * x.shape[0]], "float32")
    assert not forward.warnings and not backward.warnings
    assert not backward.result.fresh_symbols


@pytest.mark.parametrize(
    "trace", [torch.fx.symbolic_trace, lambda f: torch.fx.symbolic_trace(f).graph]
)
def test_a_graph_of_python_calls_is_refused(trace):
    with pytest.raises(ss.InputError, match=r"ATen operators|GraphModule"):
        analyze(trace(lambda x: x + 1))
