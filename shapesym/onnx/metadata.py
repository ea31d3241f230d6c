"""The metadata that shapesym keeps in an annotated model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from onnx import ModelProto

from shapesym.dims import Dim, Symbol
from shapesym.dims.parsing import known_condition
from shapesym.errors import InputError
from shapesym.facts import Statement
from shapesym.onnx.labels import spelled

REQUIRES = "shapesym.requires"
ASSUMES = "shapesym.assumes"
RESTS_ON = "shapesym.rests_on"  # the assumptions without which a fused model is not its original
FROZEN = "shapesym.frozen"  # the inputs that were taken to keep their initializers
VALUES = "shapesym.values"  # the inputs whose content was given, each as `name = tensor`
FORMULAS = "shapesym.formulas"  # the inputs' dims that are formulas, and no mere claims
SYMBOLS = "shapesym.symbols"  # the symbols that the inputs have only inside formulas

_ALWAYS_WRITTEN = (REQUIRES, ASSUMES)
_STATEMENT = re.compile(r"((?:`[^`]*`|[^#])*)#?(.*)")


def _lines(model: ModelProto, key: str) -> list[str]:
    texts = [str(entry.value) for entry in model.metadata_props if entry.key == key]
    return [line for text in texts for line in text.splitlines() if line.strip()]


def read_dims(model: ModelProto, key: str) -> list[Dim]:
    return [spelled(line) for line in _lines(model, key)]


def read_names(model: ModelProto, key: str) -> list[str]:
    return [symbol.name for symbol in read_dims(model, key) if isinstance(symbol, Symbol)]


def read_statements(model: ModelProto, key: str) -> list[Statement]:
    """The lines of the form `condition  # origin`."""
    statements = []
    for line in _lines(model, key):
        text, origin = (part.strip() for part in _STATEMENT.findall(line)[0])
        try:
            statements.append(Statement(known_condition(text), (origin,) if origin else ()))
        except InputError as error:
            raise InputError(f"the model's metadata {key!r} is corrupt: {error}") from None
    return statements


def write_lists(model: ModelProto, lists: Mapping[str, Iterable[object]]) -> None:
    """Set each key to its items, one a line, and leave the other keys as they are."""
    entries = model.metadata_props
    for index in reversed(range(len(entries))):
        if entries[index].key in lists:
            del entries[index]
    for key, items in lists.items():
        text = "\n".join(" ".join(str(item).splitlines()) for item in items)
        if text or key in _ALWAYS_WRITTEN:
            entries.add(key=key, value=text)
