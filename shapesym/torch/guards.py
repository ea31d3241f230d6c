"""The ranges and guards that a program was traced under, as conditions on its inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from shapesym.dims import TRUE, UNKNOWN, Dim, Symbol, Truth, all_of, condition, ge, symbols_in
from shapesym.errors import InputError, LimitError
from shapesym.torch.inputs import Inputs, sizes_of
from shapesym.torch.shape_env import within
from shapesym.values import substitute

# Tracing takes every dynamic size to be at least this, but an exported program lets less through.
_LEAST_TRACED = 2
_SOURCE = re.compile(r"L((?:\[[^\]]*\])+)(?:\.size\(\)\[(\d+)\])?")  # such as L['x'].size()[0]


class Guard(NamedTuple):
    condition: Truth  # unknown if it cannot be read
    symbols: frozenset[Symbol]
    is_checked: bool = True  # whether PyTorch refuses inputs that break it


def declared_ranges(inputs: Inputs) -> list[Guard]:
    """The range constraints of an exported program, or else the ranges of the `ShapeEnv`."""
    if not isinstance(inputs.program, ExportedProgram):
        return list(_traced_ranges(inputs, is_checked=True))
    found = []
    for expression, limits in inputs.program.range_constraints.items():
        if (size := inputs.formula(expression)) is not UNKNOWN:
            for index, bound in enumerate(within(size, limits)):
                is_waived = index == 0 and limits.lower.is_Integer and limits.lower <= _LEAST_TRACED
                found.append(Guard(bound, symbols_in(size), not is_waived))
    return found


def guards_of(inputs: Inputs) -> list[Guard]:
    """All that tracing took for granted, and so all that `meta["val"]` may rest on."""
    if inputs.shape_env is None:
        return []
    found = [*declared_ranges(inputs), *_traced_ranges(inputs, is_checked=False)]
    for guard in inputs.shape_env.guards:
        expression = inputs.shape_env.replace(guard.expr)
        sizes = [inputs.meanings.get(symbol.name) for symbol in expression.free_symbols]
        if known := [symbols_in(size) for size in sizes if size is not None]:
            found.append(Guard(inputs.formula(expression), frozenset().union(*known)))
    if not inputs.shape_env.var_to_sources:  # the program was loaded, and has lost its own guards
        found += _saved_guards(inputs)
    return [guard for guard in dict.fromkeys(found) if guard.condition is not TRUE]


def premises(inputs: Inputs) -> dict[Symbol | None, Truth]:
    """For each input size, the guards on it and on the sizes that guards link to it.

    Under None are those on sizes that the user has fixed, which hold or fail once for all.
    """
    groups: dict[Symbol | None, list[Guard]] = {}
    for guard in guards_of(inputs):
        linked = [other for symbol in guard.symbols or [None] for other in groups.get(symbol, ())]
        group = [*dict.fromkeys(linked), guard]
        groups |= {symbol: group for member in group for symbol in member.symbols or [None]}
    return {key: _conjoined([guard.condition for guard in group]) for key, group in groups.items()}


def _conjoined(conditions: list[Truth]) -> Truth:
    try:
        return UNKNOWN if UNKNOWN in conditions else all_of(*conditions)
    except LimitError:
        return UNKNOWN


def _traced_ranges(inputs: Inputs, is_checked: bool) -> Iterator[Guard]:
    for symbol, limits in getattr(inputs.shape_env, "var_to_range", {}).items():
        if (size := inputs.meanings.get(symbol.name)) is not None:
            # Loading a program widens the range again, but the symbol is still declared positive.
            floor = [ge(size, _LEAST_TRACED)] if symbol.is_positive else []
            for bound in (*within(size, limits), *floor):
                yield Guard(bound, symbols_in(size), is_checked)


def _saved_guards(inputs: Inputs) -> list[Guard]:
    """A loaded program keeps its guards as Python, and a module taken out of it has none left."""
    if not isinstance(inputs.program, ExportedProgram):
        return [_unreadable(inputs)]
    return [_saved_guard(inputs, code) for code in inputs.program._guards_code]


def _unreadable(inputs: Inputs) -> Guard:
    return Guard(UNKNOWN, frozenset().union(*map(symbols_in, inputs.meanings.values())))


def _saved_guard(inputs: Inputs, code: str) -> Guard:
    """Read a guard such as `L['x'].size()[0] % 2 == 0`."""
    program: Any = inputs.program
    call = program.module_call_graph[0].signature
    args, kwargs = pytree.tree_unflatten(list(inputs.examples), call.in_spec)
    arguments = dict(zip(call.forward_arg_names or (), args, strict=False)) | kwargs
    names = {pytree.keystr(path): name for path, name in pytree.tree_leaves_with_path(arguments)}
    sizes: dict[str, Dim] = {}

    def variable(source: re.Match[str]) -> str:
        size = sizes_of(inputs.examples[names[source[1]]])[int(source[2] or 0)]
        sizes[name := f"v{len(sizes)}"] = inputs.size(size)
        return f"signed({name})"

    try:
        parsed = condition(_SOURCE.sub(variable, code))
        found = substitute(parsed, {s: sizes[s.name] for s in symbols_in(parsed)})
        return Guard(found, frozenset().union(*map(symbols_in, sizes.values())))
    except (LookupError, InputError, LimitError):
        return _unreadable(inputs)
