"""What the modules of rules share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from shapesym import Facts, Registry, Tensor
from shapesym.ops import cast
from shapesym.torch.dtypes import Operand, tensor_of

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class AtenRules(Registry):
    """A registry that takes the names of ATen's operators without their namespace."""

    def aten(self, ops: str) -> Callable[[F], F]:
        return self.rule(*[f"aten.{op}" for op in ops.split()])

    def table(self, rows: dict[str, Callable[..., Any]]) -> None:
        for ops, function in rows.items():
            self.aten(ops)(function)


def converted(facts: Facts, operand: Operand, dtype: str | None) -> Tensor:
    """An operand in a dtype. Data is followed only where no kernel could round or wrap it."""
    x = tensor_of(operand)
    exact = dtype in ("int64", "bool") and x.dtype in ("int64", "int32", "bool")
    return cast(facts, x, dtype) if exact else x.like(dtype)


def listed(given: T | Sequence[T]) -> list[T]:
    """An argument that is one item in some overloads and a list in others."""
    return list(given) if isinstance(given, Sequence) else [given]


def as_other(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The rule of `view_as` from that of `view`, and the like."""
    return lambda facts, x, other: (
        other.like(x.dtype) if other.shape is None else operation(facts, x, other.shape)
    )
