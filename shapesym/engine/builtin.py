"""The rules that a hand-built graph has: each function of `ops`, under its own name."""

from __future__ import annotations

from shapesym import ops
from shapesym.engine.registry import Registry


def builtin_rules() -> Registry:
    """A new registry with a rule for each function of `shapesym.ops`."""
    registry = Registry()
    for name in ops.__all__:
        registry.rule(name, every_attribute=True)(getattr(ops, name))
    return registry
