"""The PyTorch host's entry point."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.analysis import Analysis
from shapesym.dims import ConditionLike
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Registry, infer
from shapesym.engine.graph import CacheOperators
from shapesym.engine.input_values import Values
from shapesym.engine.inputs import Shapes, SizeNames
from shapesym.torch.guards import declared_ranges
from shapesym.torch.inputs import Inputs, Program
from shapesym.torch.lookup import Lookup
from shapesym.torch.reader import read

_CACHE_OPERATORS = CacheOperators(
    concats={"aten.cat.default": "dim", "aten.concat.default": "dim"},
    keep_axes=(
        "identity", "aten.clone.default", "aten.contiguous.default", "aten.slice.Tensor",
        "aten.to.dtype", "aten._to_copy.default", "aten.detach.default",
    ),
    move_axes=(
        "aten.view.default", "aten.reshape.default", "aten.transpose.int", "aten.permute.default",
        "aten.select.int", "aten.unsqueeze.default", "aten.stack.default",
    ),
)  # fmt: skip


def analyze(
    exported_program: Program,
    *,
    assume: Iterable[ConditionLike] = (),
    inputs: Shapes | None = None,
    use_range_constraints: bool = False,
    registry: Registry | None = None,
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
) -> Analysis:
    """Infer every node of an exported program, or of a `GraphModule` of ATen operators.

    `inputs` names the dims of inputs, such as `{"tokens": "batch,seq"}`. The program's range
    constraints are assumed only on request, since they exclude sizes that run. The rules of
    `registry` come before the built-in ones.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    `values` fixes the content of small inputs, as in `{"use_cache": True}`.
    """
    placeholders = Inputs(exported_program, inputs or {})
    ranges = declared_ranges(placeholders) if use_range_constraints else []
    rules = Lookup(registry or Registry())
    graph = read(placeholders, rules)
    graph.cache_operators = _CACHE_OPERATORS
    assume = [*conditions_in(assume), *(bound.condition for bound in ranges)]
    return Analysis(infer(graph, rules, assume, strict, may_be_empty, values))
