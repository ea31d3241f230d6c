"""The short text form of a value, and the `repr` that evaluates back."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.dims import Unknown
from shapesym.values.variants import Null, RankedTensorArray, Tensor, TensorList, Value, Visitor


def _bracketed(items: Iterable[object] | None) -> str:
    return "[...]" if items is None else f"[{', '.join(map(str, items))}]"


class _Text(Visitor[str]):
    def visit_unknown(self, value: Unknown) -> str:
        return "?"

    def visit_null(self, value: Null) -> str:
        return "null"

    def visit_tensor(self, value: Tensor) -> str:
        text = f"{value.dtype or '?'}{_bracketed(value.shape)}"
        return text if value.data is None else f"{text} = {_bracketed(value.data)}"

    def visit_list(self, value: TensorList) -> str:
        return f"list({', '.join(map(self.visit, value.items))})"

    def visit_array(self, value: RankedTensorArray) -> str:
        return f"array({value.dtype or '?'}{_bracketed(value.shape_hint)}, size={value.size})"


def to_text(value: Value) -> str:
    return _Text().visit(value)


def to_source(value: Value) -> str:
    return f"value({to_text(value)!r})"
