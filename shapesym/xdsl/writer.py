"""Writing an analysis into its function, as attributes."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from shapesym import Tensor, Value
from shapesym.hosts import inline_definitions
from shapesym.xdsl.api import Inferred
from shapesym.xdsl.reader import SHAPE, read_type

SHAPES = "shapesym.shapes"
REQUIRES = "shapesym.requires"
ASSUMES = "shapesym.assumes"


def annotate(inferred: Inferred) -> None:
    """Attach the formulas and the conditions, in place of those of an earlier analysis."""
    function, analysis = inferred.function, inferred.analysis
    for op in inferred.operations():
        shapes = [_shape(result, inferred.value(result)) for result in op.results]
        wanted = any(map(_is_dynamic, op.results)) and any(s != UnitAttr() for s in shapes)
        _set(op, SHAPES, ArrayAttr(shapes) if wanted else ArrayAttr(()))
    for name, statements in ((REQUIRES, analysis.requirements), (ASSUMES, analysis.assumptions)):
        conditions = (inline_definitions(analysis, stated.condition) for stated in statements)
        _set(function, name, _texts(conditions))
    _name_arguments(inferred)


def _name_arguments(inferred: Inferred) -> None:
    function = inferred.function
    arguments = function.body.blocks[0].args
    tables = [dict(table.data) for table in function.arg_attrs or ()]
    tables += [{} for _ in arguments[len(tables) :]]
    inputs = inferred.analysis.inputs.values()
    for argument, table, value in zip(arguments, tables, inputs, strict=False):
        if not isinstance(value, Tensor):
            continue
        if value.shape == () and value.data:
            table[SHAPE] = _texts(value.data)
        elif value.shape and value.like(value.dtype) != read_type(argument.type):
            table[SHAPE] = _texts(value.shape)
    if any(tables):
        function.arg_attrs = ArrayAttr(map(DictionaryAttr, tables))


def _is_dynamic(value: SSAValue) -> bool:
    if isinstance(value.type, TensorType):
        return not value.type.has_static_shape()
    return isinstance(value.type, UnrankedTensorType)


def _shape(result: SSAValue, value: Value) -> Attribute:
    is_tensor = isinstance(result.type, (TensorType, UnrankedTensorType))
    if is_tensor and isinstance(value, Tensor) and value.shape is not None:
        return _texts(value.shape)
    return UnitAttr()


def _texts(formulas: Iterable[object]) -> ArrayAttr[Attribute]:
    return ArrayAttr(StringAttr(str(formula)) for formula in formulas)


def _set(op: Operation, name: str, items: ArrayAttr[Attribute]) -> None:
    if items.data:
        op.attributes[name] = items
    else:
        op.attributes.pop(name, None)
