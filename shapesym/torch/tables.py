"""What the modules of rules share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from shapesym import Dim, Facts, Registry, Tensor, ops
from shapesym.rules import Signature
from shapesym.torch.dtypes import Operand, complex_of, real, shared, tensor_of

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Dtypes = Sequence[str | None]  # what a rule's parameter `dtypes` gets: see `kernel_dtypes`

_DERIVED_DTYPES = {"real": real, "complex": complex_of}


class AtenRules(Registry):
    """A registry that takes the names of ATen's operators without their namespace."""

    def aten(self, names: str) -> Callable[[F], F]:
        return self.rule(*[f"aten.{name}" for name in names.split()])

    def table(self, rows: dict[str, Callable[..., Any] | str]) -> None:
        """Give the operators in each key a function, or a `signature`."""
        for names, rule in rows.items():
            self.aten(names)(signature(rule) if isinstance(rule, str) else rule)


def signature(text: str) -> Callable[..., Any]:
    """A rule from a `Signature` of the first tensor arguments, which may name integer arguments.

    A result has the dtype that the operands share, or the `real` or `complex` form of that:
    `"... n n -> complex[... n]"`.
    """
    parsed = cache(lambda: Signature(text))  # on first use, since few programs need many
    count = text.partition("->")[0].count(",") + 1

    def rule(facts: Facts, /, *positional: Any, **named: Any) -> Any:
        given = positional or named.values()
        tensors = [x for x in given if isinstance(x, Tensor)][:count]
        integers = {name: x for name, x in named.items() if isinstance(x, Dim)}
        dtype = shared(*tensors)
        results = [
            x.like(
                _DERIVED_DTYPES[x.dtype](dtype) if x.dtype in _DERIVED_DTYPES else x.dtype or dtype
            )
            for x in parsed()(facts, *[x.like(None) for x in tensors], **integers)
        ]
        return results if len(results) > 1 else results[0]

    return rule


def broadcast(facts: Facts, dtype: str | None, *operands: Any) -> Tensor:
    """The tensors among some arguments, broadcast together."""
    tensors = [x.like(dtype) for x in operands if isinstance(x, Tensor)]
    return ops.elementwise(facts, Tensor((), dtype), *tensors)


def pointwise(facts: Facts, *arguments: Any, dtypes: Dtypes) -> Tensor | list[Tensor]:
    """Any elementwise operator."""
    results = [broadcast(facts, dtype, *arguments) for dtype in dtypes]
    return results if len(results) > 1 else results[0]


def reduce_axis(facts: Facts, x: Tensor, axis: int, keep: bool = False) -> Tensor:
    """Reduce one axis, which a scalar counts as having."""
    return ops.reduce(facts, x, None if x.shape == () else [axis], keep)


def with_indices(x: Tensor) -> list[Tensor]:
    return [x.like(x.dtype), x.like("int64")]


def converted(facts: Facts, operand: Operand, dtype: str | None) -> Tensor:
    """An operand in a dtype. Data is followed only where no kernel could round or wrap it."""
    x = tensor_of(operand)
    exact = dtype in ("int64", "bool") and x.dtype in ("int64", "int32", "bool")
    return ops.cast(facts, x, dtype) if exact else x.like(dtype)


def listed(given: T | list[T]) -> list[T]:
    """An argument that is one item in some overloads and a list in others."""
    return given if isinstance(given, list) else [given]


def as_other(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The rule of `view_as` from that of `view`, and the like."""
    return lambda facts, x, other: (
        other.like(x.dtype) if other.shape is None else operation(facts, x, other.shape)
    )
