"""The undo trail, by which a scope forgets what was learnt in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ABSENT = object()


class Trail:
    def __init__(self) -> None:
        self._changes: list[tuple[dict[Any, Any], Any, Any]] | None = None

    @property
    def is_in_scope(self) -> bool:
        return self._changes is not None

    def set(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        """Make an entry that the end of the current scope undoes."""
        if self._changes is not None:
            self._changes.append((table, key, table.get(key, _ABSENT)))
        table[key] = value

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self._changes
        changes = self._changes = []
        try:
            yield
        finally:
            for table, key, old in reversed(changes):
                if old is _ABSENT:
                    del table[key]
                else:
                    table[key] = old
            self._changes = outer
