"""Bounded caches of pure results: the only state that analyses share."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

CACHE_SIZE = 512  # hits come from nearby work, and a small cache keeps a long-lived process flat

F = TypeVar("F", bound=Callable[..., Any])


def cached(function: F) -> F:
    """`lru_cache` that keeps the function's signature for the type checker."""
    return cast(F, lru_cache(CACHE_SIZE)(function))
