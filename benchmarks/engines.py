"""The engines that are compared, each as a function from a model to an annotated copy."""

import contextlib
import functools
import tempfile
from unittest import mock


def shapesym():
    from shapesym.onnx import infer_shapes

    return infer_shapes


def onnx_cpp():
    import onnx

    return functools.partial(onnx.shape_inference.infer_shapes, data_prop=True)


def onnxruntime_tool():
    import numpy as np
    import onnx
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    read = onnx.numpy_helper.to_array

    def read_without_files(tensor):
        if not onnx.external_data_helper.uses_external_data(tensor):
            return read(tensor)
        zero = np.zeros((), onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        return np.broadcast_to(zero, tensor.dims)

    def infer(model):
        # The tool reads weights, which may be missing, and saves each model that it gives up on.
        patch = mock.patch.object(onnx.numpy_helper, "to_array", read_without_files)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), patch:
            return SymbolicShapeInference.infer_shapes(model, auto_merge=True)

    return infer


def onnx_shape_inference():
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return lambda model: onnx_ir.to_proto(infer_symbolic_shapes(onnx_ir.from_proto(model)))


ENGINES = {
    "shapesym": shapesym,
    "onnx": onnx_cpp,
    "ort": onnxruntime_tool,
    "osi": onnx_shape_inference,
}
