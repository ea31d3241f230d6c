"""The dialects arith, math and affine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapesym.dims import UNKNOWN, minimum
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops import pointwise
from shapesym.ops.linalg import IndexMap, apply_map
from shapesym.ops.operands import scalar
from shapesym.ops.pointwise import zipped
from shapesym.ops.scalar import arithmetic, bits
from shapesym.ops.scalar.arithmetic import Scalar
from shapesym.ops.scalar.bits import unsigned
from shapesym.values import Tensor, Value
from shapesym.xdsl.reader import is_tracked

rules = Registry()

_INTEGER_OPERATORS: dict[str, Scalar] = {
    "addi": arithmetic.add,
    "subi": arithmetic.subtract,
    "muli": arithmetic.multiply,
    "divsi": arithmetic.divide,
    "floordivsi": arithmetic.floor_divide,
    "ceildivsi": bits.ceil_divide,
    "remsi": arithmetic.truncated_remainder,
    "minsi": arithmetic.minimum,
    "maxsi": arithmetic.maximum,
    "divui": unsigned(arithmetic.floor_divide),
    "ceildivui": unsigned(bits.ceil_divide),
    "remui": unsigned(arithmetic.remainder),
    "minui": bits.unsigned_minimum,
    "maxui": bits.unsigned_maximum,
    "andi": bits.bit_and,
    "ori": bits.bit_or,
    "xori": bits.bit_xor,
    "shli": bits.shift_left,
    "shrsi": bits.shift_right,
    "shrui": bits.unsigned_shift_right,
}
_SHAPE_ONLY = {
    "arith": """addf subf mulf divf negf cmpf minimumf maximumf minnumf maxnumf bitcast extf truncf
        fptosi fptoui sitofp uitofp addui_extended mului_extended mulsi_extended""",
    "math": """absf absi atan atan2 cbrt ceil copysign cos erf exp exp2 expm1 floor fma fpowi log
        log10 log1p log2 powf round roundeven rsqrt sin sqrt tan tanh trunc""",
}
# By the number of `cmpi`'s predicate: the test, whether its operands swap, whether it is negated.
_PREDICATES: list[tuple[Scalar, bool, bool]] = [
    (arithmetic.equal, False, False),
    (arithmetic.equal, False, True),
    *(
        (less, swapped, negated)
        for less in (arithmetic.less, bits.below)
        for swapped, negated in ((False, False), (True, True), (True, False), (False, True))
    ),
]


def _by_element(operator: Scalar) -> Callable[..., Tensor]:
    def rule(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
        return zipped(facts, operator if is_tracked(a.dtype) else None, a, b, dtype=a.dtype)

    return rule


def same_shape(facts: Facts, *operands: Tensor, output_count: int) -> list[Tensor]:
    return [zipped(facts, None, *operands, dtype=None)] * output_count


for _name, _operator in _INTEGER_OPERATORS.items():
    rules.add(f"arith.{_name}", _by_element(_operator))
for _dialect, _names in _SHAPE_ONLY.items():
    rules.rule(*[f"{_dialect}.{name}" for name in _names.split()])(same_shape)
rules.add("arith.select", pointwise.choose)


@rules.rule("arith.constant")
def constant(facts: Facts, *, value: Any, result_types: Sequence[Value]) -> Value:
    (declared,) = result_types
    if isinstance(value, int) and isinstance(declared, Tensor):
        return Tensor((), declared.dtype, [arithmetic.fitted(facts, value, declared.dtype)])
    return value if isinstance(value, Tensor) else UNKNOWN


@rules.rule("arith.cmpi")
def compare(facts: Facts, a: Tensor, b: Tensor, *, predicate: int) -> Tensor:
    if predicate not in range(len(_PREDICATES)):
        raise InputError(f"there is no predicate {predicate}")
    test, swapped, negated = _PREDICATES[predicate]
    if a.dtype == "bool":
        a, b = (pointwise.change_width(facts, x, "int8") for x in (a, b))
    result = zipped(facts, test, *((b, a) if swapped else (a, b)), dtype="bool")
    return zipped(facts, arithmetic.logical_not, result, dtype="bool") if negated else result


@rules.rule("arith.index_cast", "arith.extsi", "arith.trunci")
def resize(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return pointwise.change_width(facts, x, _dtype(result_types))


@rules.rule("arith.extui")
def extend_with_zeros(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return pointwise.change_width(facts, x, _dtype(result_types), signed=False)


def _dtype(result_types: Sequence[Value]) -> str | None:
    (declared,) = result_types
    return declared.dtype if isinstance(declared, Tensor) else None


@rules.rule("affine.apply", "affine.min")
def least_result(facts: Facts, *operands: Tensor, map: IndexMap) -> Tensor:
    """The map of `affine.apply` has just one result."""
    if not map:
        raise InputError("the map has no result")
    return Tensor((), "int64", [minimum(*apply_map(map, [scalar(x) for x in operands]))])
