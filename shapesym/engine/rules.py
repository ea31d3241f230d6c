"""A rule is a plain function; its signature says what it needs of a node.

    def concat(facts, *tensors: Tensor, axis: int) -> Tensor

The first parameter is the `Facts`. Operands fill the positional ones in order. Any parameter left
over takes the attribute or the region of its name, or else its default, so an attribute that became
an operand needs no second rule. `output_count` and `version` come from the node, and `**attributes`
takes every attribute.

A parameter annotated as `Tensor` or `Vector` gets nothing else: a value of unknown kind arrives as
a tensor of which nothing is known. With any other annotation it gets the value as it is. Without
one, an operand of unknown kind makes the results unknown, and the rule is not called.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN, Unknown
from shapesym.engine.graph import Node
from shapesym.errors import InputError, ShapeError, suggestion
from shapesym.facts import Facts
from shapesym.values import Null, ShapeOrData, Tensor, TensorList, Value

_TENSOR_ANNOTATION = re.compile(r"(\w+\.)*(Tensor|Vector)( \| None)?")
_ANY_TENSOR = Tensor(None)
_REQUIRED = object()


class _Parameter(NamedTuple):
    name: str
    default: Any
    annotated: bool
    is_tensor: bool


class _Signature(NamedTuple):
    positional: list[_Parameter]
    rest: _Parameter | None
    keywords: list[_Parameter]
    takes_all_attributes: bool


class _UnknownOperand(Exception):
    """A rule that did not ask for one would get an operand of unknown kind."""


class Rule:
    """Calls a function on a node; `Registry.rule` explains the options."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        deterministic: bool = False,
        every_attribute: bool = False,
    ) -> None:
        self.function = function
        self.deterministic = deterministic
        self._every_attribute = every_attribute

    @cached_property
    def signature(self) -> _Signature:
        from inspect import Parameter, formatannotation, signature

        groups: dict[object, list[_Parameter]] = {}
        for found in list(signature(self.function).parameters.values())[1:]:
            note = found.annotation
            text = note if isinstance(note, str) else formatannotation(note)
            kind = max(found.kind, Parameter.POSITIONAL_OR_KEYWORD)
            default = _REQUIRED if found.default is found.empty else found.default
            is_tensor = _TENSOR_ANNOTATION.fullmatch(text) is not None
            parameter = _Parameter(found.name, default, note is not found.empty, is_tensor)
            groups.setdefault(kind, []).append(parameter)
        return _Signature(
            groups.get(Parameter.POSITIONAL_OR_KEYWORD, []),
            groups.get(Parameter.VAR_POSITIONAL, [None])[0],
            groups.get(Parameter.KEYWORD_ONLY, []),
            Parameter.VAR_KEYWORD in groups,
        )

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        """One value for each of the node's outputs. An absent operand is None."""
        positional, rest, keywords, takes_all_attributes = self.signature
        if self._every_attribute:
            self._refuse_unused_attributes(node)
        arguments = []
        try:
            for index, parameter in enumerate(positional):
                operand = operands[index] if index < len(operands) else None
                if operand is not None and not (parameter.is_tensor and type(operand) is Null):
                    arguments.append(_checked(parameter, operand))
                else:
                    arguments.append(_named(parameter, node, regions))
            if rest is not None:
                arguments += [_checked(rest, operand) for operand in operands[len(positional) :]]
            elif any(operand is not None for operand in operands[len(positional) :]):
                raise InputError(f"takes at most {len(positional)} operands, not {len(operands)}")
        except _UnknownOperand:
            return [UNKNOWN] * len(node.outputs)
        named = {parameter.name: _named(parameter, node, regions) for parameter in keywords}
        if takes_all_attributes:
            taken = {parameter.name for parameter in positional}
            others = {**node.attributes, **regions}
            named = {key: others[key] for key in others if key not in taken} | named
        return _as_results(self.function(facts, *arguments, **named), len(node.outputs))

    def _refuse_unused_attributes(self, node: Node) -> None:
        positional, _, keywords, takes_all_attributes = self.signature
        names = [parameter.name for parameter in positional + keywords]
        for name in () if takes_all_attributes else (*node.attributes, *node.regions):
            if name not in names:
                raise InputError(f"has no attribute {name!r}{suggestion(name, names)}")


def _checked(parameter: _Parameter, operand: Any) -> Any:
    if type(operand) is Tensor or operand is None:
        return operand
    if parameter.is_tensor:
        if operand is UNKNOWN:
            return _ANY_TENSOR
        raise ShapeError(f"the operand {parameter.name!r} must be a tensor")
    if not parameter.annotated and _has_unknown(operand):
        raise _UnknownOperand
    return operand


def _has_unknown(operand: Any) -> bool:
    return any(map(_has_unknown, operand)) if isinstance(operand, list) else operand is UNKNOWN


def _named(parameter: _Parameter, node: Node, regions: Mapping[str, Any]) -> Any:
    name = parameter.name
    if name in node.attributes:
        return node.attributes[name]
    if name in regions:
        return regions[name]
    if name == "output_count":
        return len(node.outputs)
    if name == "version" and node.version:
        return node.version
    if parameter.default is _REQUIRED:
        raise InputError(f"the operand or attribute {name!r} is missing")
    return parameter.default


def _as_results(returned: Any, count: int) -> list[Value]:
    if count == 1 and type(returned) is Tensor:
        return [returned]
    if isinstance(returned, TensorList) and count > 1:
        if len(returned.items) != count:
            raise ShapeError(f"gives {len(returned.items)} tensors for {count} outputs")
        return list(returned.items)
    results = list(returned) if isinstance(returned, (tuple, list)) else [returned]
    for result in results:
        if not isinstance(result, ShapeOrData | Unknown):
            raise TypeError(f"a rule returns values such as Tensor, not {result!r}")
    return results[:count] + [UNKNOWN] * (count - len(results))
