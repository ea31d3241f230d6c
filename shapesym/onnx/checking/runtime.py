"""Running a model in onnxruntime so that every top-level value can be seen."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
from onnx import GraphProto, ModelProto, TensorProto, helper

from shapesym.onnx.checking.weights import gather_weights
from shapesym.onnx.external import ModelFolder
from shapesym.onnx.types import tensor_type_in
from shapesym.values import Tensor, Value

_SAFE_IR_VERSION = 10  # onnx is often ahead of onnxruntime, which refuses by the number alone
_NOT_IN_NUMPY = re.compile(r"bfloat16|float[468]|int[24]\b")
_SHAPE_SUFFIX = "/shapesym_shape"
_NOISE = re.compile(
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ .*?\)( const)? (?=[A-Z\[])"
)


class Refusal(Exception):
    """onnxruntime will not load a model, or will not run it on some inputs."""


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise Refusal(" ".join(_NOISE.sub("", str(error)).split())) from None


class Runtime:
    """`made_up` counts the weights that were missing."""

    def __init__(
        self, model: ModelProto, values: Mapping[str, Value], folder: ModelFolder | None
    ) -> None:
        exposed = ModelProto()
        exposed.CopyFrom(model)
        exposed.ir_version = min(model.ir_version or _SAFE_IR_VERSION, _SAFE_IR_VERSION)
        _expose(exposed.graph, values)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        self._scratch = TemporaryDirectory(prefix="shapesym-", ignore_cleanup_errors=True)
        weights, self.made_up = gather_weights(exposed, folder, Path(self._scratch.name))
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(weights)
        )
        with _refusals():
            self._session = onnxruntime.InferenceSession(
                exposed.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        self._types = {output.name: output.type for output in self._session.get_outputs()}

    def close(self) -> None:
        self._scratch.cleanup()

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Each node's outputs, as arrays, lists of arrays, or None for an empty optional."""
        names = [name for name, kind in self._types.items() if not _NOT_IN_NUMPY.search(kind)]
        with _refusals():
            found = dict(zip(names, self._session.run(names, feeds), strict=True))
        for name, kind in self._types.items():
            shape = found.pop(name + _SHAPE_SUFFIX, None)
            if shape is not None and name not in found:
                code = TensorProto.DataType.Value(kind.removeprefix("tensor(")[:-1].upper())
                found[name] = Unseen(tuple(shape.tolist()), helper.tensor_dtype_to_np_dtype(code))
        return found


@dataclass(frozen=True)
class Unseen:
    """A tensor whose content onnxruntime cannot hand to NumPy."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _expose(graph: GraphProto, values: Mapping[str, Value]) -> None:
    """Make every value an output, and drop the declared sizes, which may be stale."""
    for info in graph.input:
        for dim in tensor_type_in(info.type).shape.dim:
            dim.Clear()
    names = [name for node in graph.node for name in node.output if name]
    del graph.value_info[:]
    if names:
        del graph.output[:]
    for name in names:
        graph.output.add(name=name)
        dtype = getattr(values[name], "dtype", None)
        if isinstance(values[name], Tensor) and _NOT_IN_NUMPY.search(dtype or ""):
            graph.node.add(op_type="Shape", input=[name], output=[name + _SHAPE_SUFFIX])
            graph.output.add(name=name + _SHAPE_SUFFIX)
