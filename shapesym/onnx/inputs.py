"""A model's inputs, as its file declares them and as the user reshapes them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from onnx import ModelProto, ValueInfoProto

from shapesym.dims import UNKNOWN, Dim, Symbol, symbols_in
from shapesym.engine.inputs import Given, Shapes, given_shape
from shapesym.errors import InputError
from shapesym.onnx.labels import formula_of, input_names
from shapesym.onnx.metadata import SYMBOLS, read_names
from shapesym.onnx.types import read_type, tensor_type_in
from shapesym.text import suggestion
from shapesym.values import Tensor, Value, free_symbols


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
        self._symbols = {
            s for x in self.values.values() if isinstance(x, Tensor) for s in free_symbols(x)
        }
        self.keeps_constants = True  # whether the numbers in the file's other shapes still hold
        for name, shape in shapes.items():
            self.values[name] = self._reshaped(name, shape)

    def meaning(self, text: str) -> Dim:
        """What a dim's name stands for elsewhere in the file."""
        found = Symbol(text)
        return found if found in self._symbols else formula_of(text, self._symbols)

    def _named(self, text: str) -> Dim:
        return self._names.get(text, UNKNOWN)

    def _reshaped(self, name: str, given: Given) -> Value:
        if name not in self.values:
            hint = suggestion(name, self.values) or f"; it has {', '.join(self.values) or 'none'}"
            raise InputError(f"the model has no input {name!r}{hint}")
        old = Tensor(None) if self.values[name] is UNKNOWN else self.values[name]
        if not isinstance(old, Tensor):
            raise InputError(f"the input {name!r} is no tensor, so it cannot be given a shape")
        shape = given_shape(name, old.shape, given, labels=self._names, may_override=True)
        for before, after in zip(old.shape or (), shape, strict=False):
            if before != after:
                self._symbols -= symbols_in(before)
                self.keeps_constants &= not isinstance(before, int)
        return replace(old, shape=shape)
