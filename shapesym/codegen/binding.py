"""From the shapes and the data of inputs to the values of symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from shapesym.codegen.lowering import Lowering
from shapesym.codegen.program import (
    Assign,
    Default,
    GiveUp,
    If,
    Instruction,
    Read,
    ReadArray,
    ReadAxes,
    ReadData,
    ReadList,
    ReadNumber,
    Require,
)
from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    Expr,
    Symbol,
    Truth,
    Unknown,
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
from shapesym.values import (
    Element,
    Null,
    RankedTensorArray,
    Tensor,
    TensorList,
    Value,
    Visitor,
    free_symbols,
)
from shapesym.values.elements import INTEGER_RANGES


@dataclass(slots=True)
class _Slot:
    """One number that a caller gives: what it was declared as, and the symbol that holds it."""

    declared: Any
    holder: Symbol
    optional: bool
    used_if: Truth = TRUE


class _Reader(Visitor[None]):
    """Gives each number of the inputs a slot, and lists the reads that fill the slots."""

    def __init__(self, inputs: Mapping[str, Value | Symbol], used_if: Mapping[str, Truth]) -> None:
        self.reads: list[Read] = []
        self.slots: list[_Slot] = []
        self.required: list[str] = []
        self._used_if = used_if
        self._taken = {symbol for value in inputs.values() for symbol in free_symbols(value)}
        for name, value in inputs.items():
            self._name = name
            if isinstance(value, Symbol):
                self.required.append(name)
                self.reads.append(ReadNumber(name, [self._slot(value, False, name)]))
            elif isinstance(value, Value):
                self.visit(value)
            else:
                raise InputError(
                    f"the input {name!r} must be a value such as Tensor, not {value!r}"
                )

    def visit_unknown(self, value: Unknown) -> None:
        pass

    def visit_null(self, value: Null) -> None:
        pass

    def visit_tensor(self, value: Tensor) -> None:
        name = self._declare(value.optional)
        self._axes(value, value.optional)
        if value.data and (value.dtype in (None, "bool") or value.dtype in INTEGER_RANGES):
            items = enumerate(map(_as_number, value.data))
            targets = [self._slot(item, True, f"{name}.flat", index) for index, item in items]
            self.reads.append(ReadData(name, targets))
        elif reals := float_inputs([value]):
            own = [Symbol(name, index) for index in range(len(value.data or ()))]
            items = enumerate(symbol if symbol in reals else UNKNOWN for symbol in own)
            targets = [self._slot(item, True, f"{name}.flat", index) for index, item in items]
            self.reads.append(ReadData(name, targets, is_float=True))

    def visit_list(self, value: TensorList) -> None:
        self.reads.append(ReadList(self._declare(value.optional), len(value.items)))
        for index, item in enumerate(value.items):
            self._axes(item, value.optional, index)

    def visit_array(self, value: RankedTensorArray) -> None:
        name, hint = self._declare(value.optional), value.shape_hint
        shared = {axis: size for axis, size in enumerate(hint or ()) if size is not UNKNOWN}
        targets = [self._slot(value.size, value.optional, f"len({name})")]
        targets += [self._slot(s, True, f"{name}[0].shape[{axis}]") for axis, s in shared.items()]
        self.reads.append(ReadArray(name, None if hint is None else len(hint), [*shared], targets))

    def _declare(self, optional: bool) -> str:
        if not optional:
            self.required.append(self._name)
        return self._name

    def _axes(self, tensor: Tensor, optional: bool, item: int | None = None) -> None:
        read = ReadAxes(self._name, tensor.rank, (), item)
        targets = []
        for axis, size in enumerate(tensor.shape or ()):
            targets.append(self._slot(size, optional, f"{read.label}.shape[{axis}]"))
            if not isinstance(size, int):  # runtimes check fixed sizes even if nothing uses them
                self.slots[-1].used_if = self._used_if.get(read.label, TRUE)
        self.reads.append(read._replace(targets=targets))

    def _slot(self, declared: Any, optional: bool, name: str, *index: int) -> Symbol:
        while (holder := Symbol(name, *index)) in self._taken:
            name += "'"
        self._taken.add(holder)
        self.slots.append(_Slot(declared, holder, optional))
        return holder


class Binding:
    """Which symbols the inputs settle, and the instructions that find them.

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
        reader = _Reader(inputs, used_if or {})
        self.inputs, self.required = list(inputs), reader.required
        self.defaults = list(_defaults({n: defaults[n] for n in inputs if n in defaults}))
        self.optional: set[Symbol] = set()
        self._solutions: list[Solution] = []
        self._stand_ins: dict[Expr, Symbol] = {}
        slots = reader.slots
        first_holders = [slot.holder for slot in slots]
        self._slots = [slot for slot in slots if isinstance(slot.declared, (int, Expr))]
        self.known = {slot.holder for slot in slots}
        surest_first = sorted(self._slots, key=lambda slot: slot.used_if is not TRUE)
        self._bind([slot for slot in surest_first if not slot.optional])
        self._bind(surest_first)
        holders = {first: slot.holder for first, slot in zip(first_holders, slots, strict=True)}
        self.reads = [_retargeted(read, holders) for read in reader.reads]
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

    def solving(self) -> Iterator[Instruction]:
        """After the reads: solve for the symbols, and check all that was declared."""
        lower = Lowering()
        holders = {slot.holder: slot for slot in self._slots}
        for slot in self._slots:  # of the inputs that share a symbol, one that is used tells it
            if (first := holders.get(slot.declared, slot)) is not slot:
                keeps = any_of(first.used_if, ~slot.used_if)
                if isinstance(keeps, Condition) and keeps is not TRUE:
                    yield If(lower(keeps), [Assign(first.holder, slot.holder)], is_negated=True)
        for symbol, dividend, divisor in self._solutions:
            yield Assign(symbol, lower(dividend // divisor))
            if not isinstance(divisor, int):
                yield If(lower(is_zero(divisor)), [Assign(symbol, None)])
        for slot in sorted(self._slots, key=lambda slot: slot.used_if is not TRUE):
            if (declared := self.express(slot.declared)) not in (None, slot.holder):
                sources = [holders[s] for s in symbols_in(declared) if s in holders]
                yield from self._check(slot, declared, sources, lower)
        for condition in self._unsolved_conditions():
            if not entails((), condition):
                complaint = f"{condition} is required by the inputs' declarations"
                yield Require(lower(condition), complaint, sorted(condition.symbols, key=sort_key))

    def _check(
        self, slot: _Slot, declared: Any, sources: list[_Slot], lower: Lowering
    ) -> Iterator[Instruction]:
        """Refuse a size that is not as declared, unless the branch taken never uses its input.

        If the call does not tell which branch that is, neither does it tell the shapes.
        """
        if slot.used_if is FALSE:
            return
        fits = lower.step("==", slot.holder, lower(declared))
        usages = [each.used_if for each in (slot, *sources)]
        if UNKNOWN in usages:
            yield If(fits, [GiveUp()], is_negated=True)
            return
        if unsure := {s for usage in usages for s in symbols_in(usage)} & self.optional:
            yield If(fits, [GiveUp(sorted(unsure, key=sort_key))], is_negated=True)
        if isinstance(unused := ~slot.used_if, Condition):
            yield Require(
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


def _retargeted(read: Read, holders: Mapping[Symbol, Symbol]) -> Read:
    """A read that puts a number straight into the symbol that it was declared as."""
    if isinstance(read, ReadList):
        return read
    return read._replace(targets=[holders[target] for target in read.targets])


def _defaults(values: Mapping[str, Any]) -> Iterator[Default]:
    for name, value in values.items():
        shape = getattr(value, "shape", None)
        if shape is not None and all(isinstance(size, int) for size in shape):
            items = (_as_number(item) for item in value.data or ())
            data: tuple[Any, ...] = tuple(float(i) if isinstance(i, Fraction) else i for i in items)
            is_constant = bool(data) and all(isinstance(item, (int, float)) for item in data)
            yield Default(name, shape, data if is_constant else None)


def _as_number(item: Element) -> Element:
    """An element as a caller gives it: a bool is 0 or 1."""
    if not isinstance(item, Condition):
        return item
    flag = flag_of(item)
    return flag if flag is not None and item.args[0] is not flag else select(item, 1, 0)
