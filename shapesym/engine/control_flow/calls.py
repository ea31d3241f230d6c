"""The rule of a function call."""

from __future__ import annotations

from shapesym.engine.control_flow.regions import Region
from shapesym.engine.graph import flattened
from shapesym.facts import Facts
from shapesym.values import Value


def call(facts: Facts, *arguments: Value, body: Region) -> list[Value]:
    """The results of `body`, which is inferred anew at each call. A tuple passes its members."""
    return body.call(*flattened(arguments))
