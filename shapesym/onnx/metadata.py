"""The metadata that shapesym keeps in an annotated model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnx import ModelProto

from shapesym.dims import Symbol
from shapesym.onnx.labels import spelled

REQUIRES = "shapesym.requires"
ASSUMES = "shapesym.assumes"
FROZEN = "shapesym.frozen"  # the inputs that were taken to keep their initializers
SYMBOLS = "shapesym.symbols"  # the symbols that the inputs have only inside formulas

_ALWAYS_WRITTEN = (REQUIRES, ASSUMES)


def read_names(model: ModelProto, key: str) -> list[str]:
    """The names that are listed under a key."""
    texts = [str(entry.value) for entry in model.metadata_props if entry.key == key]
    found = [spelled(line) for text in texts for line in text.splitlines()]
    return [symbol.name for symbol in found if isinstance(symbol, Symbol)]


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
