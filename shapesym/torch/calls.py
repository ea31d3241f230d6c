"""How a built-in rule gets the arguments of a call.

Its positional parameters take those of the operator's schema in order, as many as it has, and its
keyword-only ones take them by name. An `int` or `SymInt` arrives as a dim, and a Python number in
place of a tensor as a `Number`, unless the parameter is annotated as `Tensor`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN
from shapesym.engine import Node
from shapesym.engine.rules import Rule
from shapesym.facts import Facts
from shapesym.ops.operands import scalar
from shapesym.torch.dtypes import Number, is_integral, literal, tensor_of
from shapesym.values import Null, Tensor, TensorList, Value


class Kind(Enum):
    """What an argument is."""

    TENSOR = auto()
    NUMBER = auto()
    INTEGER = auto()
    OTHER = auto()


class Context(NamedTuple):
    """What bears on a call besides its arguments."""

    on_cpu: bool
    autocast: bool = False  # floats may be cast, in ways that depend on the device
    overwritten: bool = False  # an operand has been written to since it was made


class Arguments(dict[str, Any]):
    """A node's attributes: the constant arguments. `kinds` lists all arguments in order."""

    kinds: dict[str, Kind]
    context: Context


class Call(Rule):
    """Calls a built-in rule. Several results become one list, from which `getitem` picks."""

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        arguments = node.attributes
        assert isinstance(arguments, Arguments)
        context, signature = arguments.context, self.signature
        given = dict(zip(arguments.kinds, operands, strict=False))
        values = {
            name: _constant(arguments[name], kind)
            if name in arguments
            else _operand(given.get(name), kind, context)
            for name, kind in arguments.kinds.items()
        }
        in_order = list(values.values())
        positional = [
            tensor_of(value) if parameter.is_tensor else value
            for parameter, value in zip(signature.positional, in_order, strict=False)
        ]
        rest = in_order[len(positional) :] if signature.rest else []
        values |= {**regions, "on_cpu": context.on_cpu}
        named = {p.name: values[p.name] for p in signature.keywords if p.name in values}
        result = self.function(facts, *positional, *rest, **named)
        if isinstance(result, (list, tuple)):
            return [TensorList(x if isinstance(x, Tensor) else Tensor(None) for x in result)]
        return [Null() if result is None else result]


def _constant(value: Any, kind: Kind) -> Any:
    return Number(literal(value)) if kind is Kind.NUMBER else value


def _operand(value: Any, kind: Kind, context: Context) -> Any:
    if isinstance(value, list):
        return [_operand(item, kind, context) for item in value]
    if value is None or isinstance(value, Null):
        return None
    if kind is Kind.INTEGER:
        return scalar(value)
    if kind is Kind.OTHER:
        return UNKNOWN
    if isinstance(value, TensorList):
        return TensorList(_operand(item, kind, context) for item in value.items)
    value = Tensor(None) if value is UNKNOWN else value
    if kind is Kind.NUMBER:
        return Number(value if value.shape == () else Tensor((), value.dtype))
    if isinstance(value, Tensor) and context.autocast and not is_integral(value.dtype):
        return value.like(None)
    return value.like(value.dtype) if isinstance(value, Tensor) and context.overwritten else value
