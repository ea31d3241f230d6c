"""The walk that points each use of a tensor of sizes at one fused computation of it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from onnx import GraphProto, ModelProto, NodeProto
from onnx.helper import make_node

from shapesym.dims import Dim, ge
from shapesym.engine import GraphResult, Node
from shapesym.facts import Facts
from shapesym.onnx.functions import callee, functions_of
from shapesym.onnx.fusing.builder import Arithmetic, Builder, Inexpressible, Ref, Scope
from shapesym.onnx.graphs import (
    defined_in,
    has_optionals,
    in_order,
    is_standard,
    keep_named,
    may_be_optional,
    remove_dead,
    rename,
    replace_items,
    subgraphs,
    visible_in,
)
from shapesym.reification import Sources
from shapesym.transforms.fuse import outputs_of, regions_that_ran, sources_inside
from shapesym.values import Shape, Tensor, Value
from shapesym.values.variants import constant_count

# Size arithmetic that has no integer formula, such as a square root, is at least done only once.
_SHAREABLE = """Abs Add Cast CastLike Ceil Concat Constant Div Equal Exp Floor Gather Greater Less
Log Max Min Mod Mul Neg Not Pow Reciprocal ReduceProd Reshape Round Shape Size Slice Sqrt Squeeze
Sub Unsqueeze Where""".split()  # noqa: SIM905
_MAX_SHARED_ELEMENTS = 8


class _Frame(NamedTuple):
    """What the nodes of one graph can see."""

    values: ChainMap[str, Value]
    renames: dict[str, str]
    sources: Sources
    computed: dict[Value, Ref | None]


def fuse_sizes(model: ModelProto, found: GraphResult, facts: Facts) -> None:
    """Rewrite a model in place, given its values and what holds in its runs."""
    outside = _Frame(ChainMap(), {}, Sources(with_data=False), {})
    if has_optionals(found.graph):
        found = _without_optionals(found, may_be_optional(found.graph))
    _Rewriter(model, facts).rewrite(model.graph, found, outside)
    remove_dead(model.graph)


def _without_optionals(found: GraphResult, optionals: set[str]) -> GraphResult:
    """Hide the values that may be optionals: no tensor can replace one, and Shape takes none."""
    regions = {
        node: {
            name: _without_optionals(inner, {*inner.graph.inputs, *may_be_optional(inner.graph)})
            for name, inner in regions_that_ran(found, node).items()
        }
        for node in found.regions
    }
    values = found.values | dict.fromkeys(optionals & found.values.keys(), Tensor(None))
    return replace(found, values=values, regions=regions)


class _Rewriter:
    def __init__(self, model: ModelProto, facts: Facts) -> None:
        self._builder = Builder(model)
        self._functions = functions_of(model)
        self._arithmetic = Arithmetic(self._builder, facts)
        self._target = cache(lambda op, before, after: _TARGETS[op](facts, before, after))

    def rewrite(self, graph: GraphProto, found: GraphResult, outer: _Frame) -> None:
        values, sources = outer.values.new_child(found.values), sources_inside(outer.sources, found)
        frame = _Frame(values, visible_in(graph, outer.renames), sources, {})
        scope, own = Scope(), defined_in(graph)
        self._builder.scopes.append(scope)
        for proto, node in in_order(graph, found):
            outputs = outputs_of(found, node)
            fused = {n: ref.name for n, v in outputs.items() if (ref := self._fused(v, frame))}
            if fused and len(fused) == len(outputs):
                frame.renames.update(fused)
            elif self._keep(proto, node, found, frame):
                scope.nodes.append(proto)
                sources.offer(outputs)
        for name in dict.fromkeys(info.name for info in graph.output):
            if name in frame.renames and name in own:
                scope.nodes.append(make_node("Identity", [frame.renames.pop(name)], [name]))
        for info in graph.output:  # a subgraph may return an outer value as it is
            info.name = frame.renames.get(info.name, info.name)
        replace_items(graph.node, self._builder.scopes.pop().nodes)

    def _fused(self, value: Value, frame: _Frame) -> Ref | None:
        if not isinstance(value, Tensor) or value.data is None:
            return None
        if value not in frame.computed and (tensor := frame.sources.express(value)) is not None:
            frame.computed[value] = None
            with suppress(Inexpressible):
                frame.computed[value] = self._arithmetic.tensor(tensor, frame.sources)
        return frame.computed.get(value)

    def _keep(self, proto: NodeProto, node: Node, found: GraphResult, frame: _Frame) -> bool:
        """Give a node its new operands, and say whether it is still needed."""
        if is_standard(proto, *_TARGETS) and len(proto.input) == 2:
            with suppress(Inexpressible):
                self._use_constant_target(proto, frame)
        proto.input[:] = [frame.renames.get(name, name) for name in proto.input]
        regions = regions_that_ran(found, node)
        for name, inner in subgraphs(proto):
            if name in regions and callee(proto) not in self._functions:
                self.rewrite(inner, regions[name], frame)
            else:
                rename(inner, visible_in(inner, frame.renames))
        return not self._repeats_earlier(proto, frame)

    def _use_constant_target(self, proto: NodeProto, frame: _Frame) -> None:
        x, target, result = (frame.values[name] for name in (*proto.input, proto.output[0]))
        before, after = getattr(x, "shape", None), getattr(result, "shape", None)
        if isinstance(target, Tensor) and all(type(item) is int for item in target.data or [None]):
            # onnxruntime runs a computed target with both 0 and -1, but loads no such constant.
            has_allowzero = any(a.name == "allowzero" and a.i for a in proto.attribute)
            is_refused = has_allowzero and {0, -1} <= set(target.data or ())
            if (
                after
                and is_refused
                and (ref := self._fused(Tensor([len(after)], "int64", after), frame))
            ):
                proto.input[1] = ref.name
            return
        if before is None or after is None:
            return
        if (numbers := self._target(proto.op_type, before, after)) is not None:
            proto.input[1] = self._builder.constant(numbers).name
            keep_named(proto.attribute, ())

    def _repeats_earlier(self, proto: NodeProto, frame: _Frame) -> bool:
        if not is_standard(proto, *_SHAREABLE) or len(proto.output) != 1:
            return False
        (name,) = proto.output
        count = constant_count(getattr(frame.values.get(name), "shape", None))
        if count is None or count > _MAX_SHARED_ELEMENTS:
            return False
        scopes = self._builder.scopes
        attributes = (attribute.SerializeToString() for attribute in proto.attribute)
        key: Any = (proto.op_type, *proto.input, *attributes)
        if earlier := scopes[-1].made.get(key):
            frame.renames[name] = earlier.name
        elif self._builder.names.definitions[name] == 1:
            scopes[-1].made[key] = Ref(name, len(scopes) - 1)
        return earlier is not None


def reshape_target(facts: Facts, before: Shape, after: Shape) -> list[int] | None:
    """Numbers, 0 to copy a size and one -1, which give `after` without `allowzero`."""
    target = []
    for axis, size in enumerate(after):
        if isinstance(size, int) and size > 0:
            target.append(size)
        else:
            target.append(0 if axis < len(before) and facts.equal(size, before[axis]) else -1)
    if -1 not in target:
        return target
    # A -1 cannot be inferred if another size is 0.
    others = [size for size, entry in zip(after, target, strict=True) if entry == 0]
    is_settled = target.count(-1) == 1 and all(facts.proves(ge(size, 1)) for size in others)
    return target if is_settled else None


def expand_target(facts: Facts, before: Shape, after: Shape) -> list[int] | None:
    """Numbers, and 1 to keep a size, which broadcast `before` to `after`."""
    padded: Sequence[Dim] = (1,) * (len(after) - len(before)) + before
    target = []
    for old, new in zip(padded, after, strict=True):
        if not isinstance(new, int) and not facts.equal(old, new):
            return None
        target.append(new if isinstance(new, int) else 1)
    return target


_TARGETS = {"Reshape": reshape_target, "Expand": expand_target}
