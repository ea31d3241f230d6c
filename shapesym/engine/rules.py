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
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import CodeType, NoneType, SimpleNamespace, UnionType
from typing import Any, NamedTuple, Optional, TypeVar, Union, get_args, get_origin, get_type_hints

from shapesym.caching import cached
from shapesym.dims import UNKNOWN
from shapesym.engine.graph import Node, flattened
from shapesym.engine.signatures import Signature
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import Vector
from shapesym.text import suggestion
from shapesym.values import Null, Tensor, TensorList, Value

_TENSOR_TYPES = ({Tensor}, set(get_args(Vector)))
_FALLBACK_NAMES = {"Tensor": Tensor, "Vector": Vector, "Optional": Optional, "Union": Union}
_ANY_TENSOR = Tensor(None)
_REQUIRED = object()

F = TypeVar("F", bound=Callable[..., Any])


class _Parameter(NamedTuple):
    name: str
    default: Any
    annotated: bool
    is_tensor: bool
    is_string: bool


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
        from inspect import Parameter, signature, unwrap

        names = getattr(unwrap(self.function), "__globals__", {})
        groups: dict[object, list[_Parameter]] = {}
        for found in list(signature(self.function).parameters.values())[1:]:
            note = found.annotation
            kind = max(found.kind, Parameter.POSITIONAL_OR_KEYWORD)
            default = _REQUIRED if found.default is found.empty else found.default
            types, annotated = _types_in(note, names), note is not found.empty
            is_tensor, is_string = types in _TENSOR_TYPES, types == {str}
            parameter = _Parameter(found.name, default, annotated, is_tensor, is_string)
            groups.setdefault(kind, []).append(parameter)
        return _Signature(
            groups.get(Parameter.POSITIONAL_OR_KEYWORD, []),
            groups.get(Parameter.VAR_POSITIONAL, [None])[0],
            groups.get(Parameter.KEYWORD_ONLY, []),
            Parameter.VAR_KEYWORD in groups,
        )

    @cached_property
    def string_parameters(self) -> set[str]:
        """The parameters annotated as `str`, whose attributes are never read as dims."""
        positional, _, keywords, _ = self.signature
        return {parameter.name for parameter in positional + keywords if parameter.is_string}

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        """One value for each of the node's outputs. An absent operand is None."""
        positional, rest, keywords, takes_all_attributes = self.signature
        if self._every_attribute:
            self._refuse_unused_attributes(node)
        arguments = [*operands]
        if (missing := len(positional) - len(arguments)) > 0:
            arguments += [None] * missing
        try:
            for index, operand in enumerate(arguments):
                if type(operand) is not Tensor:
                    arguments[index] = self._argument(index, operand, node, regions)
        except _UnknownOperand:
            return [UNKNOWN] * len(node.outputs)
        if missing < 0 and rest is None:
            if any(operand is not None for operand in operands[missing:]):
                raise InputError(f"takes at most {len(positional)} operands, not {len(operands)}")
            del arguments[missing:]
        named = {}
        for parameter in keywords:
            named[parameter.name] = _named(parameter, node, regions)
        if takes_all_attributes:
            taken = {parameter.name for parameter in positional}
            others = {**node.attributes, **regions}
            named = {key: others[key] for key in others if key not in taken} | named
        return _as_results(self.function(facts, *arguments, **named), len(node.outputs))

    def _argument(self, index: int, operand: Any, node: Node, regions: Mapping[str, Any]) -> Any:
        """What the function gets for an operand that is absent or no tensor."""
        positional, rest, _, _ = self.signature
        if index >= len(positional):
            return _checked(rest, operand) if rest and operand is not None else operand
        parameter = positional[index]
        if operand is None or (parameter.is_tensor and type(operand) is Null):
            return _named(parameter, node, regions)
        return _checked(parameter, operand)

    def _refuse_unused_attributes(self, node: Node) -> None:
        positional, _, keywords, takes_all_attributes = self.signature
        if takes_all_attributes:
            return
        names = [parameter.name for parameter in positional + keywords]
        for name in (*node.attributes, *node.regions):
            if name not in names:
                raise InputError(f"has no attribute {name!r}{suggestion(name, names)}")


def _types_in(annotation: Any, names: dict[str, Any]) -> set[Any]:
    """The types besides None that an annotation allows, however it spells them."""
    try:
        hint = eval(_compiled(annotation), names) if isinstance(annotation, str) else annotation
        if type(hint) is not type:
            hint = get_type_hints(SimpleNamespace(__annotations__={"x": hint}), names)["x"]
    except Exception:  # a name that only the type checker or an enclosing function imports
        bare = re.sub(r"(\w+\.)+", "", annotation) if isinstance(annotation, str) else annotation
        return set() if names is _FALLBACK_NAMES else _types_in(bare, _FALLBACK_NAMES)
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return {option for option in options if option is not NoneType}


@cached
def _compiled(annotation: str) -> CodeType:
    """Rules share a few annotations, which `get_type_hints` would compile for each use."""
    return compile(annotation, "<annotation>", "eval")


def _checked(parameter: _Parameter, operand: Any) -> Any:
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
    if count == 1 and (type(returned) is Tensor or returned is UNKNOWN):
        return [returned]
    if isinstance(returned, TensorList) and count > 1:
        if len(returned.items) != count:
            raise ShapeError(f"gives {len(returned.items)} tensors for {count} outputs")
        return list(returned.items)
    results = list(flattened([returned]))
    for result in results:
        if not isinstance(result, Value):
            raise TypeError(f"a rule returns values such as Tensor, not {result!r}")
    return results[:count] + [UNKNOWN] * (count - len(results))


class Registry:
    """Rules by operator name. One that is added here overrides the parents', and leaves them be."""

    def __init__(self, *parents: Registry) -> None:
        for parent in parents:
            if not isinstance(parent, Registry):
                raise TypeError(f"expected a Registry, not {parent!r}")
        self._parents = parents
        self._rules: dict[str, dict[int, Rule]] = {}

    def rule(
        self, *ops: str, since: int = 0, deterministic: bool = False, every_attribute: bool = False
    ) -> Callable[[F], F]:
        """A decorator that makes a function the rule of some operators, from version `since` on.

        `deterministic` says that the operator draws no random numbers, so that two nodes on the
        very same operands share their data-dependent sizes. With `every_attribute`, an attribute
        that the function has no parameter for is an error.
        """
        if not ops or not all(isinstance(op, str) for op in ops):
            raise TypeError('a rule needs the names of operators, as in @registry.rule("Add")')

        def register(function: F) -> F:
            if not callable(function):
                raise TypeError(f"a rule is a function or a signature, not {function!r}")
            for op in ops:
                rule = Rule(function, deterministic=deterministic, every_attribute=every_attribute)
                self._rules.setdefault(op, {})[since] = rule
            return function

        return register

    def add(self, ops: str, rule: Callable[..., Any] | str, *, since: int = 0) -> None:
        """Give the operators in a string such as `"Sin Cos Tan"` a rule.

        That is a function, or a signature such as `"b n k, b k m -> b n m"`.
        """
        self.rule(*ops.split(), since=since)(Signature(rule) if isinstance(rule, str) else rule)

    def include(self, other: Registry) -> None:
        """Take over the rules that were added to another registry so far."""
        for op, versions in other._rules.items():
            self._rules.setdefault(op, {}).update(versions)

    def find(self, op: str, version: int = 0) -> Rule | None:
        """The rule for an operator at a version, where 0 is the newest."""
        own = self._rules.get(op)
        if own and (versions := [since for since in own if not 0 < version < since]):
            return own[max(versions)]
        for parent in self._parents:
            if rule := parent.find(op, version):
                return rule
        return None

    def __contains__(self, op: str) -> bool:
        return self.find(op) is not None

    def __iter__(self) -> Iterator[str]:
        """The names of the operators that have a rule, sorted."""
        return iter(sorted(set(self._rules).union(*self._parents)))
