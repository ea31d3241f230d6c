"""Rules whose results outlive the facts that they were found under.

A rule depends only on its node, its operands and what the facts answer. So its calls to the facts
are written down, and made again later in its place: if every answer is the same, so is the result.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shapesym.dims import Symbol
from shapesym.engine.graph import Node
from shapesym.engine.rules import Registry, Rule
from shapesym.facts import Facts
from shapesym.values import Value


class _Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    answer: object


class _Entry(NamedTuple):
    operands: Sequence[Any]
    calls: list[_Call]
    outputs: list[Value]


class _Recorder(Facts):
    """Stands in for a `Facts`, and writes down what it is told and asked."""

    def __init__(self, facts: Facts, calls: list[_Call]) -> None:
        self._target = facts, calls

    def __getattribute__(self, name: str) -> Any:
        facts, calls = object.__getattribute__(self, "_target")
        member = getattr(facts, name)
        if not callable(member) or name == "__class__":
            return member

        def method(*arguments: Any, **keywords: Any) -> Any:
            calls.append(_Call(name, arguments, keywords, answer=_NEVER_THE_SAME))
            answer = member(*arguments, **keywords)
            calls[-1] = calls[-1]._replace(answer=answer)
            return answer

        return method


_NEVER_THE_SAME = object()  # stays the answer of a call that raised


class _JournalledRule(Rule):
    def __init__(self, rule: Rule, entries: dict[Node, _Entry]) -> None:
        super().__init__(rule.function, deterministic=rule.deterministic)
        self._rule, self._entries = rule, entries

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        if regions:
            return self._rule(facts, node, operands, regions)
        entry = self._entries.get(node)
        if entry is None or entry.operands != operands or not _replays(facts, entry.calls):
            calls: list[_Call] = []
            outputs = self._rule(_Recorder(facts, calls), node, operands, regions)
            entry = self._entries[node] = _Entry(operands, calls, outputs)
        return entry.outputs


def _replays(facts: Facts, calls: list[_Call]) -> bool:
    # A replay that fails half-way would leave its fresh symbols behind.
    if any(call.answer is _NEVER_THE_SAME or isinstance(call.answer, Symbol) for call in calls):
        return False
    return all(getattr(facts, name)(*args, **keys) == answer for name, args, keys, answer in calls)


class Journal(Registry):
    """The rules of another registry, each called again only when its answer may have changed."""

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._entries: dict[Node, _Entry] = {}

    def find(self, op: str, version: int = 0) -> Rule | None:
        rule = super().find(op, version)
        return rule and _JournalledRule(rule, self._entries)

    def forget(self, node: Node) -> None:
        self._entries.pop(node, None)
