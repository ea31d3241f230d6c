"""The errors and warnings of a walk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from shapesym.dims import FALSE
from shapesym.dims.traversal import Substitution, is_total, value_at
from shapesym.engine.graph import Node, flattened
from shapesym.engine.unknowns import without_float_inputs
from shapesym.errors import InputError, LimitError, ShapeError, ShapeLimitError, UndefinedError
from shapesym.facts import Facts, Statement


class Problems:
    """The nodes that can never run, that have no rule, or whose rule broke."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self.errors: dict[Node, ShapeError] = {}
        self.failures: dict[Node, str] = {}
        self.without_rule: dict[Node, list[str]] = {}  # with the outputs that were taken on trust

    def report(self, error: Exception, node: Node, operands: list[Any], in_region: bool) -> None:
        """Record what a node's rule raised, or raise it again if the walk must not go on."""
        if isinstance(error, ShapeLimitError):
            raise ShapeLimitError(f"{node}: {error}") from None
        # A malformed node says nothing about sizes, so it does not make its region dead.
        kills_region = in_region and not isinstance(error, InputError)
        if self._strict and in_region and not kills_region:
            raise InputError(f"{node}: {error}")
        if isinstance(error, (InputError, UndefinedError)):
            error = ShapeError(str(error))
        if isinstance(error, ShapeError):
            if error.node is None:
                error.node, error.operands = (
                    node,
                    tuple(without_float_inputs(x) for x in flattened(operands) if x is not None),
                )
            if self._strict or kills_region:
                raise error
            self.errors[node] = error
        elif isinstance(error, LimitError):
            self.failures[node] = str(error)
        elif self._strict:
            error.add_note(f"in the rule for {node}")
            raise error
        else:  # a bug in a rule says nothing about the graph, so it makes no region dead
            self.failures[node] = f"its rule failed with {error!r}"

    def forget(self, node: Node) -> None:
        for table in (self.errors, self.failures, self.without_rule):
            table.pop(node, None)

    def missing_rules(self) -> dict[str, int]:
        return dict(Counter(node.op for node in self.without_rule))

    def trusted(self) -> list[str]:
        return [name for names in self.without_rule.values() for name in names]

    def warnings(self) -> list[str]:
        trusted = {node.op for node, names in self.without_rule.items() if names}
        return [
            *(
                f"no rule for {op}: its results are unknown"
                + (", or as declared" if op in trusted else "")
                for op in self.missing_rules()
            ),
            *(f"{node}: {why}, so its results are unknown" for node, why in self.failures.items()),
        ]


def emptiness_warnings(requirements: Iterable[Statement], facts: Facts) -> Iterator[str]:
    """One for each requirement that only empty inputs meet, which is most often a mistake."""
    for statement in requirements:
        needed, sizes = statement.condition, statement.condition.symbols
        if not is_total(needed) or not all(map(facts.is_input_size, sizes)):
            continue
        if value_at(needed, {size.name: 1 for size in sizes}):
            continue
        with suppress(LimitError):
            if Substitution({size: size + 1 for size in sizes})(needed) is FALSE:
                yield f"{statement.origin} runs only if {' or '.join(sorted(map(str, sizes)))} is 0"
