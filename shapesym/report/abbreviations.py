"""Short names for the long formulas that a listing would repeat."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from shapesym.dims import Condition, Expr, Formula
from shapesym.dims.nodes import Product, Sum
from shapesym.dims.printing import operator_count, to_text
from shapesym.dims.traversal import subformulas

_MIN_OPERATORS = 3
_MIN_LENGTH = 32


def abbreviate(shown: Iterable[Formula]) -> dict[Formula, str]:
    """Names for the formulas shown and their parts, each after those that its definition uses."""
    uses = Counter(shown)
    whole = set(uses)
    parts = list(dict.fromkeys(part for formula in uses for part in subformulas(formula)))

    def may_be_named(part: Formula) -> bool:
        # An inner sum or product may not be written as such: the printer regroups them.
        is_visible = part in whole or not isinstance(part, (Sum, Product))
        is_long = operator_count(part) >= _MIN_OPERATORS and len(str(part)) >= _MIN_LENGTH
        return uses[part] > 1 and is_visible and is_long and not isinstance(part, Condition)

    for part in reversed(parts):
        times = 1 if may_be_named(part) else uses[part]
        for operand in part.args:
            if isinstance(operand, (Expr, Condition)):
                uses[operand] += times
    prefix = unused_prefix("F", (symbol.name for part in whole for symbol in part.symbols))
    names: dict[Formula, str] = {}
    for part in filter(may_be_named, parts):
        if len(to_text(part, names)) >= _MIN_LENGTH:
            names[part] = f"{prefix}{len(names) + 1}"
    return names


def unused_prefix(prefix: str, names: Iterable[str]) -> str:
    """A prefix that, with a number after it, is none of the names."""
    taken = {re.sub(r"\d+$", "", name) for name in names if name[-1:].isdigit()}
    while prefix in taken:
        prefix += "_"
    return prefix
