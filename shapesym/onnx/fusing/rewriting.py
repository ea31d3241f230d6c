"""The walk that points each use of a tensor of sizes at one fused computation of it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from onnx import GraphProto, ModelProto, NodeProto
from onnx.helper import make_node

from shapesym.dims import Dim, Formula, ge
from shapesym.engine import GraphResult, Node
from shapesym.engine.input_values import numbers_of
from shapesym.facts import Facts
from shapesym.onnx.functions import callee, functions_of
from shapesym.onnx.fusing.builder import Arithmetic, Builder, Inexpressible, Ref, Scope
from shapesym.onnx.graphs import (
    copy_of,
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
_FILLING = ("ConstantOfShape", "Expand", "Range", "Tile")  # where sizes end, and data starts


class _Frame(NamedTuple):
    """What the nodes of one graph can see."""

    values: ChainMap[str, Value]
    renames: dict[str, str]
    sources: Sources
    computed: dict[Value, Ref | None]


def fuse_sizes(model: ModelProto, found: GraphResult, facts: Facts) -> ModelProto:
    """The model rewritten with no more shape nodes, given its values and what holds in its runs.

    Computing each formula from the inputs' shapes wins by far in a model that repeats itself. In a
    small one a formula can be longer than its chain, and then only the repeats are removed.
    """
    if has_optionals(found.graph):
        found = _without_optionals(found, may_be_optional(found.graph))
    before = shape_nodes(model.graph)
    recomputed = _Rewriter(copy_of(model), facts).run(found)
    if len(shape_nodes(recomputed.graph)) <= len(before):
        return recomputed
    return _Rewriter(model, facts, {name for node in before for name in node.output}).run(found)


def shape_nodes(graph: GraphProto, outer: Mapping[str, bool] | None = None) -> list[NodeProto]:
    """The nodes that read a shape, or compute from shapes and constants alone.

    `outer` has the values that need no data: True for those from shapes, False for constants.
    """
    from_shapes = {**(outer or {}), "": False, **{t.name: False for t in graph.initializer}}
    found = []
    for node in graph.node:
        reads_shape = node.op_type in ("Shape", "Size")
        needs_no_data = node.op_type not in _FILLING and from_shapes.keys() >= {*node.input}
        if bodies := [body for _, body in subgraphs(node)]:
            found += [inner for body in bodies for inner in shape_nodes(body, from_shapes)]
        elif reads_shape or needs_no_data:
            is_counted = reads_shape or any(map(from_shapes.get, node.input))
            from_shapes.update(dict.fromkeys(node.output, is_counted))
            if is_counted:
                found.append(node)
    return found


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
    """Computes each tensor of sizes anew. Given `chains`, it only folds and shares those values."""

    def __init__(self, model: ModelProto, facts: Facts, chains: Set[str] | None = None) -> None:
        self._model, self._chains = model, chains
        self._builder = Builder(model)
        self._functions = functions_of(model)
        self._arithmetic = Arithmetic(self._builder, facts)
        self._target = cache(lambda op, before, after: _TARGETS[op](facts, before, after))

    def run(self, found: GraphResult) -> ModelProto:
        graph = self._model.graph
        self.rewrite(graph, found, _Frame(ChainMap(), {}, Sources(with_data=False), {}))
        remove_dead(graph)
        return self._model

    def rewrite(self, graph: GraphProto, found: GraphResult, outer: _Frame) -> None:
        values, sources = outer.values.new_child(found.values), sources_inside(outer.sources, found)
        frame = _Frame(values, visible_in(graph, outer.renames), sources, {})
        scope, own = Scope(), defined_in(graph)
        self._builder.scopes.append(scope)
        for proto, node in in_order(graph, found):
            outputs = outputs_of(found, node)
            fused = {n: ref.name for n, v in outputs.items() if (ref := self._fused(n, v, frame))}
            if fused and len(fused) == len(outputs):
                frame.renames.update(fused)
            elif self._keep(proto, node, found, frame):
                scope.nodes.append(proto)
                sources.offer(outputs)
                if self._chains is not None:
                    self._offer_for_reuse(outputs, frame)
        for name in dict.fromkeys(info.name for info in graph.output):
            if name in frame.renames and name in own:
                scope.nodes.append(make_node("Identity", [frame.renames.pop(name)], [name]))
        for info in graph.output:  # a subgraph may return an outer value as it is
            info.name = frame.renames.get(info.name, info.name)
        replace_items(graph.node, self._builder.scopes.pop().nodes)

    def _offer_for_reuse(self, outputs: dict[str, Value], frame: _Frame) -> None:
        for name, value in outputs.items():
            if _holds_sizes(value) and self._builder.names.definitions[name] == 1:
                frame.computed.setdefault(value, Ref(name, len(self._builder.scopes) - 1))

    def _fused(self, name: str, value: Value, frame: _Frame) -> Ref | None:
        if not isinstance(value, Tensor) or value.data is None:
            return None
        if self._chains is None:
            return self._computed(value, frame)
        if name not in self._chains:
            return None
        return self._computed(value, frame) if numbers_of(value) else frame.computed.get(value)

    def _computed(self, value: Tensor, frame: _Frame) -> Ref | None:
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
                and (ref := self._computed(Tensor([len(after)], "int64", after), frame))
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


def _holds_sizes(value: Value) -> bool:
    """Whether a value is known to the last element, so that another like it is the same."""
    if not isinstance(value, Tensor) or value.optional or value.dtype is None:
        return False
    return all(isinstance(item, (int, Formula)) for item in value.data or [None])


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
