"""The rules of loops: by count and condition, along the axes of tensors, and over sequences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shapesym.dims import TRUE, UNKNOWN, Dim, Symbol, Unknown, ge, symbols_in
from shapesym.engine.control_flow.fixpoint import Outcome, Trip, iterate
from shapesym.engine.control_flow.invariants import step_of
from shapesym.engine.control_flow.regions import Region
from shapesym.engine.control_flow.scopes import Scope, replaced, truth_of
from shapesym.engine.graph import flattened
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import FAR
from shapesym.ops import concat_split, sequences
from shapesym.ops.operands import scalar
from shapesym.ops.sequences import element_at, length, sequence
from shapesym.values import RankedTensorArray, Tensor, TensorList, Value
from shapesym.values.lattice import Slot, guarded

Array = RankedTensorArray


def loop(
    facts: Facts,
    trips: Tensor | None = None,
    condition: Tensor | None = None,
    *initial: Value,
    body: Region,
) -> list[Value]:
    """Run `body` at most `trips` times, while a condition holds.

    The body takes the trip number, the condition and the carried values. It gives the next
    condition, the next carried values, and tensors to stack over the trips. The results are the
    last carried values and those stacks.
    """
    initial = tuple(flattened(initial))
    _check_arity(body, 2 + len(initial), 1 + len(initial))
    limit = UNKNOWN if trips is None else scalar(trips)
    if trips is not None and limit is UNKNOWN:
        limit = facts.fresh_element()
    elif isinstance(limit, int) and limit >= FAR:
        limit = UNKNOWN
    trip_shape, condition_shape = map(_single_shape, list(body.graph.inputs.values())[:2])

    def step(trip: Symbol, carried: Sequence[Value]) -> Trip:
        flag, *state = carried
        flag, *results = body.run(Tensor(trip_shape, "int64", [trip]), flag, *state)
        goes_on = truth_of(flag)
        if condition is not None:
            flag = true
        elif not facts.proves(goes_on):
            # ONNX ignores the body's condition when none is given, but onnxruntime heeds it.
            goes_on = UNKNOWN
        return Trip(goes_on, [flag, *results[: len(state)]], results[len(state) :])

    true = Tensor(condition_shape, "bool", [True])
    enters = TRUE if condition is None else truth_of(condition)
    outcome = iterate(facts, body, step, [true, *initial], limit, enters)
    count = len(body.graph.outputs) - 1 - len(initial)
    return [*outcome.carried[1:], *_stacks(facts, outcome, [0] * count)]


def scan(
    facts: Facts,
    *operands: Value,
    body: Region,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] | None = None,
    scan_output_axes: Sequence[int] | None = None,
) -> list[Value]:
    """Run `body` on the carried values and on each slice of the last `num_scan_inputs` operands.

    The body gives the next carried values, and tensors to stack over the trips.
    """
    if not 1 <= num_scan_inputs <= len(operands):
        raise InputError(f"cannot scan {num_scan_inputs} of {len(operands)} operands")
    initial, scanned = operands[:-num_scan_inputs], operands[-num_scan_inputs:]
    _check_arity(body, len(operands), len(initial))
    input_axes = _axes(scan_input_axes, len(scanned))
    output_axes = _axes(scan_output_axes, len(body.graph.outputs) - len(initial))
    sources = [
        concat_split.unstacked(_tensor(x), a) for x, a in zip(scanned, input_axes, strict=True)
    ]
    slices = [Tensor(source.shape_hint, source.dtype) for source in sources]

    def step(trip: Symbol, carried: Sequence[Value]) -> Trip:
        results = body.run(*carried, *slices)
        return Trip(TRUE, results[: len(initial)], results[len(initial) :])

    outcome = iterate(facts, body, step, initial, _shared_length(facts, sources))
    return [*outcome.carried, *_stacks(facts, outcome, output_axes)]


def map_elements(facts: Facts, first: Value, *others: Value, body: Region) -> list[Value]:
    """Run `body` on each element of the sequences among the operands, and on the other operands.

    The first operand is a sequence. Each result of the body gives a sequence.
    """
    operands = [sequence(first), *others]
    _check_arity(body, len(operands), 0)
    sequences = [value for value in operands if isinstance(value, (TensorList, Array))]
    count = _shared_length(facts, sequences)
    if not isinstance(count, int) or not count or not any(type(s) is TensorList for s in sequences):
        return _map_arrays(facts, operands, count, body)
    rows = [
        body.run(*[element_at(facts, v, index) if v in sequences else v for v in operands])
        for index in range(count)
    ]
    if count > 1:
        _map_arrays(facts, operands, count, body)  # so that the body's values fit every element
    return [TensorList(map(_tensor, column)) for column in zip(*rows, strict=True)]


def _map_arrays(facts: Facts, operands: Sequence[Value], count: Dim, body: Region) -> list[Value]:
    """Run the body once, on an arbitrary element.

    Totals carry over where a result is affine in the sizes that vary: if the elements `[_u0]` sum
    to `t` and the body gives `[2*_u0 + 1]`, the results sum to `2*t + count`.
    """
    scope, ran = Scope(facts), ge(count, 1)
    totals: dict[Symbol, Dim] = {}  # for each size that varies, its sum over the elements

    def element(value: Value) -> Value:
        if not isinstance(value, (TensorList, Array)):
            return value
        array = sequences.viewed_as_array(facts, value)
        some = sequences.any_element(facts, array)
        for axis, size in enumerate(some.shape or ()):
            if isinstance(size, Symbol) and array.shape_hint and array.shape_hint[axis] is UNKNOWN:
                totals[size] = array.total(axis)
        return some

    def total(size: Dim) -> Dim:
        size = scope.inlined(size)
        varying = symbols_in(size) & totals.keys()
        summed: Dim = replaced(size, dict.fromkeys(varying, 0)) * count
        for symbol in varying:
            summed += step_of(size, symbol) * totals[symbol]
        outside: Dim = guarded(facts, ran, scope.outside(summed), Slot.HINT)
        return outside

    try:
        with scope.opened(ran):
            results = list(map(_tensor, body.run(*map(element, operands))))
            scope.note_locals()
    except ShapeError:
        if facts.proves(ran):
            raise
        facts.require(~ran)
        return [Array(None, None, 0, blank=True)] * len(body.graph.outputs)
    body.repeat(count)
    scope.hoist_requirements(ran)
    return [
        replace(
            _repeated(facts, _tensor(scope.value_outside(result)), count),
            totals=result.shape and tuple(map(total, result.shape)),
        )
        for result in results
    ]


def _check_arity(body: Region, inputs: int, least_outputs: int) -> None:
    if len(body.graph.inputs) != inputs:
        raise InputError(f"the body has {len(body.graph.inputs)} inputs, but needs {inputs}")
    if (outputs := len(body.graph.outputs)) < least_outputs:
        raise InputError(f"the body has {outputs} results, but needs at least {least_outputs}")


def _single_shape(declared: Value) -> tuple[int, ...]:
    """The shape of the trip number or the condition: a scalar, unless the body wants a vector."""
    return (1,) if isinstance(declared, Tensor) and declared.rank == 1 else ()


def _axes(axes: Sequence[int] | None, count: int) -> Sequence[int]:
    if axes is not None and len(axes) != count:
        raise InputError(f"there are {len(axes)} axes for {count} tensors")
    return [0] * count if axes is None else axes


def _tensor(value: Value) -> Tensor:
    if not isinstance(value, (Tensor, Unknown)):
        raise ShapeError(f"expected a tensor, not {value}")
    return value if isinstance(value, Tensor) else Tensor(None)


def _shared_length(facts: Facts, operands: Sequence[sequences.TensorSequence]) -> Dim:
    count: Dim = UNKNOWN
    for operand in operands:
        count = facts.require_equal(count, length(operand), "the lengths {} and {} differ")
    return facts.fresh() if count is UNKNOWN else count


def _repeated(facts: Facts, element: Tensor, count: Dim) -> Array:
    """An array of elements whose shape was inferred on the premise that it is non-empty."""
    hint = element.shape and [guarded(facts, ge(count, 1), n, Slot.HINT) for n in element.shape]
    return Array(hint, element.dtype, count)


def _stacks(facts: Facts, outcome: Outcome, axes: Sequence[int]) -> list[Tensor]:
    yielded = outcome.yielded or [UNKNOWN] * len(axes)
    return [
        sequences.stacked(facts, _repeated(facts, _tensor(value), outcome.trips), axis)
        for value, axis in zip(yielded, axes, strict=True)
    ]
