"""How a rule gets the arguments of a call.

Its positional parameters take those of the operator's schema in order, as many as it has, and its
keyword-only ones take them by name. An `int` or `SymInt` arrives as a dim, and a Python number in
place of a tensor as a `Number`, unless the parameter is annotated as `Tensor`. Several results
become one list, from which `getitem` picks.
"""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import wraps
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN
from shapesym.engine import Node
from shapesym.engine.rules import Rule
from shapesym.facts import Facts
from shapesym.ops.operands import scalar
from shapesym.torch.dtypes import Number, is_integral, kernel_dtypes, literal, tensor_of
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
    overwritten: tuple[str, ...] = ()  # the arguments whose data may have changed in place
    reshaped: tuple[str, ...] = ()  # those whose shape may have


class Arguments(dict[str, Any]):
    """A node's attributes: the constant arguments. `kinds` lists all arguments in order."""

    kinds: dict[str, Kind]
    context: Context


class Call(Rule):
    """Calls a built-in rule, which may also ask for `on_cpu` and for the kernel's `dtypes`."""

    def __init__(self, function: Callable[..., Any], overload: Any = None) -> None:
        super().__init__(function)
        self._overload = overload

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        arguments, signature = _arguments(node), self.signature
        given = _current_operands(arguments, operands)
        values = {
            name: _constant(arguments[name], kind)
            if name in arguments
            else _operand(given.get(name), kind)
            for name, kind in arguments.kinds.items()
        }
        in_order = list(values.values())
        positional = [
            tensor_of(value) if parameter.is_tensor else value
            for parameter, value in zip(signature.positional, in_order, strict=False)
        ]
        rest = in_order[len(positional) :] if signature.rest else []
        if any(parameter.name == "dtypes" for parameter in signature.keywords):
            values["dtypes"] = kernel_dtypes(self._overload, values)
        values |= {**regions, "on_cpu": arguments.context.on_cpu}
        if not signature.takes_all_attributes:
            values = {p.name: values[p.name] for p in signature.keywords if p.name in values}
        result = _as_one_value(self.function(facts, *positional, *rest, **values))
        return [Null() if result is None else result]


class UsersCall(Rule):
    """Calls a user's rule as any host does, and like a built-in one where that leaves a gap.

    So a parameter that is named like a constant argument takes that one, one with a default takes
    no other constant, and a `SymInt` arrives as a dim only if the annotation has `Dim` or `int`.
    """

    def __init__(self, rule: Rule, gives_list: bool) -> None:
        function = rule.function
        super().__init__(function, deterministic=rule.deterministic)
        self._rule = copy.copy(rule)
        if gives_list:
            self._rule.function = wraps(function)(lambda *a, **k: _as_one_value(function(*a, **k)))
        self._parameters = inspect.signature(function).parameters

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        arguments, (positional, rest, keywords, _) = _arguments(node), self.signature
        given, named = _current_operands(arguments, operands), dict(arguments)
        pairs = [*zip(positional, arguments.kinds, strict=False), *((p, p.name) for p in keywords)]
        for parameter, name in pairs:
            own, kind = self._parameters[parameter.name], arguments.kinds.get(name)
            if name in arguments:
                if own.default is own.empty and own.name not in ("output_count", "version"):
                    is_scalar = parameter.is_tensor and kind is Kind.NUMBER
                    value = literal(arguments[name]) if is_scalar else arguments[name]
                    named.setdefault(own.name, value)
            elif name in given:
                if kind is Kind.INTEGER and _is_for_dims(own.annotation):
                    given[name] = _operand(given[name], kind)
                if own.kind is own.KEYWORD_ONLY:
                    named[name] = given[name]
        taken = list(given.values())[: None if rest else len(positional)]
        call = Node(node.op, node.inputs, node.outputs, named, node.name, regions=node.regions)
        return self._rule(facts, call, taken, regions)


def _is_for_dims(annotation: Any) -> bool:
    words = set(re.findall(r"\w+", str(annotation)))
    return not words.isdisjoint(("Dim", "int")) and "Tensor" not in words


def _as_one_value(result: Any) -> Any:
    if isinstance(result, (list, tuple)):
        return TensorList(x if isinstance(x, Tensor) else Tensor(None) for x in result)
    return result


def _arguments(node: Node) -> Arguments:
    assert isinstance(node.attributes, Arguments)
    return node.attributes


def _current_operands(arguments: Arguments, operands: Sequence[Any]) -> dict[str, Any]:
    """The operands by name, without what a write in place or `autocast` makes untrue."""
    context = arguments.context

    def current(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [current(name, item) for item in value]
        if isinstance(value, TensorList):
            return TensorList(current(name, item) for item in value.items)
        if not isinstance(value, Tensor) or arguments.kinds[name] is not Kind.TENSOR:
            return value
        dtype = None if context.autocast and not is_integral(value.dtype) else value.dtype
        if name in context.reshaped:
            return Tensor(None, dtype)
        return value.like(dtype) if name in context.overwritten or dtype != value.dtype else value

    given = dict(zip(arguments.kinds, operands, strict=False))
    if context.autocast or context.overwritten or context.reshaped:
        return {name: current(name, value) for name, value in given.items()}
    return given


def _constant(value: Any, kind: Kind) -> Any:
    return Number(literal(value)) if kind is Kind.NUMBER else value


def _operand(value: Any, kind: Kind) -> Any:
    if isinstance(value, list):
        return [_operand(item, kind) for item in value]
    if value is None or isinstance(value, Null):
        return None
    if kind is Kind.INTEGER:
        return scalar(value)
    if kind is Kind.OTHER:
        return UNKNOWN
    value = Tensor(None) if value is UNKNOWN else value
    if kind is Kind.NUMBER:
        return Number(value if value.shape == () else Tensor((), value.dtype))
    return value
