"""Keeping Python's cycle collector from going over a large analysis again and again."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

LARGE_GRAPH = 5_000  # nodes
_NEVER = 1 << 30


@contextmanager
def full_collections_deferred(node_count: int) -> Iterator[None]:
    """Put off full collections, which free nothing here. Young garbage is collected as ever."""
    thresholds = gc.get_threshold()
    if node_count < LARGE_GRAPH or thresholds[2] == _NEVER:  # whoever set that will restore it
        yield
        return
    gc.set_threshold(thresholds[0], thresholds[1], _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
