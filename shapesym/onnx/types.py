"""Between ONNX's TypeProto and values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from onnx import TensorShapeProto, TypeProto

from shapesym.dims import UNKNOWN, Dim, Expr, Symbol, Unknown
from shapesym.facts import Facts
from shapesym.onnx.dtypes import DTYPE_CODES, DTYPE_NAMES
from shapesym.values import Null, RankedTensorArray, Shape, Tensor, TensorList, Value
from shapesym.values.lattice import as_array


def read_type(proto: TypeProto, named: Callable[[str], Dim] = lambda name: UNKNOWN) -> Value:
    """The value that a type declares. `named` says what a dim's name stands for."""
    match proto.WhichOneof("value"):
        case "tensor_type":
            tensor = proto.tensor_type
            shape = [_read_dim(d, named) for d in tensor.shape.dim]
            dtype = DTYPE_NAMES.get(tensor.elem_type)
            return Tensor(shape if tensor.HasField("shape") else None, dtype)
        case "sequence_type":
            element = read_type(proto.sequence_type.elem_type, named)
            if isinstance(element, Tensor):
                return RankedTensorArray(element.shape, element.dtype)
        case "optional_type":
            content = read_type(proto.optional_type.elem_type, named)
            if not isinstance(content, (Null, Unknown)):
                return replace(content, optional=True)
    return UNKNOWN


def _read_dim(dim: TensorShapeProto.Dimension, named: Callable[[str], Dim]) -> Dim:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else UNKNOWN
    return UNKNOWN if dim.dim_param in ("", "?") else named(dim.dim_param)


def write_type(value: Value) -> TypeProto | None:
    """The type that declares a value, if ONNX has one."""
    if isinstance(value, (Null, Unknown)):
        return None
    outer = proto = TypeProto()
    if value.optional:
        proto = proto.optional_type.elem_type
    if isinstance(value, TensorList):
        value = as_array(Facts(), value)
    if isinstance(value, RankedTensorArray):
        proto, value = proto.sequence_type.elem_type, Tensor(value.shape_hint, value.dtype)
    proto.tensor_type.elem_type = DTYPE_CODES.get(value.dtype, 0)
    if value.shape is not None:
        _write_shape(value.shape, proto.tensor_type.shape)
    return outer


def _write_shape(shape: Shape, proto: TensorShapeProto) -> None:
    proto.SetInParent()
    for size in shape:
        if isinstance(size, Expr):
            proto.dim.add(dim_param=size.name if isinstance(size, Symbol) else str(size))
        else:
            proto.dim.add(dim_value=size if isinstance(size, int) else None)
