"""Shrinking a formula and its sizes while a failure stays, as C-Reduce does for programs.

Hypothesis shrinks one failure in a run. This shrinks each of many, and to forms that can be
compared: `(k + 8) // 6 // -4` and `m // 2 // -3` can both end as `n // 2 // -2`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from shapesym.dims import Symbol
from shapesym.dims.parsing import formula
from shapesym.strategies.formulas import is_readable
from shapesym.strategies.targets import Sizes, leaf, syntax_tree


def shrink_formula(text: str, symbols: Sequence[Symbol], fails: Callable[[str], bool]) -> str:
    """A local minimum among the formulas that fail. No step brings in a new operator."""
    names = [str(symbol) for symbol in symbols]

    def cost(text: str) -> tuple[Any, ...]:
        parts = list(_parts(syntax_tree(text)))
        leaves = [found for found in map(leaf, parts) if found is not None]
        used = [symbols.index(found) for found in leaves if found in symbols]
        numbers = [2 * abs(found) + (found < 0) for found in leaves if isinstance(found, int)]
        # One symbol reads better than none.
        return len(parts), abs(len(used) - 1), sum(used), sum(numbers)

    while True:
        current = cost(text)
        steps = sorted((cost(step), step) for step in set(_steps(syntax_tree(text), names)))
        smaller = (step for step_cost, step in steps if step_cost < current and is_readable(step))
        if (found := next(filter(fails, smaller), None)) is None:
            return text
        text = found


def shrink_sizes(sizes: Sizes, fails: Callable[[Sizes], bool]) -> Sizes:
    """Sizes that still fail, each as near to 0 as bisection gets it."""
    while True:
        steps = ({**sizes, name: less} for name in sizes for less in _towards_zero(sizes[name]))
        if (found := next(filter(fails, steps), None)) is None:
            return sizes
        sizes = found


def operators_of(text: str) -> tuple[str, ...]:
    """A formula's operators in sorted order."""

    def name(node: ast.expr) -> str:
        if isinstance(node, ast.Call):
            return ast.unparse(node.func)
        return type(getattr(node, "op", node)).__name__

    return tuple(sorted(name(part) for part in _parts(syntax_tree(text)) if leaf(part) is None))


def _towards_zero(number: int) -> Iterator[int]:
    """0, 4, 6, 7 for 8."""
    step = number
    while step:
        yield number - step
        step = step // 2 if step > 0 else -(-step // 2)


def _parts(node: ast.expr) -> Iterator[ast.expr]:
    """A formula and all of its subformulas."""
    yield node
    if leaf(node) is None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr) and child is not getattr(node, "func", None):
                yield from _parts(child)


def _steps(tree: ast.expr, names: Sequence[str]) -> Iterator[str]:
    """Formulas one edit away. A rewrite often needs two parts to be equal, so one edit can change
    every occurrence of a part."""
    occurrences: dict[str, list[ast.expr]] = {}
    for part in _parts(tree):
        occurrences.setdefault(ast.unparse(part), []).append(part)
    for text, parts in occurrences.items():
        if _is_condition(parts[0]) == _is_condition(tree):
            yield text
        for simpler in _replacements(parts[0], names):
            for chosen in (parts, *([part] for part in parts if len(parts) > 1)):
                yield ast.unparse(_replaced(tree, chosen, syntax_tree(simpler)))


def _replacements(node: ast.expr, names: Sequence[str]) -> set[str]:
    match leaf(node):
        case int(number):
            return {names[0], *map(str, (1, -1, 2, -2, -number, *_towards_zero(number)))}
        case Symbol():
            return {*names, "0", "1", "2", "3"}
    alike = (part for part in _parts(node) if _is_condition(part) == _is_condition(node))
    found = set(map(ast.unparse, alike))
    if _is_condition(node):
        return found
    if is_readable(text := ast.unparse(node)) and isinstance(folded := formula(text), int):
        found.add(str(folded))
    return {*found, *names, "0", "1", "2", "-1", "-2"}


def _is_condition(node: ast.expr) -> bool:
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or isinstance(node, ast.Compare | ast.BoolOp)


def _replaced(node: Any, old: Sequence[ast.expr], new: ast.expr) -> Any:
    if isinstance(node, list):
        return [_replaced(item, old, new) for item in node]
    if node in old:
        return new
    if not isinstance(node, ast.AST):
        return node
    return type(node)(**{key: _replaced(part, old, new) for key, part in ast.iter_fields(node)})
