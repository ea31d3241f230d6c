"""Running a model in onnxruntime, in a process of its own, since some models crash it."""

from __future__ import annotations

import multiprocessing
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, helper

from shapesym.engine import Result
from shapesym.limits import MAX_DATA
from shapesym.onnx.types import tensor_type_in
from shapesym.values import Tensor

Arrays = Mapping[str, Any]

_NOT_IN_NUMPY = re.compile(r"bfloat16|float[468]|int[24]\b")
_SHAPE_SUFFIX = "/shapesym_shape"
# The status code, and the place in onnxruntime's source with the signature of its function.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|\S+\.(cc|h):\d+ ([^(]*::[^(]*\(([^()]|\([^()]*\))*\)( const)?( \[with .*?\])? )?"
)


class Refusal(Exception):
    """onnxruntime will not load a model, or will not run it on some inputs."""


@dataclass(frozen=True)
class Unseen:
    """A tensor without its content, which is of no interest or which NumPy cannot hold."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Session:
    """An onnxruntime session, which starts again after a crash. `weights` is a folder."""

    def __init__(self, model: ModelProto, weights: Path, *, optimised: bool) -> None:
        self._arguments = (model.SerializeToString(), str(weights), optimised)
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        arguments = (theirs, self._pipe, *self._arguments)
        self._process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        try:
            self._answer()
        except BaseException:
            self.close()
            raise

    def run(self, inputs: Arrays) -> dict[str, Any]:
        """The outputs, as arrays, lists of arrays, or None for an empty optional."""
        if self._pipe.closed:
            self._start()
        with suppress(ConnectionError):  # `_answer` tells why
            self._pipe.send(inputs)
        return dict(self._answer())

    def _answer(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            self.close()
            status = self._process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise Refusal(f"onnxruntime crashed ({cause})") from None
        if isinstance(answer, Refusal):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(
    pipe: Connection, parents: Connection, model: bytes, weights: str, optimised: bool
) -> None:
    """The child process. It answers the load, and then each run, with a result or a Refusal."""
    parents.close()  # or this process would not notice that its parent is gone
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(EOFError, ConnectionError):
        try:
            session = _load(model, weights, optimised)
        except Exception as error:  # onnxruntime's errors share no narrower class
            pipe.send(_refusal(error))
            return
        pipe.send(None)
        while True:
            inputs = pipe.recv()
            try:
                pipe.send(_run(session, inputs))
            except Exception as error:
                pipe.send(_refusal(error))


def _refusal(error: Exception) -> Refusal:
    return Refusal(" ".join(_NOISE.sub("", str(error)).split()))


def _load(model: bytes, weights: str, optimised: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", weights
    )
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_reuse = False  # it goes by declared shapes, which may be false
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    session.disable_fallback()
    return session


def _run(session: Any, inputs: Arrays) -> dict[str, Any]:
    types = {output.name: output.type for output in session.get_outputs()}
    names = [name for name, kind in types.items() if not _NOT_IN_NUMPY.search(kind)]
    found = dict(zip(names, session.run(names, inputs), strict=True)) if names else {}
    for name, kind in types.items():
        shape = found.pop(name + _SHAPE_SUFFIX, None)
        if shape is not None and name not in found:
            code = TensorProto.DataType.Value(kind.removeprefix("tensor(")[:-1].upper())
            found[name] = Unseen(tuple(shape.tolist()), helper.tensor_dtype_to_np_dtype(code))
    return {name: _without_activations(real) for name, real in found.items()}


def _without_activations(real: Any) -> Any:
    """No analysis says anything of a large float tensor's content, so it need not be sent."""
    if isinstance(real, np.ndarray) and real.dtype.kind == "f" and real.size > MAX_DATA:
        return Unseen(real.shape, real.dtype)
    return real


def exposed(model: ModelProto, result: Result) -> ModelProto:
    """A copy that returns every top-level value, and declares only the inputs' fixed sizes."""
    copy = ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    for info in graph.input:
        shape = getattr(result.inputs.get(info.name), "shape", None) or ()
        for axis, dim in enumerate(tensor_type_in(info.type).shape.dim):
            dim.Clear()
            if shape and isinstance(size := shape[axis], int):
                dim.dim_value = size  # onnxruntime takes an index vector of unknown length as empty
    names = [name for node in graph.node for name in node.output if name]
    del graph.value_info[:]
    if names:
        del graph.output[:]
    for name in names:
        graph.output.add(name=name)
        value = result.top.values[name]
        if isinstance(value, Tensor) and _NOT_IN_NUMPY.search(value.dtype or ""):
            graph.node.add(op_type="Shape", input=[name], output=[name + _SHAPE_SUFFIX])
            graph.output.add(name=name + _SHAPE_SUFFIX)
    return copy
