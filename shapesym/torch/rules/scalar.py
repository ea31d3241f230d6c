"""Sizes and other Python numbers, which the graph holds as scalars, and assertions on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from shapesym import Dim, Facts, Tensor, ge, le, ops
from shapesym.ops import element_count, reshape
from shapesym.rules import axis_size, equal_shapes, scalar, truth_of
from shapesym.torch.dtypes import Number, is_integral, real
from shapesym.torch.tables import AtenRules

rules = AtenRules()


def _in_python(operation: Callable[..., Tensor], dtype: str | None = None) -> Callable[..., Tensor]:
    """An operation on integers, or on floats if there is one, unless `dtype` says which."""

    def rule(facts: Facts, *numbers: Number) -> Tensor:
        dtypes = {number.tensor.dtype for number in numbers}
        common = "int64" if all(map(is_integral, dtypes)) else "float64"
        own = dtype or (common if dtypes <= {"bool", "int64", "float64"} else None)
        return operation(facts, *[ops.cast(facts, number.tensor, own) for number in numbers])

    return rule


def _to_integer(rounding: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, x: ops.cast(facts, rounding(facts, x.tensor), "int64")


def _on_bools(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
        if a.dtype == b.dtype == "bool":
            return operation(facts, a, b)
        return Tensor((), a.dtype and b.dtype and "int64")

    return rule


def _power(facts: Facts, base: Tensor, exponent: Tensor) -> Tensor:
    stays = base.dtype == "float64" or facts.proves(ge(scalar(exponent), 0))
    return ops.power(facts, base, exponent) if stays else Tensor(())


for _name, _rule in {
    "operator.add": _in_python(ops.add),
    "operator.sub": _in_python(ops.subtract),
    "operator.mul": _in_python(ops.multiply),
    "operator.truediv": _in_python(ops.divide, "float64"),
    "operator.floordiv": _in_python(ops.floor_divide),
    "operator.mod": _in_python(ops.remainder),
    "operator.pow": _in_python(_power),
    "math.pow": _in_python(ops.power, "float64"),
    "operator.lshift": _in_python(ops.shift_left),
    "operator.rshift": _in_python(ops.shift_right),
    "operator.neg": _in_python(ops.negative),
    "operator.pos": _in_python(ops.identity),
    "operator.abs builtins.abs": _in_python(ops.absolute),
    "operator.eq": _in_python(ops.equal),
    "operator.ne": _in_python(ops.not_equal),
    "operator.lt": _in_python(ops.less),
    "operator.le": _in_python(ops.less_equal),
    "operator.gt": _in_python(ops.greater),
    "operator.ge": _in_python(ops.greater_equal),
    "operator.and_": _on_bools(ops.logical_and),
    "operator.or_": _on_bools(ops.logical_or),
    "operator.xor": _on_bools(ops.not_equal),
    "operator.not_ torch.sym_not": _in_python(ops.logical_not, "bool"),
    "torch.sym_min": _in_python(ops.minimum),
    "torch.sym_max": _in_python(ops.maximum),
    "torch.sym_float": _in_python(ops.identity, "float64"),
    "math.sqrt torch._sym_sqrt torch.sym_sqrt": _in_python(ops.square_root, "float64"),
    "math.floor": _to_integer(ops.floor),
    "math.ceil": _to_integer(ops.ceil),
    "math.trunc torch.sym_int": _to_integer(ops.identity),
}.items():
    rules.add(_name, _rule)


@rules.rule("builtins.round")
def round_number(facts: Facts, x: Number, digits: Number | None = None) -> Tensor:
    return Tensor((), x.tensor.dtype) if digits else _to_integer(ops.round_to_even)(facts, x)


@rules.rule("torch.sym_ite")
def choose(facts: Facts, test: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return ops.where(facts, test, a, b)


@rules.rule("torch.sym_sum")
def add_all(facts: Facts, *terms: Any) -> Tensor:
    numbers: Sequence[Number] = terms[0] if isinstance(terms[0], list) else terms
    return reduce(lambda a, b: ops.add(facts, a, b), [number.tensor for number in numbers])


@rules.aten("item _local_scalar_dense")
def item(facts: Facts, x: Tensor) -> Tensor:
    widest = "bool" if x.dtype == "bool" else "int64" if is_integral(x.dtype) else None
    if real(x.dtype) != x.dtype:
        widest = "complex128"
    is_float = "float" in (x.dtype or "")
    return ops.cast(facts, reshape(facts, x, []), "float64" if is_float else widest)


@rules.aten("_assert_scalar _assert_async")
def assertion(facts: Facts, test: Tensor) -> None:
    facts.require(truth_of(test), "the assertion never holds")


@rules.aten("sym_constrain_range sym_constrain_range_for_size")
def within(facts: Facts, x: Tensor, low: Dim | None, high: Dim | None) -> None:
    for holds, limit in ((ge, low), (le, high)):
        if limit is not None:
            facts.require(holds(scalar(x), limit), "{} is out of its range", scalar(x))


@rules.aten("_assert_tensor_metadata")
def has_shape(facts: Facts, x: Tensor, size: list[Dim] | None) -> None:
    equal_shapes(facts, x.shape, None if size is None else tuple(size))


rules.table({
    "sym_size.int size.int": lambda facts, x, axis: Tensor((), "int64", [axis_size(x, axis)]),
    "sym_numel numel": element_count,
    "sym_stride.int sym_storage_offset": lambda facts: Tensor((), "int64"),
    "is_nonzero equal allclose": lambda facts: Tensor((), "bool"),
})  # fmt: skip
