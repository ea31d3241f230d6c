"""The rules that a hand-built graph has: each function of `ops`, and control flow."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import ops
from shapesym.engine import branches, loops
from shapesym.engine.registry import Registry

_CONTROL_FLOW: dict[str, Callable[..., object]] = {
    "if": branches.branch,
    "loop": loops.loop,
    "scan": loops.scan,
    "map": loops.map_elements,
}


def builtin_rules() -> Registry:
    """A new registry with a rule for each function of `ops`, and `if`, `loop`, `scan` and `map`."""
    registry = Registry()
    for name in ops.__all__:
        registry.rule(name, every_attribute=True)(getattr(ops, name))
    for name, rule in _CONTROL_FLOW.items():
        registry.rule(name, every_attribute=True)(rule)
    return registry
