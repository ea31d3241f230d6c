"""The calls of ATen operators that PyTorch's own operator database makes, as graphs of one node.

Recording a call takes microseconds where exporting it takes a tenth of a second.
"""

import random
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

import shapesym.torch
from tests.support.torch_runs import Judge


class Call(NamedTuple):
    overload: Any
    leaves: list
    spec: Any

    @classmethod
    def of(cls, overload, *args, **kwargs):
        return cls(overload, *pytree.tree_flatten((args, kwargs)))

    @property
    def tensors(self):
        return [leaf for leaf in self.leaves if isinstance(leaf, torch.Tensor)]

    def arguments(self, tensors):
        rest = iter(tensors)
        leaves = [next(rest) if isinstance(x, torch.Tensor) else x for x in self.leaves]
        return pytree.tree_unflatten(leaves, self.spec)

    def run(self, tensors):
        args, kwargs = self.arguments([x.clone() for x in tensors])
        return self.overload(*args, **kwargs)


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        leaves, spec = pytree.tree_flatten((args, kwargs or {}))
        leaves = [x.detach().clone() if isinstance(x, torch.Tensor) else x for x in leaves]
        result = overload(*args, **kwargs or {})
        if overload.namespace == "aten":
            self.calls.setdefault(overload, Call(overload, leaves, spec))
        return result


def calls_of(info, dtype, count, seed, *, among=40, backward=False):
    """Some samples' calls as `torch.export` keeps them, or as a `backward` pass makes them."""
    torch.manual_seed(seed)
    samples = list(islice(info.sample_inputs("cpu", dtype, requires_grad=backward), among))
    for sample in random.Random(seed).sample(samples, min(count, len(samples))):
        # Without autograd, operators that are composed of others reach the recorder whole.
        with suppress(Exception), torch.inference_mode(not backward), _Recorder() as recorder:
            results = pytree.tree_leaves(info.op(sample.input, *sample.args, **sample.kwargs))
            if results := [x for x in results if getattr(x, "requires_grad", False)]:
                torch.autograd.backward(results, [torch.ones_like(x) for x in results])
        yield from recorder.calls.values()


@cache
def _dynamic(position, rank, dtype, mode=FakeTensorMode(shape_env=ShapeEnv(duck_shape=False))):  # noqa: B008
    return mode.from_tensor(torch.empty([2] * rank, dtype=dtype), static_shapes=False)


def analyze(call, *, symbolic):
    """The analysis of a call, whose result is `y`. If `symbolic`, no dim of an input is fixed."""
    graph, names = torch.fx.Graph(), {}
    for position, x in enumerate(call.tensors):
        node = graph.placeholder(f"x{position}")
        node.meta["val"] = _dynamic(position, x.dim(), x.dtype) if symbolic else x
        names[node.name] = [f"x{position}_{axis}" for axis in range(x.dim())]
    args, kwargs = call.arguments(list(graph.nodes))
    graph.output(graph.create_node("call_function", call.overload, args, kwargs, name="y"))
    _MODULE._graph = (
        graph  # the setter would generate Python code, which takes longer than the rest
    )
    return shapesym.torch.analyze(_MODULE, inputs=names if symbolic else None)


_MODULE = torch.fx.GraphModule({}, torch.fx.Graph())


def judge(call, analysis, tensors):
    """The `Judge` of a run; None if PyTorch refuses the tensors or an assumption excludes them."""
    sizes = {f"x{i}_{axis}": n for i, x in enumerate(tensors) for axis, n in enumerate(x.shape)}
    verdict = Judge(analysis, sizes)
    if verdict.broken(analysis.assumptions):
        return None
    try:
        result = call.run(tensors)
    except Exception:
        return None
    verdict.value("y", result)
    verdict.finish()
    verdict.wrong += [
        *map(str, analysis.errors),
        *(w for w in analysis.warnings if w.endswith("so its results are unknown")),
    ]
    return verdict


def resized(call):
    """The call's tensors with each distinct size in turn made 0, 1 and one more."""
    for old in sorted({size for x in call.tensors for size in x.shape}):
        for new in sorted({0, 1, old + 1} - {old}):
            yield [filled(x, [new if n == old else n for n in x.shape]) for x in call.tensors]


def filled(x, shape):
    """A tensor of another shape. Its integers are the least of `x`, and so valid as indices."""
    if list(x.shape) == shape or x.layout is not torch.strided:
        return x
    if x.is_floating_point() or x.is_complex():
        return torch.rand(shape).to(x.dtype)
    return torch.full(shape, x.min() if x.numel() else 0, dtype=x.dtype)


def check_call(overload, *args, **kwargs):
    """Assert that a call is resolved and right, on its own sizes and on symbols."""
    call = Call.of(overload, *args, **kwargs)
    call.run(call.tensors)
    for symbolic in (False, True):
        verdict = judge(call, analyze(call, symbolic=symbolic), call.tensors)
        assert symbolic or verdict, "an assumption excludes fixed sizes"
        assert verdict is None or not (verdict.wrong or verdict.open), verdict.analysis.dump()
