"""Reuse of the rules that ask the facts nothing, whose results hold under any facts."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from shapesym.dims import ConditionLike, Dim
from shapesym.engine.graph import Node
from shapesym.engine.rules import Registry, Rule
from shapesym.facts import Facts
from shapesym.values import Value


class _Call(NamedTuple):
    requirements: list[tuple[Any, ...]]  # the arguments of each `require`
    outputs: list[Value]
    node: Node  # keeps alive the attributes, whose id is part of the key


class _WatchedFacts(Facts):
    """Stands for other facts. It has no state, so any use but `require` ends in `__getattr__`."""

    def __init__(self, facts: Facts) -> None:
        vars(self).update(_facts=facts, requirements_made=[], was_asked=False)

    def require(self, needed: ConditionLike, reason: str = "", *clash: Dim) -> None:
        self.requirements_made.append((needed, reason, *clash))
        try:
            self._facts.require(needed, reason, *clash)
        except Exception:  # that is an answer too, which the rule may catch
            vars(self)["was_asked"] = True
            raise

    def learn(self, fact: ConditionLike) -> None:
        self.__getattr__("learn")(fact)

    def __getattr__(self, name: str) -> Any:
        vars(self)["was_asked"] = True
        return getattr(self._facts, name)

    def __setattr__(self, name: str, item: object) -> None:
        setattr(self._facts, name, item)


class _CachedRule(Rule):
    def __init__(self, rule: Rule) -> None:
        super().__init__(rule.function, deterministic=rule.deterministic)
        self._rule = rule
        self._calls: dict[Hashable, _Call] = {}

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        if regions:
            return self._rule(facts, node, operands, regions)
        key = id(node.attributes), len(node.outputs), _as_tuples(operands)
        if call := self._calls.get(key):
            for arguments in call.requirements:
                facts.require(*arguments)
            return call.outputs
        watched = _WatchedFacts(facts)
        outputs = self._rule(watched, node, operands, regions)
        if not watched.was_asked:
            self._calls[key] = _Call(watched.requirements_made, outputs, node)
        return outputs


def _as_tuples(operands: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([_as_tuples(item) if type(item) is list else item for item in operands])


class RuleCache(Registry):
    """The rules of another registry. One that only states requirements is called once."""

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._found: dict[tuple[str, int], Rule | None] = {}

    def find(self, op: str, version: int = 0) -> Rule | None:
        if (op, version) not in self._found:
            rule = super().find(op, version)
            self._found[op, version] = rule and _CachedRule(rule)
        return self._found[op, version]
