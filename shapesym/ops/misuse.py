"""Saying which argument of a public operator is wrong, once a call has failed.

Arguments are compared with their annotations only then, so a correct call checks nothing but that
it starts with the facts.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, ForwardRef, Literal, Union, get_args, get_origin, get_type_hints

from shapesym.dims import Expr
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.ops import operands
from shapesym.values import Tensor


def explaining_misuse(operator: Callable[..., Any]) -> Callable[..., Any]:
    """The operator, raising a TypeError that names the argument if it fails on a wrong one."""

    @wraps(operator)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if args and not isinstance(args[0], Facts) and args[0] is not None:
            raise _without_facts(operator, args[0])
        try:
            return operator(*args, **kwargs)
        except (InputError, LimitError, ShapeError):  # raised on purpose
            raise
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            if misuse := _misuse(operator, args, kwargs):
                raise misuse from None
            raise

    checked.__module__ = "shapesym.ops"  # where pickle finds it
    return checked


def _without_facts(operator: Callable[..., Any], first: object) -> TypeError:
    name = f"ops.{operator.__name__}"
    return TypeError(f"{name} takes a Facts first, as in {name}(facts, ...), not {_shown(first)}")


def _misuse(
    operator: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> TypeError | None:
    from inspect import signature

    if args and args[0] is None:
        return _without_facts(operator, None)
    try:
        bound = signature(operator).bind(*args, **kwargs)
    except TypeError:  # Python's own message says what is missing or extra
        return None
    hints = get_type_hints(operator, localns=vars(operands))
    for name, given in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        for item in given if parameter.kind is parameter.VAR_POSITIONAL else [given]:
            if not _fits(item, hints[name]):
                message = f"{name!r} must be {parameter.annotation}, not {_shown(item)}"
                if isinstance(item, (int, Expr)) and _fits(Tensor(None), hints[name]):
                    message += f"; a scalar is Tensor([], 'int64', [{item!r}])"
                return TypeError(f"ops.{operator.__name__}: {message}")
    return None


def _fits(item: object, hint: Any) -> bool:
    origin, options = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(item, option) for option in options)
    if origin is Literal:
        return isinstance(item, str) and item in options
    if origin in (Iterable, Sequence, tuple):
        if isinstance(item, str) or not isinstance(item, Iterable):
            return False
        if origin is tuple and ... not in options:
            parts = list(item)
            return len(parts) == len(options) and all(map(_fits, parts, options))
        return all(_fits(part, options[0]) for part in item)
    if isinstance(hint, (ForwardRef, str)):  # within `Tensors`, which is recursive
        return _fits(item, get_type_hints(operands.flat_tensors)["tensors"])
    kind: Any = {int: Integral, float: Real}.get(hint, hint)
    return hint in (Any, bool) or not isinstance(kind, type) or isinstance(item, kind)


def _shown(item: object) -> str:
    return f"the tensor {item}" if isinstance(item, Tensor) else reprlib.repr(item)
