"""From the shapes and the data of inputs to the values of symbols, as generated code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from shapesym.codegen.lowering import Lowering
from shapesym.codegen.python import Body, Identifiers, as_tuple, literal
from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    Expr,
    Symbol,
    Truth,
    all_of,
    any_of,
    select,
    symbols_in,
)
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import flag_of, is_zero
from shapesym.engine import GraphResult, Node
from shapesym.engine.control_flow.scopes import truth_of
from shapesym.engine.unknowns import float_inputs
from shapesym.errors import InputError
from shapesym.facts.prover import entails
from shapesym.facts.solve import Solution, implied_by, rewritten, solve
from shapesym.values import Element, RankedTensorArray, Tensor, TensorList, Value, free_symbols
from shapesym.values.elements import INTEGER_RANGES


@dataclass(slots=True)
class _Slot:
    """One number that a caller gives: what it was declared as, and the symbol that holds it."""

    declared: Any
    holder: Symbol
    optional: bool
    used_if: Truth = TRUE


class _Read(NamedTuple):
    helper: str
    arguments: str
    slots: list[_Slot]


class Binding:
    """Which symbols the inputs settle, and the code that finds them.

    `parameters` lists those symbols. Where only a formula such as `past + seq` is settled, a
    symbol for its axis is listed in its place. One that is `optional` may turn out to be None.
    `used_if` has the condition under which a program uses an input, as `usage` finds it.
    """

    def __init__(
        self,
        inputs: Mapping[str, Value | Symbol],
        defaults: Mapping[str, Value],
        used_if: Mapping[str, Truth] | None = None,
    ) -> None:
        self._used_if = used_if or {}
        self.required: list[str] = []
        self.optional: set[Symbol] = set()
        self._defaults = {name: defaults[name] for name in inputs if name in defaults}
        self._reads: list[_Read] = []
        self._solutions: list[Solution] = []
        self._stand_ins: dict[Expr, Symbol] = {}
        self._taken = {symbol for value in inputs.values() for symbol in free_symbols(value)}
        for name, value in inputs.items():
            self._declare(name, value)
        slots = [slot for read in self._reads for slot in read.slots]
        self._slots = [slot for slot in slots if isinstance(slot.declared, (int, Expr))]
        self.known = {slot.holder for slot in slots}
        surest_first = sorted(self._slots, key=lambda slot: slot.used_if is not TRUE)
        self._bind([slot for slot in surest_first if not slot.optional])
        self._bind(surest_first)
        read = {slot.holder for slot in slots}
        for slot in self._slots:
            if not symbols_in(slot.used_if) <= read:
                slot.used_if = UNKNOWN
        for slot in sorted(self._slots, key=lambda slot: slot.optional):
            if self.express(slot.declared) is None:
                self._stand_ins[slot.declared] = slot.holder
        declared = (sorted(symbols_in(slot.declared), key=sort_key) for slot in self._slots)
        settled = [symbol for symbols in declared for symbol in symbols if symbol in self.known]
        self.parameters: list[Any] = [*dict.fromkeys(settled), *self._stand_ins.values()]

    def express(self, formula: Any) -> Any:
        """A dim or a condition in terms of the parameters; None if it needs anything else."""
        return rewritten(formula, self._stand_ins, self.known)

    def _declare(self, name: str, value: Value | Symbol) -> None:
        optional = getattr(value, "optional", False)
        if not optional and isinstance(value, (Symbol, Tensor, TensorList, RankedTensorArray)):
            self.required.append(name)
        quoted = literal(name)
        given = f"inputs.get({quoted})"
        if isinstance(value, Symbol):
            slot = _Slot(value, self._holder(name), False)
            self._reads.append(_Read("_elements", f"{given}, 1, {quoted}", [slot]))
        elif isinstance(value, Tensor):
            self._declare_axes(name, given, value, optional)
            self._declare_data(name, value)
        elif isinstance(value, TensorList):
            arguments = f"{given}, {len(value.items)}, {quoted}"
            self._reads.append(_Read("_items", arguments, []))
            for index, item in enumerate(value.items):
                self._declare_axes(f"{name}[{index}]", f"_list[{index}]", item, optional)
        elif isinstance(value, RankedTensorArray):
            self._declare_array(name, given, value)
        elif not isinstance(value, Value):
            raise InputError(f"the input {name!r} must be a value such as Tensor, not {value!r}")

    def _declare_axes(self, name: str, given: str, tensor: Tensor, optional: bool) -> None:
        slots = []
        for axis, size in enumerate(tensor.shape or ()):
            # Runtimes check an input's fixed sizes even if nothing uses it.
            used_if = TRUE if isinstance(size, int) else self._used_if.get(name, TRUE)
            slots.append(_Slot(size, self._holder(f"{name}.shape[{axis}]"), optional, used_if))
        self._reads.append(_Read("_axes", f"{given}, {tensor.rank}, {literal(name)}", slots))

    def _declare_data(self, name: str, tensor: Tensor) -> None:
        if tensor.data and (tensor.dtype in (None, "bool") or tensor.dtype in INTEGER_RANGES):
            items = enumerate(map(_as_number, tensor.data))
            slots = [_Slot(item, self._holder(f"{name}.flat", i), True) for i, item in items]
            arguments = f"data.get({literal(name)}), {len(slots)}, {literal(name)}"
            self._reads.append(_Read("_elements", arguments, slots))
        elif reals := float_inputs([tensor]):
            own = [Symbol(name, i) for i in range(len(tensor.data or ()))]
            slots = [
                _Slot(s if s in reals else UNKNOWN, self._holder(f"{name}.flat", i), True)
                for i, s in enumerate(own)
            ]
            arguments = f"data.get({literal(name)}), {len(slots)}, {literal(name)}"
            self._reads.append(_Read("_reals", arguments, slots))

    def _declare_array(self, name: str, given: str, array: RankedTensorArray) -> None:
        hint = array.shape_hint
        shared = {axis: size for axis, size in enumerate(hint or ()) if size is not UNKNOWN}
        slots = [_Slot(array.size, self._holder(f"len({name})"), array.optional)]
        slots += [_Slot(s, self._holder(f"{name}[0].shape[{a}]"), True) for a, s in shared.items()]
        rank = None if hint is None else len(hint)
        self._reads.append(
            _Read("_array", f"{given}, {rank}, {list(shared)}, {literal(name)}", slots)
        )

    def _holder(self, name: str, *index: int) -> Symbol:
        while (symbol := Symbol(name, *index)) in self._taken:
            name += "'"
        self._taken.add(symbol)
        return symbol

    def _bind(self, slots: Sequence[_Slot]) -> None:
        for slot in slots:
            if isinstance(slot.declared, Symbol) and slot.declared not in self.known:
                slot.holder = slot.declared
                self.known.add(slot.holder)
            if slot.optional:
                self.optional.add(slot.holder)
        first = {slot.declared: slot.holder for slot in reversed(slots)}
        zeros = [
            declared - first[declared] for declared in dict.fromkeys(s.declared for s in slots)
        ]
        for solution in solve(zeros, self.known, lambda divisor: True):
            self._solutions.append(solution)
            symbol, dividend, divisor = solution
            if not isinstance(divisor, int) or not self.optional.isdisjoint(symbols_in(dividend)):
                self.optional.add(symbol)

    @property
    def helpers(self) -> set[str]:
        """The functions of `runtime` that the code calls."""
        return {"_present", *(read.helper for read in self._reads)}

    def write(self, body: Body, identifiers: Identifiers) -> None:
        """Read the inputs, solve for the symbols, and check all that was declared."""
        body.line("inputs, data = dict(inputs), dict(data or {})")
        for name, default in self._defaults.items():
            _write_default(body, literal(name), default)
        body.line("_present(inputs)")
        for helper, arguments, slots in self._reads:
            targets = ", ".join(identifiers[slot.holder] for slot in slots)
            target = "_list = " if helper == "_items" else f"[{targets}] = " * bool(slots)
            body.line(f"{target}{helper}({arguments})")
        lower = Lowering()
        holders = {slot.holder: slot for slot in self._slots}
        for slot in self._slots:  # of the inputs that share a symbol, one that is used tells it
            if (first := holders.get(slot.declared, slot)) is not slot:
                keeps = any_of(first.used_if, ~slot.used_if)
                if isinstance(keeps, Condition) and keeps is not TRUE:
                    with body.when(lower(keeps), "denial"):
                        body.assign(first.holder, slot.holder)
        for symbol, dividend, divisor in self._solutions:
            found = lower(dividend // divisor)
            if not isinstance(divisor, int):
                found = lower.step("select", lower(is_zero(divisor)), None, found)
            body.assign(symbol, found)
        for slot in sorted(self._slots, key=lambda slot: slot.used_if is not TRUE):
            if (declared := self.express(slot.declared)) not in (None, slot.holder):
                sources = [holders[s] for s in symbols_in(declared) if s in holders]
                self._check(slot, declared, sources, body, identifiers, lower)
        for condition in self._unsolved_conditions():
            if not entails((), condition):
                complaint = f"{condition} is required by the inputs' declarations"
                body.require(lower(condition), complaint, sorted(condition.symbols, key=sort_key))

    def _check(
        self,
        slot: _Slot,
        declared: Any,
        sources: list[_Slot],
        body: Body,
        identifiers: Identifiers,
        lower: Lowering,
    ) -> None:
        """Refuse a size that is not as declared, unless the branch taken never uses its input.

        If the call does not tell which branch that is, neither does it tell the shapes.
        """
        fits = lower.step("==", slot.holder, lower(declared))
        usages = [each.used_if for each in (slot, *sources)]
        unsure = {s for usage in usages for s in symbols_in(usage)} & self.optional
        if slot.used_if is FALSE:
            return
        if UNKNOWN in usages or unsure:
            absent = [f"{identifiers[symbol]} is None" for symbol in sorted(unsure, key=sort_key)]
            test = "" if UNKNOWN in usages else f"if {' or '.join(absent)}: "
            with body.when(fits, "denial"):
                body.line(f"{test}return dict.fromkeys(NAMES)")
        if UNKNOWN not in usages and isinstance(unused := ~slot.used_if, Condition):
            body.require(
                fits if unused is FALSE else lower.step("or", fits, lower(unused)),
                f"{slot.holder.name} == {slot.declared} is required by the input's declaration",
                [slot.holder, *sorted(symbols_in(declared), key=sort_key)],
            )

    def _unsolved_conditions(self) -> Iterator[Condition]:
        """What the declarations still say where they leave a symbol open."""
        for _, dividend, divisor in self._solutions:
            yield ~is_zero(divisor) | is_zero(dividend)
        for declared, holder in self._stand_ins.items():
            yield from implied_by(declared, holder, self.known)


def usage(found: GraphResult, outer: Mapping[str, Value]) -> dict[str, Truth]:
    """The condition under which a graph uses each value. It lacks those that it never uses."""
    values = {**outer, **found.values} if found.regions else found.values
    used: dict[str, Truth] = dict.fromkeys(found.graph.outputs, TRUE)
    for node in found.nodes:
        used.update(dict.fromkeys(node.input_names(), TRUE))
        regions = found.regions.get(node, {})
        inner = {
            name: usage(regions.get(name) or GraphResult(graph, graph.nodes, {}), values)
            for name, graph in node.regions.items()
        }
        if inner.keys() == {"then_branch", "else_branch"}:
            test = _test_of(node, values)
            then, otherwise = inner["then_branch"], inner["else_branch"]
            for name in then.keys() | otherwise.keys():
                a, b = then.get(name, FALSE), otherwise.get(name, FALSE)
                either = a if a is b else any_of(all_of(test, a), all_of(~test, b))
                used[name] = any_of(used.get(name, FALSE), either)
        else:
            used.update((name, TRUE) for names in inner.values() for name in names)
    return used


def _test_of(node: Node, values: Mapping[str, Value]) -> Truth:
    test = values.get(next(node.input_names(), ""), UNKNOWN)
    return truth_of(test) if isinstance(test, Tensor) and len(test.data or ()) == 1 else UNKNOWN


def _write_default(body: Body, name: str, default: Value) -> None:
    if isinstance(default, Tensor) and default.shape is not None and _all_constant(default.shape):
        body.line(f"if {name} not in inputs:")
        body.line(f"    inputs[{name}] = {as_tuple(map(str, default.shape))}")
        if default.data and _all_constant(map(_as_number, default.data)):
            body.line(f"    data.setdefault({name}, {as_tuple(map(str, default.data))})")
        elif default.data and all(isinstance(item, Fraction) for item in default.data):
            reals = [float(item) for item in default.data if isinstance(item, Fraction)]
            body.line(f"    data.setdefault({name}, {as_tuple(map(repr, reals))})")


def _as_number(item: Element) -> Element:
    """An element as a caller gives it: a bool is 0 or 1."""
    if not isinstance(item, Condition):
        return item
    flag = flag_of(item)
    return flag if flag is not None and item.args[0] is not flag else select(item, 1, 0)


def _all_constant(items: Iterable[object]) -> bool:
    return all(isinstance(item, int) for item in items)
