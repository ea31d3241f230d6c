"""Which tensors a program writes to in place, so that what was known of their data is stale."""

from __future__ import annotations

from collections.abc import Iterable


class Storage:
    """Follows, in program order, the tensors whose memory each value may share."""

    def __init__(self) -> None:
        self._owners: dict[str, set[str]] = {}
        self._written: set[str] = set()

    def _owners_of(self, names: Iterable[str]) -> set[str]:
        return {owner for name in names for owner in self._owners.get(name, (name,))}

    def share(self, name: str, sources: Iterable[str]) -> None:
        self._owners[name] = self._owners_of(sources) or {name}

    def write(self, names: Iterable[str]) -> None:
        self._written |= self._owners_of(names)

    def was_written(self, names: Iterable[str]) -> bool:
        return bool(self._written) and not self._written.isdisjoint(self._owners_of(names))
