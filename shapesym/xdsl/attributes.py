"""MLIR's types and attributes as plain values."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from xdsl.dialects import builtin
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Attribute, Operation, affine

from shapesym.dims import UNKNOWN, Dim
from shapesym.ops.movement import is_small
from shapesym.ops.nests import counter
from shapesym.values import Tensor, Value
from shapesym.values.elements import INTEGER_RANGES

_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_AFFINE: dict[affine.AffineBinaryOpKind, Callable[[Any, Any], Any]] = {
    affine.AffineBinaryOpKind.Add: operator.add,
    affine.AffineBinaryOpKind.Mul: operator.mul,
    affine.AffineBinaryOpKind.Mod: operator.mod,
    affine.AffineBinaryOpKind.FloorDiv: operator.floordiv,
    affine.AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
}


def read_type(found: Attribute) -> Value:
    """A scalar is a tensor of rank 0, and a type that is no tensor or memref is unknown."""
    if isinstance(found, (builtin.TensorType, builtin.MemRefType)):
        return Tensor(map(_size, found.get_shape()), _dtype(found.element_type))
    if isinstance(found, builtin.UnrankedTensorType):
        return Tensor(None, _dtype(found.element_type))
    return Tensor((), dtype) if (dtype := _dtype(found)) else UNKNOWN


def is_tracked(dtype: str | None) -> bool:
    """Whether the elements of a dtype are followed: those of bools and of common integers."""
    return dtype == "bool" or dtype in INTEGER_RANGES


def _size(size: int) -> Dim:
    return UNKNOWN if size == builtin.DYNAMIC_INDEX else size


def _dtype(found: Attribute) -> str | None:
    if isinstance(found, builtin.IndexType):
        return "int64"
    if not isinstance(found, builtin.IntegerType):
        return _FLOATS.get(found.name)
    if found.signedness.data is builtin.Signedness.UNSIGNED:
        return f"uint{found.bitwidth}"
    return "bool" if found.bitwidth == 1 else f"int{found.bitwidth}"


def read_attributes(op: Operation) -> dict[str, Any]:
    """An operation's properties and attributes, and its `operand_types` and `result_types`."""
    stated = op.attributes | op.properties
    if isinstance(op, LinalgStructuredOperation):
        stated["indexing_maps"] = op.get_indexing_maps()
    return {
        **{name: _plain(attribute) for name, attribute in stated.items()},
        "operand_types": tuple(map(read_type, op.operand_types)),
        "result_types": tuple(map(read_type, op.result_types)),
    }


def _plain(attribute: Attribute) -> Any:
    if isinstance(attribute, (builtin.IntegerAttr, builtin.FloatAttr)):
        return attribute.value.data
    if isinstance(attribute, builtin.StringAttr):
        return attribute.data
    if isinstance(attribute, builtin.ArrayAttr):
        return tuple(map(_plain, attribute.data))
    if isinstance(attribute, builtin.DenseArrayBase):
        return tuple(map(_size, attribute.get_values()))
    if isinstance(attribute, builtin.AffineMapAttr):
        return tuple(_formula(result, attribute.data.num_dims) for result in attribute.data.results)
    if isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
        value = read_type(attribute.type)
        if isinstance(value, Tensor) and is_tracked(value.dtype) and is_small(value.shape):
            return Tensor(value.shape, value.dtype, attribute.get_values())
        return value
    return attribute


def _formula(expression: affine.AffineExpr, dim_count: int) -> Any:
    if isinstance(expression, affine.AffineBinaryOpExpr):
        operands = _formula(expression.lhs, dim_count), _formula(expression.rhs, dim_count)
        return _AFFINE[expression.kind](*operands)
    if isinstance(expression, affine.AffineDimExpr):
        return counter(expression.position)
    if isinstance(expression, affine.AffineSymExpr):
        return counter(dim_count + expression.position)
    return expression.eval((), ())
