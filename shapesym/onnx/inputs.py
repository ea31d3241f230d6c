"""A model's inputs, as its file declares them and as the user reshapes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from onnx import ModelProto, ValueInfoProto

from shapesym.dims import UNKNOWN, Dim, Symbol, symbols_in
from shapesym.engine.inputs import Given, Shapes, axis_name, given_shape
from shapesym.errors import InputError
from shapesym.onnx.labels import formula_of, input_names
from shapesym.onnx.metadata import SYMBOLS, read_names
from shapesym.onnx.types import read_type, tensor_type_in
from shapesym.text import suggestion
from shapesym.values import Tensor, Value


class Inputs:
    """The inputs' values, and how far the file's other shapes still hold for them."""

    def __init__(self, model: ModelProto, infos: list[ValueInfoProto], shapes: Shapes) -> None:
        texts = [d.dim_param for info in infos for d in tensor_type_in(info.type).shape.dim]
        texts += read_names(model, SYMBOLS)
        self._names = input_names({text for text in texts if isinstance(text, str)})
        self.values = {info.name: read_type(info.type, self._named) for info in infos}
        if len(self.values) < len(infos):
            ((twice, _),) = Counter(info.name for info in infos).most_common(1)
            raise InputError(f"the input {twice!r} is declared twice")
        self._symbols = {s for _, _, size in self._axes() for s in symbols_in(size)}
        self.keeps_constants = True  # whether the numbers in the file's other shapes still hold
        for name, shape in shapes.items():
            self.values[name] = self._reshaped(name, shape)

    def meaning(self, text: str) -> Dim:
        """What a dim's name stands for elsewhere in the file."""
        found = Symbol(text)
        return found if found in self._symbols else formula_of(text, self._symbols)

    def unnamed(self) -> set[Symbol]:
        """The symbols that an earlier annotation made up, which must count as such again."""
        return {
            size
            for name, axis, size in self._axes()
            if isinstance(size, Symbol)
            and "_dim" in size.name
            and size.name.rstrip("_") == axis_name(name, axis)
        }

    def _axes(self) -> Iterator[tuple[str, int, Dim]]:
        for name, value in self.values.items():
            for axis, size in enumerate(value.shape or () if isinstance(value, Tensor) else ()):
                yield name, axis, size

    def _named(self, text: str) -> Dim:
        return self._names.get(text, UNKNOWN)

    def _reshaped(self, name: str, given: Given) -> Value:
        if name not in self.values:
            hint = suggestion(name, self.values) or f"; it has {', '.join(self.values) or 'none'}"
            raise InputError(f"the model has no input {name!r}{hint}")
        old = Tensor(None) if self.values[name] is UNKNOWN else self.values[name]
        if not isinstance(old, Tensor):
            raise InputError(f"the input {name!r} is no tensor, so it cannot be given a shape")
        try:
            shape = given_shape(given, self._names)
        except InputError as error:
            raise InputError(f"in the shape of {name!r}: {error}") from None
        if old.rank not in (None, len(shape)):
            raise InputError(
                f"the input {name!r} is {old}, but its new shape has rank {len(shape)}"
            )
        for before, after in zip(old.shape or (), shape, strict=False):
            if before != after:
                self._symbols -= symbols_in(before)
                self.keeps_constants &= not isinstance(before, int)
        return replace(old, shape=shape)
