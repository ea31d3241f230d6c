"""How many elements of a mask are true, in terms of the mask that it was made from.

Selecting by `mask` and by `not mask` gives `_u0` and `n - _u0` rows, and by `mask` broadcast over 4
columns `4*_u0` elements. Most masks never select anything, and a fresh symbol for each would keep
equal layers from sharing their results. So a mask gets one only when it is used to select: the
rules that made it are then applied again to an operand with a count, as far back as they keep it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from shapesym.dims import UNKNOWN, Dim, Symbol, product
from shapesym.dims.traversal import Substitution
from shapesym.engine.graph import Node, Operand
from shapesym.engine.result import GraphResult
from shapesym.engine.rules import Registry
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_MASK_CHAIN
from shapesym.values import Tensor, Value, free_symbols, simplify

_COUNT = Symbol("the count of a mask")


def is_mask(value: object) -> bool:
    """Whether a value is a tensor of bools of a known shape, of whose content nothing is known."""
    if type(value) is not Tensor or value.dtype != "bool" or value.shape is None:
        return False
    return value.true_count is None and not (value.data or value.cases or 0 in value.shape)


class MaskCounts:
    """`operands` gives the current values of some operands of a node."""

    def __init__(
        self, facts: Facts, registry: Registry, operands: Callable[[Sequence[Operand]], list[Any]]
    ) -> None:
        self._facts, self._registry, self._operands = facts, registry, operands
        self._producers: dict[GraphResult, dict[str, Node]] = {}

    def counted(self, node: Node, operands: list[Any], found: GraphResult) -> list[Any]:
        """The operands of a node of `found`, with a count on each mask if its rule reads that."""
        if not any(_COUNT in free_symbols(result) for result in self._tried(node, operands)):
            return operands

        def count_of(name: str, mask: Tensor) -> Any:
            return self._count(name, mask, found, MAX_MASK_CHAIN)

        return list(_with_counts(node.inputs, operands, count_of))

    def _count(self, name: str, mask: Tensor, found: GraphResult, chain: int) -> Any:
        if found not in self._producers:
            self._producers[found] = {x: node for node in found.nodes for x in node.outputs}
        node = self._producers[found].get(name)
        if chain and node and len(node.outputs) == 1:
            operands = self._operands(node.inputs)
            masks = [index for index, value in enumerate(operands) if is_mask(value)]
            if len(masks) == 1 and (count := self._made_of(node, operands, mask)) is not UNKNOWN:
                (index,) = masks
                earlier = self._count(str(node.inputs[index]), operands[index], found, chain - 1)
                return self._facts.simplify(Substitution({_COUNT: earlier})(count))
        return self._facts.fresh(0, product(mask.shape or ()), key=("true", found, name))

    def _made_of(self, node: Node, operands: list[Any], mask: Tensor) -> Dim:
        """The count of a node's result, where `_COUNT` is that of its one mask."""
        (result,) = self._tried(node, operands) or [UNKNOWN]
        if not isinstance(result, Tensor) or result.true_count is None:
            return UNKNOWN
        return result.true_count if simplify(result, self._facts).shape == mask.shape else UNKNOWN

    def _tried(self, node: Node, operands: list[Any]) -> list[Value]:
        """A node's results if each mask had the count `_COUNT`. Nothing is learnt."""
        facts, rule = self._facts, self._registry.find(node.op, node.version)
        given, mark = _with_counts(node.inputs, operands, lambda *_: _COUNT), facts.mark()
        try:
            with facts.scope():
                return [] if rule is None or node.regions else rule(facts, node, given, {})
        except (ArithmeticError, InputError, LimitError, ShapeError):
            return []
        finally:
            facts.retract(mark)


def _with_counts(names: Any, values: Any, count_of: Callable[[str, Tensor], Any]) -> Any:
    if isinstance(values, list):
        return [_with_counts(*pair, count_of) for pair in zip(names, values, strict=True)]
    return replace(values, true_count=count_of(names, values)) if is_mask(values) else values
