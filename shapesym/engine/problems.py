"""What went wrong or stayed unknown during a walk, node by node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from shapesym.engine.graph import Node
from shapesym.errors import InputError, LimitError, ShapeError


class Problems:
    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self.errors: dict[Node, ShapeError] = {}
        self.failures: dict[Node, str] = {}
        self.without_rule: dict[Node, list[str]] = {}  # with the outputs that were taken on trust

    def report(self, error: Exception, node: Node, operands: list[Any], in_region: bool) -> None:
        """Record what a node's rule raised, or raise it again if the walk must not go on."""
        # A malformed node says nothing about sizes, so its region is not dead for it.
        kills_region = in_region and not isinstance(error, InputError)
        if isinstance(error, (InputError, ArithmeticError)):
            error = ShapeError(str(error))
        if isinstance(error, ShapeError):
            if error.node is None:
                error.node, error.operands = node, tuple(_flat(operands))
            if self._strict or kills_region:
                raise error
            self.errors[node] = error
        elif isinstance(error, LimitError):
            self.failures[node] = str(error)
        elif self._strict:
            error.add_note(f"in the rule for {node}")
            raise error
        else:  # that a rule broke says nothing about the graph, so no region dies of it
            self.failures[node] = f"its rule failed with {error!r}"

    def forget(self, node: Node) -> None:
        for table in (self.errors, self.failures, self.without_rule):
            table.pop(node, None)

    def missing_rules(self) -> dict[str, int]:
        return dict(Counter(node.op for node in self.without_rule))

    def trusted(self) -> list[str]:
        return [name for names in self.without_rule.values() for name in names]

    def warnings(self) -> list[str]:
        return [
            *(f"no rule for {op}: its results are unknown" for op in self.missing_rules()),
            *(f"{node}: {why}, so its results are unknown" for node, why in self.failures.items()),
        ]


def _flat(operands: list[Any]) -> Iterator[Any]:
    for operand in operands:
        if isinstance(operand, list):
            yield from _flat(operand)
        elif operand is not None:
            yield operand
