"""The rules that a hand-built graph has: each function of `ops`, control flow and casts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from shapesym import ops
from shapesym.engine.bindings import MATCH_CAST, match_cast
from shapesym.engine.control_flow import branches, calls, loops
from shapesym.engine.rules import Registry

_STRUCTURAL: dict[str, Callable[..., object]] = {
    MATCH_CAST: match_cast,
    "call": calls.call,
    "if": branches.branch,
    "loop": loops.loop,
    "scan": loops.scan,
    "map": loops.map_elements,
}


@cache
def _builtin_rules() -> Registry:
    registry = Registry()
    for name in ops.__all__:
        registry.rule(name, every_attribute=True)(getattr(ops, name).__wrapped__)
    for name, rule in _STRUCTURAL.items():
        registry.rule(name, every_attribute=True)(rule)
    return registry


def with_builtin_rules(own: Registry | None) -> Registry:
    """The user's rules, then one for each function of `ops`, for control flow and `match_cast`."""
    return Registry(_builtin_rules()) if own is None else Registry(own, _builtin_rules())
