"""The dialects arith, math and affine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.arith import FastMathFlagsAttr

from shapesym import (
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Facts,
    InputError,
    Registry,
    Tensor,
    Value,
    ge,
    maximum,
    minimum,
    ne,
    ops,
    scalars,
    select,
)
from shapesym.rules import IndexMap, apply_index_map, broadcast_elements, scalar, zip_elements
from shapesym.scalars import Scalar, unsigned
from shapesym.xdsl.reader import is_tracked

rules = Registry()

_INTEGER_OPERATORS: dict[str, Scalar] = {
    "addi": scalars.add,
    "subi": scalars.subtract,
    "muli": scalars.multiply,
    "divsi": scalars.divide,
    "floordivsi": scalars.floor_divide,
    "ceildivsi": scalars.ceil_divide,
    "remsi": scalars.truncated_remainder,
    "minsi": scalars.minimum,
    "maxsi": scalars.maximum,
    "divui": unsigned(scalars.floor_divide),
    "ceildivui": unsigned(scalars.ceil_divide),
    "remui": unsigned(scalars.remainder),
    "minui": scalars.unsigned_minimum,
    "maxui": scalars.unsigned_maximum,
    "andi": scalars.bitwise_and,
    "ori": scalars.bitwise_or,
    "xori": scalars.bitwise_xor,
    "shli": scalars.shift_left,
    "shrsi": scalars.shift_right,
    "shrui": scalars.unsigned_shift_right,
}
_SHAPE_ONLY = {
    "arith": """remf cmpf minimumf maximumf minnumf maxnumf minimumnumf maximumnumf bitcast convertf
        flush_denormals scaling_extf scaling_truncf addui_extended subui_extended mului_extended
        mulsi_extended""",
    "math": """absf acos acosh asin asinh atan atan2 atanh cbrt clampf copysign cos cosh ctlz ctpop
        cttz erf erfc exp exp2 expm1 fma fpowi ipowi isfinite isinf isnan isnormal log log10 log1p
        log2 powf round rsqrt sin sincos sinh sqrt tan tanh trunc""",
}
# torch-mlir computes some sizes in floats, as the length of an `arange`.
_SCALAR_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "arith.addf": ops.add,
    "arith.subf": ops.subtract,
    "arith.mulf": ops.multiply,
    "arith.divf": ops.divide,
    "arith.negf": ops.negative,
    "math.ceil": ops.ceil,
    "math.floor": ops.floor,
    "math.roundeven": ops.round_to_even,
    "math.absi": ops.absolute,
}
_CONVERTIBLE = ("int32", "int64", "float32", "float64")
# By the number of `cmpi`'s predicate: the test, whether its operands swap, whether it is negated.
_PREDICATES: list[tuple[Scalar, bool, bool]] = [
    (scalars.equal, False, False),
    (scalars.equal, False, True),
    *(
        (less, swapped, negated)
        for less in (scalars.less, scalars.unsigned_less)
        for swapped, negated in ((False, False), (True, True), (True, False), (False, True))
    ),
]


def choose(facts: Facts, test: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`a if test else b`, by element. A scalar test picks a whole tensor, of either shape."""
    if test.shape != () or a.shape == b.shape == ():
        return zip_elements(facts, scalars.where, test, a, b, dtype=a.dtype)
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return Tensor(None, a.dtype)
    holds = scalars.truth(broadcast_elements(test, ())[0])
    pairs = zip(a.shape, b.shape, strict=True)
    return Tensor([x if x == y else select(holds, x, y) for x, y in pairs], a.dtype)


def change_width(facts: Facts, x: Tensor, dtype: str | None, *, signed: bool = True) -> Tensor:
    """Integers at another width: cut to their low bits, or extended with their sign or zeros."""

    def scalar(facts: Facts, source: str | None, item: scalars.Element) -> scalars.Element:
        if isinstance(item, Condition):
            item = select(item, -1 if signed else 1, 0)
        elif not isinstance(item, (int, Expr)) or source not in scalars.INTEGER_RANGES:
            return UNKNOWN
        elif not signed and not facts.proves(ge(item, 0)):
            item = select(ge(item, 0), item, item + (1 << scalars.bit_width(source)))
        return ne(item % 2, 0) if dtype == "bool" else scalars.fitted(facts, item, dtype)

    return zip_elements(facts, scalar, x, dtype=dtype)


def _by_element(operator: Scalar) -> Callable[..., Tensor]:
    def rule(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
        return zip_elements(facts, operator if is_tracked(a.dtype) else None, a, b, dtype=a.dtype)

    return rule


def same_shape(facts: Facts, *operands: Tensor, output_count: int) -> list[Tensor]:
    return [zip_elements(facts, None, *operands, dtype=None)] * output_count


def _on_scalars(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(
        facts: Facts,
        *operands: Tensor,
        fastmath: FastMathFlagsAttr | None = None,
        roundingmode: int | None = None,
    ) -> Tensor:
        is_exact = not (fastmath and fastmath.data) and roundingmode is None
        if is_exact and all(x.shape == () and x.dtype in _CONVERTIBLE for x in operands):
            return operation(facts, *operands)
        return zip_elements(facts, None, *operands, dtype=None)

    return rule


for _name, _operation in _SCALAR_OPERATORS.items():
    rules.add(_name, _on_scalars(_operation))
for _name, _operator in _INTEGER_OPERATORS.items():
    rules.add(f"arith.{_name}", _by_element(_operator))
for _dialect, _names in _SHAPE_ONLY.items():
    rules.rule(*[f"{_dialect}.{name}" for name in _names.split()])(same_shape)
rules.add("arith.select", choose)


@rules.rule("arith.constant")
def constant(facts: Facts, *, value: Any, result_types: Sequence[Value]) -> Value:
    (declared,) = result_types
    if isinstance(value, int) and isinstance(declared, Tensor) and is_tracked(declared.dtype):
        return Tensor((), declared.dtype, [scalars.fitted(facts, value, declared.dtype)])
    if isinstance(value, float) and isinstance(declared, Tensor) and declared.dtype in _CONVERTIBLE:
        return ops.cast(facts, Tensor((), "float64", [value]), declared.dtype)
    return value if isinstance(value, Tensor) else UNKNOWN


@rules.rule("arith.cmpi")
def compare(facts: Facts, a: Tensor, b: Tensor, *, predicate: int) -> Tensor:
    if predicate not in range(len(_PREDICATES)):
        raise InputError(f"there is no predicate {predicate}")
    test, swapped, negated = _PREDICATES[predicate]
    if a.dtype == "bool":
        a, b = (change_width(facts, x, "int8") for x in (a, b))
    result = zip_elements(facts, test, *((b, a) if swapped else (a, b)), dtype="bool")
    return zip_elements(facts, scalars.logical_not, result, dtype="bool") if negated else result


@rules.rule("arith.index_cast", "arith.extsi", "arith.trunci")
def resize(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return _tracked_only(change_width(facts, x, _dtype(result_types)))


@rules.rule("arith.extui", "arith.index_castui")
def extend_with_zeros(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    return _tracked_only(change_width(facts, x, _dtype(result_types), signed=False))


@rules.rule("arith.sitofp", "arith.fptosi", "arith.fptoui", "arith.extf", "arith.truncf")
def convert(
    facts: Facts, x: Tensor, *, result_types: Sequence[Value], roundingmode: int | None = None
) -> Tensor:
    dtype = _dtype(result_types)
    if x.shape == () and x.dtype in _CONVERTIBLE and dtype in _CONVERTIBLE and roundingmode is None:
        return ops.cast(facts, x, dtype)
    return x.like(dtype)


@rules.rule("arith.uitofp")
def convert_unsigned(facts: Facts, x: Tensor, *, result_types: Sequence[Value]) -> Tensor:
    is_natural = x.shape == () and x.dtype in _CONVERTIBLE and facts.proves(ge(scalar(x), 0))
    return convert(facts, x if is_natural else x.like(x.dtype), result_types=result_types)


def _tracked_only(x: Tensor) -> Tensor:
    return x if is_tracked(x.dtype) else x.like(x.dtype)


def _dtype(result_types: Sequence[Value]) -> str | None:
    (declared,) = result_types
    return declared.dtype if isinstance(declared, Tensor) else None


def _affine(extreme: Callable[..., Dim]) -> Callable[..., Tensor]:
    def rule(facts: Facts, *operands: Tensor, map: IndexMap, divisors: IndexMap = ()) -> Tensor:
        if not map:
            raise InputError("the map has no result")
        arguments = [scalar(x) for x in operands]
        for divisor in apply_index_map(divisors, arguments):
            facts.require(ge(divisor, 1), "a divisor must be positive, but is {}", divisor)
        return Tensor((), "int64", [extreme(*apply_index_map(map, arguments))])

    return rule


rules.add("affine.apply affine.min", _affine(minimum))  # the map of `apply` has just one result
rules.add("affine.max", _affine(maximum))
