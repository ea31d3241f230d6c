"""Between ONNX's types and values. Element types go by the names of NumPy and ml_dtypes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from onnx import TensorProto, TensorShapeProto, TypeProto

from shapesym.dims import UNKNOWN, Dim, Expr, Symbol, Unknown
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.values import Null, RankedTensorArray, Shape, Tensor, TensorList, Value
from shapesym.values.lattice import as_array
from shapesym.values.variants import is_map

_NUMPY_NAMES = {
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "FLOAT8E4M3FN": "float8_e4m3fn",
    "FLOAT8E4M3FNUZ": "float8_e4m3fnuz",
    "FLOAT8E5M2": "float8_e5m2",
    "FLOAT8E5M2FNUZ": "float8_e5m2fnuz",
    "FLOAT8E8M0": "float8_e8m0fnu",
    "FLOAT6E2M3": "float6_e2m3fn",
    "FLOAT6E3M2": "float6_e3m2fn",
    "FLOAT4E2M1": "float4_e2m1fn",
}

DTYPE_NAMES: dict[int, str] = {
    code: _NUMPY_NAMES.get(name, name.lower())
    for name, code in TensorProto.DataType.items()
    if code
}
DTYPE_CODES: dict[str | None, int] = {name: code for code, name in DTYPE_NAMES.items()}


def element_type(code: int) -> str:
    """The dtype that an attribute names."""
    if code not in DTYPE_NAMES:
        raise InputError(f"{code!r} is not an element type")
    return DTYPE_NAMES[code]


def read_type(proto: TypeProto, named: Callable[[str], Dim] = lambda name: UNKNOWN) -> Value:
    """The value that a type declares. `named` says what a dim's name stands for."""
    match proto.WhichOneof("value"):
        case "tensor_type":
            tensor = proto.tensor_type
            shape = [_read_dim(d, named) for d in tensor.shape.dim]
            dtype = DTYPE_NAMES.get(tensor.elem_type)
            return Tensor(shape if tensor.HasField("shape") else None, dtype)
        case "sequence_type":
            if (item := proto.sequence_type.elem_type).HasField("map_type"):
                return RankedTensorArray((), _map_dtype(item.map_type))
            # Exporters name a dim here even if it differs between the elements.
            element = read_type(proto.sequence_type.elem_type)
            if isinstance(element, Tensor):
                return RankedTensorArray(element.shape, element.dtype)
        case "optional_type":
            content = read_type(proto.optional_type.elem_type, named)
            if not isinstance(content, (Null, Unknown)):
                return replace(content, optional=True)
    return UNKNOWN


def _map_dtype(proto: TypeProto.Map) -> str:
    codes = proto.key_type, proto.value_type.tensor_type.elem_type
    return "map({}, {})".format(*(DTYPE_NAMES.get(code, "unknown") for code in codes))


def _read_dim(dim: TensorShapeProto.Dimension, named: Callable[[str], Dim]) -> Dim:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else UNKNOWN
    name = dim.dim_param  # bytes, unless it is UTF-8
    return named(name) if name and isinstance(name, str) else UNKNOWN


def tensor_type_in(proto: TypeProto) -> TypeProto.Tensor:
    """The tensor that a type is or holds. Changing it makes any other type a tensor's."""
    match proto.WhichOneof("value"):
        case "sequence_type":
            return tensor_type_in(proto.sequence_type.elem_type)
        case "optional_type":
            return tensor_type_in(proto.optional_type.elem_type)
    return proto.tensor_type


def write_type(value: Value, proto: TypeProto) -> None:
    """Make a type declare a value. Its denotations stay, and its dtype if the value has none."""
    if isinstance(value, (Null, Unknown)):
        if (tensor := tensor_type_in(proto)).HasField("shape"):
            tensor.ClearField("shape")
        return
    if isinstance(value, (Tensor, RankedTensorArray)) and is_map(value.dtype):
        return  # its type has no sizes, so the declared one says all
    kind = proto.WhichOneof("value")
    if kind == "optional_type" or (value.optional and kind is None):
        proto = proto.optional_type.elem_type
    if isinstance(value, TensorList):
        value = as_array(Facts(), value)
    if isinstance(value, RankedTensorArray):
        proto, value = proto.sequence_type.elem_type, Tensor(value.shape_hint, value.dtype)
    tensor = proto.tensor_type
    if value.dtype in DTYPE_CODES:
        tensor.elem_type = DTYPE_CODES[value.dtype]
    if value.shape is None:
        tensor.ClearField("shape")
    else:
        _write_shape(value.shape, tensor.shape)


def _write_shape(shape: Shape, proto: TensorShapeProto) -> None:
    proto.SetInParent()
    dims = proto.dim
    if len(dims) == len(shape):
        for dim, size in zip(dims[:], shape, strict=True):
            write_dim(size, dim)
    else:
        proto.ClearField("dim")
        add = proto.dim.add
        for size in shape:
            write_dim(size, add())


def write_dim(size: Dim, proto: TensorShapeProto.Dimension) -> None:
    if isinstance(size, int) and size < 2**63:
        proto.dim_value = size
    elif isinstance(size, Expr):
        proto.dim_param = size.name if isinstance(size, Symbol) else str(size)
    else:
        proto.ClearField("value")
