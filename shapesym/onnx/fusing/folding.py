"""Constant folding for static builds: masks, position tables and all else that sizes decide.

onnxruntime computes each node. NumPy would round a logarithm or a resize otherwise, and T5 makes
indices of the one, as DETR makes a mask of the other.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from importlib.util import find_spec
from math import prod
from typing import TypeAlias

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper
from onnx.numpy_helper import from_array, to_array

from shapesym.engine import GraphResult
from shapesym.engine.input_values import numbers_of
from shapesym.limits import MAX_FOLDED_BYTES, MAX_FOLDED_ELEMENTS
from shapesym.onnx.graphs import (
    Names,
    defined_in,
    in_order,
    is_standard,
    keep_named,
    rename,
    replace_items,
    subgraphs,
)
from shapesym.onnx.schemas import opset_versions
from shapesym.onnx.tensors import ModelFolder
from shapesym.onnx.types import DTYPE_CODES
from shapesym.transforms.fuse import outputs_of, regions_that_ran
from shapesym.values import RankedTensorArray, Tensor, TensorList, Value
from shapesym.values.elements import INTEGER_RANGES
from shapesym.values.variants import constant_count

# Random numbers, optionals, and the quantisation that compilers read from the graph.
_NEVER_FOLDED = """Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform
RandomUniformLike Optional DequantizeLinear QuantizeLinear""".split()  # noqa: SIM905
# Only a run tells their size, which the operands bound.
_SELECTING = ("Compress", "NonZero", "Unique")
_NO_SIZES = Tensor([0], "int64")
_LAST_IR_VERSION = 10  # that every supported onnxruntime loads

# What defines a constant: a tensor, or for a sequence its nodes and their tensors.
_Recipe: TypeAlias = list[TensorProto | NodeProto]


class ConstantFolder:
    """Replaces nodes on constants alone by their results.

    `weights` has the content of the main graph's large initializers, which `model` lacks.
    """

    def __init__(
        self, model: ModelProto, weights: Mapping[str, TensorProto], folder: ModelFolder | None
    ) -> None:
        self._model, self._weights, self._folder = model, weights, folder
        self._room = MAX_FOLDED_BYTES
        self.warnings: list[str] = []

    def fold(self, found: GraphResult) -> bool:
        """Fold the model in place, given its values, and say whether it has changed."""
        opset = opset_versions(self._model.opset_import).get("", 0)
        if self._model.ir_version < 4 and opset < 9:  # it has no way to store integers
            return False
        self._definitions = Names(self._model.graph).definitions
        return self._fold(self._model.graph, found, ChainMap())

    def _fold(
        self, graph: GraphProto, found: GraphResult, outer: ChainMap[str, _Recipe | None]
    ) -> bool:
        known = outer.new_child(dict.fromkeys(defined_in(graph)))
        weights = {} if outer else self._weights
        for tensor in graph.initializer:
            if tensor.name in found.graph.constants:
                known[tensor.name] = [weights.get(tensor.name, tensor)]
        stored, is_changed = _Stored(graph, self._model.ir_version, self._definitions), False
        for proto, node in in_order(graph, found):
            outputs, regions = outputs_of(found, node), regions_that_ran(found, node)
            for name, inner in subgraphs(proto):
                if name in regions and is_standard(proto, "If", "Loop", "Scan"):
                    is_changed |= self._fold(inner, regions[name], known)
            results = [] if node.regions else self._results(proto, outputs, known)
            if results and not (proto.op_type == "Constant" and stored.needs_node(results[0])):
                self._room -= sum(map(stored.add, results))
                is_changed = True
            else:
                stored.nodes.append(proto)
        if is_changed:
            stored.finish()
        return is_changed

    def _results(
        self, node: NodeProto, outputs: dict[str, Value], known: ChainMap[str, _Recipe | None]
    ) -> list[TensorProto]:
        """The tensors to store in place of a node. All its constant results become `known`."""
        if not is_standard(node, node.op_type) or node.op_type in _NEVER_FOLDED:
            return []
        if node.op_type == "Shape" and [*outputs.values()] == [_NO_SIZES]:  # which has no data
            empty = helper.make_tensor(node.output[0], TensorProto.INT64, [0], [])
            known[empty.name] = [empty]
            return [empty]
        operands = [known.get(name) for name in node.input if name]
        may_be_optional = node.op_type == "Identity" and None in operands
        tracked = [_of_tracked_data(name, value) for name, value in outputs.items()]
        if all(tracked) and not may_be_optional:  # fusing makes constants of those
            known.update(zip(outputs, tracked, strict=True))
            return []
        if None in operands or self._room <= 0:
            return []
        recipe = [*{id(part): part for each in operands for part in each or ()}.values(), node]
        if all(isinstance(value, (TensorList, RankedTensorArray)) for value in outputs.values()):
            known.update(dict.fromkeys(outputs, recipe))
            return []
        results = self._evaluated(recipe, outputs) if _are_small(node, outputs) else []
        known.update({tensor.name: [tensor] for tensor in results})
        return results

    def _evaluated(self, recipe: _Recipe, outputs: dict[str, Value]) -> list[TensorProto]:
        """Nothing if a weight is not at hand, or onnxruntime does not give what was inferred."""
        if not find_spec("onnxruntime"):
            self.warnings = ["nodes on constants stay, since folding needs shapesym[check]"]
            return []
        nodes = [part for part in recipe if isinstance(part, NodeProto)]
        graph = GraphProto(name="g", node=nodes, output=[ValueInfoProto(name=n) for n in outputs])
        graph.initializer.extend(part for part in recipe if isinstance(part, TensorProto))
        attributes = (a.t for node in graph.node for a in node.attribute if a.HasField("t"))
        if not all(map(self._load, (*graph.initializer, *attributes))):
            return []
        results = self._run(graph)
        if not all(map(_is_as_inferred, results, outputs.values())):
            return []
        # Between nodes onnxruntime keeps float16 in float32, so a stored result must be exact.
        if any(tensor.data_type == TensorProto.FLOAT16 for tensor in results):
            wide = self._run(_in_float32(graph))
            if not wide or not all(map(_are_equal, results, wide)):
                return []
        return results

    def _run(self, graph: GraphProto) -> list[TensorProto]:
        import onnxruntime

        model = ModelProto(ir_version=_LAST_IR_VERSION, graph=graph)
        model.opset_import.add(version=opset_versions(self._model.opset_import)[""])
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
            return list(map(from_array, session.run(None, {}), (o.name for o in graph.output)))
        except Exception:  # onnxruntime's errors share no narrower class
            return []

    def _load(self, tensor: TensorProto) -> bool:
        """Move external data into a tensor, and say whether it has its content now."""
        if tensor.data_location != TensorProto.EXTERNAL:
            return True
        dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        if self._folder is None or dtype.kind not in "biuf":
            return False
        if (content := self._folder.read(tensor, prod(tensor.dims) * dtype.itemsize)) is None:
            return False
        del tensor.external_data[:]
        tensor.data_location, tensor.raw_data = TensorProto.DEFAULT, content
        return True


class _Stored:
    """The nodes that a graph keeps and the tensors that it gains, each distinct one once."""

    def __init__(self, graph: GraphProto, ir_version: int, definitions: Mapping[str, int]) -> None:
        self._graph, self._ir_version, self._definitions = graph, ir_version, definitions
        self._outputs = {info.name for info in graph.output}
        self._first: dict[object, str] = {}
        self._repeats: dict[str, str] = {}
        self.nodes: list[NodeProto] = []

    def needs_node(self, tensor: TensorProto) -> bool:
        """Few runtimes return an initializer, and before IR version 4 it must be an input."""
        return tensor.name in self._outputs or self._ir_version < 4

    def add(self, tensor: TensorProto) -> int:
        """Returns by how many bytes the graph has grown."""
        name = tensor.name
        if tensor.raw_data and name not in self._outputs and self._definitions[name] == 1:
            first = self._first.setdefault((tensor.data_type, *tensor.dims, tensor.raw_data), name)
            if first != name:
                self._repeats[name] = first
                return 0
        if self.needs_node(tensor):
            self.nodes.append(helper.make_node("Constant", [], [name], value=tensor))
        else:
            self._graph.initializer.append(tensor)
        return len(tensor.raw_data)

    def finish(self) -> None:
        graph = self._graph
        replace_items(graph.node, self.nodes)
        keep_named(
            graph.value_info, {info.name for info in graph.value_info} - self._repeats.keys()
        )
        rename(graph, self._repeats)


def _of_tracked_data(name: str, value: Value) -> _Recipe | None:
    """Not for floats, whose tracked data has no negative zero."""
    if not isinstance(value, Tensor) or value.optional or (numbers := numbers_of(value)) is None:
        return None
    if value.dtype not in ("bool", *INTEGER_RANGES) or value.dtype not in DTYPE_CODES:
        return None
    return [helper.make_tensor(name, DTYPE_CODES[value.dtype], value.shape, numbers)]  # type: ignore[arg-type]


def _in_float32(graph: GraphProto) -> GraphProto:
    """A graph, changed in place to hold and cast to float32 where it did float16."""
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(from_array(to_array(tensor).astype("float32"), tensor.name))
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    return graph


def _are_equal(a: TensorProto, b: TensorProto) -> bool:
    return np.array_equal(to_array(a), to_array(b), equal_nan=True)


def _are_small(node: NodeProto, outputs: dict[str, Value]) -> bool:
    counts = [constant_count(getattr(value, "shape", None)) for value in outputs.values()]
    if None in counts:
        return node.op_type in _SELECTING
    return all((count or 0) <= MAX_FOLDED_ELEMENTS for count in counts)


def _is_as_inferred(tensor: TensorProto, value: Value) -> bool:
    if not isinstance(value, Tensor) or value.rank != len(tensor.dims):
        return False
    pairs = zip(value.shape or (), tensor.dims, strict=True)
    fits = all(size == real or not isinstance(size, int) for size, real in pairs)
    is_small = prod(tensor.dims) <= MAX_FOLDED_ELEMENTS
    return fits and is_small and DTYPE_CODES.get(value.dtype or "") == tensor.data_type
