"""Which rule an operator has."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from shapesym.engine.rules import Rule
from shapesym.ops.signatures import Signature

F = TypeVar("F", bound=Callable[..., Any])


class Registry:
    """Rules by operator name. One that is added here overrides the parents', and leaves them be."""

    def __init__(self, *parents: Registry) -> None:
        for parent in parents:
            if not isinstance(parent, Registry):
                raise TypeError(f"expected a Registry, not {parent!r}")
        self._parents = parents
        self._rules: dict[str, dict[int, Rule]] = {}

    def rule(
        self, *ops: str, since: int = 0, deterministic: bool = False, every_attribute: bool = False
    ) -> Callable[[F], F]:
        """A decorator that makes a function the rule of some operators, from version `since` on.

        `deterministic` says that the operator draws no random numbers, so that two nodes on the
        very same operands share their data-dependent sizes. With `every_attribute`, an attribute
        that the function has no parameter for is an error.
        """
        if not ops or not all(isinstance(op, str) for op in ops):
            raise TypeError('a rule needs the names of operators, as in @registry.rule("Add")')

        def register(function: F) -> F:
            if not callable(function):
                raise TypeError(f"a rule is a function or a signature, not {function!r}")
            for op in ops:
                rule = Rule(function, deterministic=deterministic, every_attribute=every_attribute)
                self._rules.setdefault(op, {})[since] = rule
            return function

        return register

    def add(self, ops: str, rule: Callable[..., Any] | str, *, since: int = 0) -> None:
        """Give the operators in a text such as `"Sin Cos Tan"` a rule.

        That is a function, or a signature such as `"b n k, b k m -> b n m"`.
        """
        self.rule(*ops.split(), since=since)(Signature(rule) if isinstance(rule, str) else rule)

    def include(self, other: Registry) -> None:
        """Take over the rules that were added to another registry so far."""
        for op, versions in other._rules.items():
            self._rules.setdefault(op, {}).update(versions)

    def find(self, op: str, version: int = 0) -> Rule | None:
        """The rule for an operator at a version, where 0 is the newest."""
        own = self._rules.get(op)
        if own and (versions := [since for since in own if not 0 < version < since]):
            return own[max(versions)]
        for parent in self._parents:
            if rule := parent.find(op, version):
                return rule
        return None

    def __contains__(self, op: str) -> bool:
        return self.find(op) is not None

    def __iter__(self) -> Iterator[str]:
        """The names of the operators that have a rule, sorted."""
        return iter(sorted(set(self._rules).union(*self._parents)))
