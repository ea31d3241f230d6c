"""The dialects arith, math and affine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapesym.dims import UNKNOWN, minimum
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops import scalars, signless
from shapesym.ops.nests import IndexMap, apply_map
from shapesym.ops.operands import scalar
from shapesym.ops.scalars import Scalar
from shapesym.ops.signless import unsigned, zipped
from shapesym.values import Tensor, Value
from shapesym.xdsl.attributes import is_tracked

rules = Registry()

_INTEGER_OPERATORS: dict[str, Scalar] = {
    "addi": scalars.add,
    "subi": scalars.subtract,
    "muli": scalars.multiply,
    "divsi": scalars.divide,
    "floordivsi": scalars.floor_divide,
    "ceildivsi": signless.ceil_divide,
    "remsi": scalars.truncated_remainder,
    "minsi": scalars.minimum,
    "maxsi": scalars.maximum,
    "divui": unsigned(scalars.floor_divide),
    "ceildivui": unsigned(signless.ceil_divide),
    "remui": unsigned(scalars.remainder),
    "minui": signless.unsigned_minimum,
    "maxui": signless.unsigned_maximum,
    "andi": signless.bit_and,
    "ori": signless.bit_or,
    "xori": signless.bit_xor,
    "shli": signless.shift_left,
    "shrsi": signless.shift_right,
    "shrui": signless.unsigned_shift_right,
}
_SHAPE_ONLY = {
    "arith": """addf subf mulf divf negf cmpf minimumf maximumf minnumf maxnumf bitcast extf truncf
        fptosi fptoui sitofp uitofp addui_extended mului_extended mulsi_extended""",
    "math": """absf absi atan atan2 cbrt ceil copysign cos erf exp exp2 expm1 floor fma fpowi log
        log10 log1p log2 powf round roundeven rsqrt sin sqrt tan tanh trunc""",
}
# By the number of `cmpi`'s predicate: the test, whether its operands swap, whether it is negated.
_PREDICATES: list[tuple[Scalar, bool, bool]] = [
    (scalars.equal, False, False),
    (scalars.equal, False, True),
    *(
        (less, swapped, negated)
        for less in (scalars.less, signless.below)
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
rules.add("arith.select", signless.choose)


@rules.rule("arith.constant")
def constant(facts: Facts, *, value: Any, result_types: Sequence[Value]) -> Value:
    (declared,) = result_types
    if isinstance(value, int) and isinstance(declared, Tensor):
        return Tensor((), declared.dtype, [scalars.fitted(facts, value, declared.dtype)])
    return value if isinstance(value, Tensor) else UNKNOWN


@rules.rule("arith.cmpi")
def compare(facts: Facts, a: Tensor, b: Tensor, *, predicate: int) -> Tensor:
    if predicate not in range(len(_PREDICATES)):
        raise InputError(f"there is no predicate {predicate}")
    test, swapped, negated = _PREDICATES[predicate]
    if a.dtype == "bool":
        a, b = (signless.resize(facts, x, "int8") for x in (a, b))
    result = zipped(facts, test, *((b, a) if swapped else (a, b)), dtype="bool")
    return zipped(facts, scalars.logical_not, result, dtype="bool") if negated else result


@rules.rule("arith.index_cast", "arith.extsi", "arith.trunci")
def resize(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return signless.resize(facts, x, _dtype(result_types))


@rules.rule("arith.extui")
def extend_with_zeros(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return signless.resize(facts, x, _dtype(result_types), signed=False)


def _dtype(result_types: Sequence[Value]) -> str | None:
    (declared,) = result_types
    return declared.dtype if isinstance(declared, Tensor) else None


@rules.rule("affine.apply", "affine.min")
def least_result(facts: Facts, *operands: Tensor, map: IndexMap) -> Tensor:
    """The map of `affine.apply` has just one result."""
    if not map:
        raise InputError("the map has no result")
    return Tensor((), "int64", [minimum(*apply_map(map, [scalar(x) for x in operands]))])
