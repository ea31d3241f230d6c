"""ONNX's element types under the names that NumPy and ml_dtypes give them."""

from __future__ import annotations

from onnx import TensorProto

from shapesym.errors import InputError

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
        raise InputError(f"{code!r} is no element type")
    return DTYPE_NAMES[code]
