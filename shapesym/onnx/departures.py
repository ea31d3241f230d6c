"""Where onnxruntime departs from the ONNX specification.

The rules in `rules/` follow the specification. Each function here says what onnxruntime does
instead, or returns `AS_SPECIFIED`. `rules_for` pairs the two, so that an analysis follows one and
warns where fixed sizes make the other differ. docs/onnx.md has an example of each departure.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias, get_args

from onnx import ModelProto, checker, shape_inference

from shapesym import ops
from shapesym.dims import (
    FALSE,
    UNKNOWN,
    ConditionLike,
    Dim,
    all_of,
    any_of,
    ceil_div,
    eq,
    ge,
    maximum,
    minimum,
    product,
    select,
    symbols_in,
    total,
)
from shapesym.engine import Node, Region, Registry
from shapesym.engine.control_flow import loops
from shapesym.engine.rules import Rule
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import FAR, FLOAT32_INTEGERS, QUICK
from shapesym.onnx.rules import RULES, concat_split, conv_pool, resize
from shapesym.onnx.types import read_type
from shapesym.ops.nn.conv_pool import Window, image_shape, windows
from shapesym.ops.nn.resize import rescale
from shapesym.ops.operands import (
    Vector,
    assume_at_most,
    axis_index,
    integers,
    require_multiple,
    with_size,
)
from shapesym.ops.reshape_squeeze import without_shared
from shapesym.ops.slice_pad import has_sentinel
from shapesym.values import Tensor, TensorList, Value, free_symbols, join
from shapesym.values.variants import constant_count

Runtime: TypeAlias = Literal["onnxruntime", "spec"]
# The type that onnxruntime finds for a subgraph's output when it loads the model, by name.
LoadedType: TypeAlias = Callable[[str], Value]

AS_SPECIFIED = UNKNOWN

_onnxruntime = Registry()
_own_pools = Registry()  # operators that only onnxruntime defines, so every runtime follows it

# Following one runtime


def rules_for(runtime: Runtime, model: ModelProto) -> Registry:
    """The built-in rules, with each departure decided in favour of a runtime."""
    if runtime not in get_args(Runtime):
        raise InputError(f"the runtime must be 'onnxruntime' or 'spec', not {runtime!r}")
    rules = _Paired(runtime)
    if runtime == "onnxruntime":
        rules.add("Loop", _loop_rule(_loaded_types(model)))
    return rules


class _Paired(Registry):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(_own_pools, RULES)
        self._runtime = runtime

    def find(self, op: str, version: int = 0) -> Rule | None:
        specified, departure = super().find(op, version), _onnxruntime.find(op, version)
        if specified and departure:
            return _PairedRule(self._runtime, specified, departure)
        return specified


class _PairedRule(Rule):
    def __init__(self, runtime: Runtime, specified: Rule, departure: Rule) -> None:
        super().__init__(specified.function, deterministic=specified.deterministic)
        self._runtime, self._specified, self._departure = runtime, specified, departure

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        follows_spec, call = self._runtime == "spec", (node, operands, regions)
        real = _attempt(self._departure, _Aside(operands) if follows_spec else facts, *call)
        if isinstance(real, list) and real[0] is AS_SPECIFIED:
            return self._specified(facts, *call)
        specified = _attempt(self._specified, facts if follows_spec else _Aside(operands), *call)
        _warn_if_different(facts, real, specified)
        chosen = specified if follows_spec else real
        if isinstance(chosen, ShapeError):
            raise chosen
        if not follows_spec and _fails_conformance(node) and isinstance(specified, list):
            return [join(a, b, facts) for a, b in zip(chosen, specified, strict=True)]
        return chosen


def _attempt(rule: Rule, facts: Facts, *call: Any) -> list[Value] | ShapeError:
    try:
        return rule(facts, *call)
    except ShapeError as refusal:
        return refusal


class _Aside(Facts):
    """Facts for the runtime that is not followed, of which only a plain refusal counts."""

    def __init__(self, operands: Sequence[Any]) -> None:
        super().__init__(effort=QUICK)
        self.reserve(s for value in operands if value is not None for s in free_symbols(value))

    def require(self, needed: ConditionLike, reason: str = "", *clash: Dim) -> None:
        if needed is FALSE:
            super().require(needed, reason, *clash)


def _fails_conformance(node: Node) -> bool:
    """Whether ONNX's conformance tests contradict onnxruntime on such a node.

    The shape then depends on which release of onnxruntime has caught up, so it is unknown.
    """
    is_same = node.op == "AveragePool" and node.attributes.get("auto_pad", "").startswith("SAME")
    return is_same and any(step != 1 for step in node.attributes.get("dilations", ()))


def _warn_if_different(
    facts: Facts, real: Sequence[Value] | ShapeError, specified: Sequence[Value] | ShapeError
) -> None:
    if isinstance(real, ShapeError):
        if isinstance(specified, ShapeError):
            return
        difference = "onnxruntime refuses what the ONNX specification allows"
    elif isinstance(specified, ShapeError):
        difference = "onnxruntime runs what the ONNX specification forbids"
    else:
        pairs = [pair for pair in zip(real, specified, strict=True) if _differ(*pair)]
        if not pairs:
            return
        difference = "onnxruntime gives {} where the ONNX specification has {}".format(*pairs[0])
    facts.warn(f"{difference}, so the model behaves differently in other runtimes")


def _differ(a: Value, b: Value) -> bool:
    """Whether two tensors differ in rank, or on an axis by a fixed amount."""
    if not isinstance(a, Tensor) or not isinstance(b, Tensor) or a.shape is None or b.shape is None:
        return False
    gaps = (m - n for m, n in zip(a.shape, b.shape, strict=False))
    return a.rank != b.rank or any(isinstance(gap, int) and gap != 0 for gap in gaps)


# Pools and convolutions


@_onnxruntime.rule("AveragePool", "LpPool", "MaxPool")
def pool(
    facts: Facts, x: Tensor, *, kernel_shape: Sequence[int], **attributes: Any
) -> tuple[Tensor, Tensor]:
    """The size arithmetic that all of onnxruntime's pools share, its own operators too."""
    batch, channels, *spatial = image_shape(x, len(kernel_shape))
    moves = windows(facts, tuple(kernel_shape), **conv_pool.movement(attributes))
    count = _count_rounded_up if attributes.get("ceil_mode") else _count_truncated
    facts.require(any_of(ge(channels, 1), eq(batch, 0)), "cannot pool {} channels", channels)
    counts = []
    for window, kernel, size in zip(moves, kernel_shape, spatial, strict=True):
        facts.require(ge(size, 1), "cannot pool an axis of {}", size)
        if window.same:  # it pads for the kernel without its dilation
            size = (ceil_div(size, window.stride) - 1) * window.stride + kernel
        counts.append(count(facts, window, size))
    pooled = Tensor((batch, channels, *counts), x.dtype)
    return pooled, pooled.like("int64")


@_own_pools.rule(
    "com.microsoft.QLinearAveragePool", "com.microsoft.MaxpoolWithMask",
    "com.microsoft.nchwc.AveragePool", "com.microsoft.nchwc.MaxPool",
)  # fmt: skip
def own_pool(
    facts: Facts,
    x: Tensor,
    *others: Tensor | None,
    kernel_shape: Sequence[int],
    channels_last: int = 0,
    **attributes: Any,
) -> Tensor:
    def pooled(image: Tensor) -> Tensor:
        return pool(facts, image, kernel_shape=kernel_shape, **attributes)[0]

    return conv_pool.in_layout(facts, x, channels_last, pooled)


@_own_pools.rule("com.microsoft.NhwcMaxPool")
def nhwc_pool(facts: Facts, x: Tensor, *, kernel_shape: Sequence[int], **attributes: Any) -> Tensor:
    return own_pool(facts, x, kernel_shape=kernel_shape, **attributes | {"channels_last": 1})


def _count_truncated(facts: Facts, window: Window, size: Dim) -> Dim:
    """`room / stride + 1` with C's division, which rounds toward zero.

    So a window that is too long by less than a stride counts once: with a kernel and a stride
    of 3, the sizes 1 to 5 all give 1.
    """
    stride, room = window.stride, size + window.before + window.after - window.span
    window.require_fit(facts, size, ge(room, 1 - 2 * stride))
    count = room // stride + 1
    if stride == 1 or facts.proves(ge(room, 0)):
        return count
    counts_once = ge(room, 1 - stride)
    if facts.proves(counts_once):
        return maximum(count, 1)
    return select(counts_once, maximum(count, 1), 0)


def _count_rounded_up(facts: Facts, window: Window, size: Dim) -> Dim:
    """As specified, but under VALID too, in float32, and with an empty result allowed."""
    starts = window.starts(size)
    window.require_fit(facts, size, ge(starts, 1 - window.stride))
    overhang = maximum(window.before + window.after - window.span, 0)
    if assume_at_most(facts, size + overhang, FLOAT32_INTEGERS):
        return ceil_div(starts, window.stride)
    return facts.fresh(key=("pooled in float32", size, starts, window.stride))


@_onnxruntime.rule("ConvTranspose")
def conv_transpose(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any
) -> Value:
    """Under SAME it never pads by a negative amount, so the result may be short of `n*stride`.

    No spatial axis of the result may be empty.
    """
    if attributes.get("output_shape"):
        return AS_SPECIFIED
    same = conv_pool.conv_transpose(facts, x, w, b, **attributes)
    if not attributes.get("auto_pad", "").startswith("SAME"):
        for size in (same.shape or ())[2:]:
            facts.require(ge(size, 1), "the padding leaves an axis of {}", size)
        return same
    unpadded = conv_pool.conv_transpose(facts, x, w, b, **attributes | {"auto_pad": "VALID"})
    if same.shape is None or unpadded.shape is None:
        return same
    spatial = map(minimum, same.shape[2:], unpadded.shape[2:])
    return Tensor((*same.shape[:2], *spatial), same.dtype)


# Resizing


@_onnxruntime.rule("Resize", "Upsample", since=9)
def upsample(facts: Facts, x: Tensor, scales: Tensor) -> Tensor:
    """It multiplies in float32, where `10 * 0.7` is 7 and `5592407 * 3` is even."""
    return rescale(facts, x, scales, precision="float32")


@_onnxruntime.rule("Upsample")
def upsample_by_attribute(facts: Facts, x: Tensor, *, scales: Sequence[float]) -> Tensor:
    return upsample(facts, x, Tensor([len(scales)], "float32", scales))


@_onnxruntime.rule("Resize", since=11)
def resize_in_float32(
    facts: Facts,
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
) -> Value:
    """A region of interest changes no size. To keep an aspect ratio, it skips negative axes.

    Only an empty axis may be resized to 0.
    """
    given = resize.scales_or_sizes(scales, sizes)
    policy = resize.aspect_policy(keep_aspect_ratio_policy)
    if given is scales:
        return rescale(facts, x, given, axes or None, precision="float32")
    if policy is None:
        resized = ops.resize(facts, x, given, axes or None)
        for old, new in zip(x.shape or (), resized.shape or (), strict=False):
            facts.require(any_of(ge(new, 1), eq(old, 0)), "cannot resize {} to {}", old, new)
        return resized
    wanted = integers(given)
    if wanted is not None and len(wanted) == len(axes):
        wanted = tuple(size for size, axis in zip(wanted, axes, strict=True) if axis >= 0)
    if wanted is not None and policy == "around":  # only the greatest scale is checked
        wanted = tuple(maximum(size, 0) for size in wanted)
    chosen = [axis for axis in axes if axis >= 0] if axes else None
    box = given if wanted is None else wanted
    return ops.resize(facts, x, box, chosen, keep_aspect=policy, precision="float32")


# Cutting, joining and reshaping


@_onnxruntime.rule("Slice", since=10)
def backward_slice(
    facts: Facts,
    x: Tensor,
    starts: Vector,
    ends: Vector,
    axes: Vector | None = None,
    steps: Vector | None = None,
) -> Value:
    """The greatest int32 or int64 as an end means "to the end" in either direction."""
    if steps is None or (bounds := integers(ends)) is None:
        return AS_SPECIFIED
    strides = integers(steps) or ()
    if len(bounds) != len(strides):
        return AS_SPECIFIED
    meant = tuple(_end_as_meant(facts, *pair) for pair in zip(bounds, strides, strict=True))
    if meant == bounds:
        return AS_SPECIFIED
    return ops.strided_slice(facts, x, starts, meant, axes, steps)


def _end_as_meant(facts: Facts, end: Dim, step: Dim) -> Dim:
    # A plain formula of sizes reaches neither, since sizes do not overflow.
    may_be_greatest = has_sentinel(end) or not all(symbol.is_size for symbol in symbols_in(end))
    if not may_be_greatest or step == 1 or not facts.proves(ge(-1, step)):
        return end
    return select(any_of(eq(end, 2**31 - 1), eq(end, 2**63 - 1)), -FAR, end)


@_onnxruntime.rule("Split", since=18)
def split(
    facts: Facts,
    x: Tensor,
    split: Vector | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    output_count: int,
) -> Value | Sequence[Value]:
    """Only the last of equal parts may be short, so 5 does not split into 4."""
    if concat_split.has_sizes(split) or num_outputs != output_count:
        return AS_SPECIFIED
    pieces = ops.split(facts, x, output_count, axis)
    assert isinstance(pieces, TensorList)
    return pieces.items


@_onnxruntime.rule("Concat")
def concat(facts: Facts, *tensors: Tensor, axis: int) -> Value:
    """The other axes of an empty operand need not fit, and count only if all are empty."""
    shapes = [x.shape for x in tensors if x.shape]
    if not any(0 in shape for shape in shapes) or any(x.rank != len(shapes[0]) for x in tensors):
        return AS_SPECIFIED
    axis = axis_index(axis, len(shapes[0]))
    if len({with_size(shape, axis, 0) for shape in shapes}) == 1:
        return AS_SPECIFIED
    others = [x for x, shape in zip(tensors, shapes, strict=True) if 0 not in shape]
    joined = ops.concat(facts, others or tensors[:1], axis)
    shape = joined.shape or ()
    if others and 0 in shapes[0] and with_size(shape, axis, 0) != with_size(shapes[0], axis, 0):
        non_empty = all_of(*[ge(size, 1) for size in shape])
        if not facts.try_assume(non_empty):
            shape = tuple(select(non_empty, a, b) for a, b in zip(shape, shapes[0], strict=True))
    shape = with_size(shape, axis, total([own[axis] for own in shapes]))
    return joined if shape == joined.shape else Tensor(shape, joined.dtype)


@_onnxruntime.rule("Reshape", since=14)
def reshape(facts: Facts, x: Tensor, shape: Vector, *, allowzero: int = 0) -> Value:
    """Under `allowzero` it infers a -1 beside a 0, by leaving out the zeros on both sides.

    So `[0, 4, 3]` becomes `[0, 6, 2]` by the target `[0, -1, 2]`.
    """
    if not allowzero or (wanted := integers(shape)) is None or wanted.count(-1) != 1:
        return AS_SPECIFIED
    given = [size for size in wanted if size != -1]
    for size in given:
        facts.require(ge(size, 0), "the target has {}", size)
    if UNKNOWN in given or all(facts.try_assume(ge(size, 1)) for size in given):
        return AS_SPECIFIED
    rest: Dim = UNKNOWN
    if x.shape is not None:
        has_zero = any_of(*[eq(size, 0) for size in given])
        count = product(x.shape)
        facts.require(any_of(~has_zero, eq(count, 0)), "cannot reshape {} elements into 0", count)
        own, taken = without_shared(x.shape, given)
        have = facts.simplify(select(has_zero, _non_zero_product(own), product(own)))
        rest = require_multiple(facts, have, _non_zero_product(taken))
    return Tensor(with_size(wanted, wanted.index(-1), rest), x.dtype)


def _non_zero_product(sizes: Sequence[Dim]) -> Dim:
    return product([maximum(size, 1) for size in sizes])


@_onnxruntime.rule("Squeeze")
def squeeze(facts: Facts, x: Tensor, axes: Vector | None = None) -> Value:
    """An empty list of axes is taken for none, so every axis of size 1 goes."""
    return AS_SPECIFIED if axes is None or integers(axes) != () else ops.squeeze(facts, x)


@_onnxruntime.rule("NonZero")
def nonzero(facts: Facts, x: Tensor) -> Value:
    """A scalar counts as a vector."""
    return ops.nonzero(facts, ops.unsqueeze(facts, x, [0])) if x.shape == () else AS_SPECIFIED


@_onnxruntime.rule("ai.onnx.ml.DictVectorizer")
def dict_vectorizer(
    facts: Facts,
    x: Value,
    *,
    string_vocabulary: Sequence[str] = (),
    int64_vocabulary: Sequence[int] = (),
) -> Tensor:
    """The result is a row, not a vector."""
    return Tensor([1, len(string_vocabulary or int64_vocabulary)])


# Reductions


@_onnxruntime.rule(*(op for op in RULES if op.startswith("Reduce")))
def reduce(facts: Facts, x: Tensor, axes: Vector = (), **attributes: Any) -> Value:
    """It does not look at the axes of a scalar, such as a Squeeze may leave."""
    return x.like(x.dtype) if x.shape == () and integers(axes) else AS_SPECIFIED


# Loops. A body cannot be run twice, so this rule replaces the specified one.


def _loaded_types(model: ModelProto) -> LoadedType:
    """onnxruntime runs onnx's own inference on loading. We do too, if a loop should need it."""

    @cache
    def types() -> dict[str, Value]:
        try:
            graphs = [shape_inference.infer_shapes(model).graph]
        except (shape_inference.InferenceError, checker.ValidationError, ValueError):
            return {}
        found: dict[str, Value] = {}
        for graph in graphs:
            graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
            for info in graph.output:
                value = read_type(info.type)
                if found.setdefault(info.name, value) != value:  # two bodies use the name
                    found[info.name] = UNKNOWN
        return found

    return lambda name: types().get(name, UNKNOWN)


def _loop_rule(loaded_type: LoadedType) -> Callable[..., list[Value]]:
    def loop(
        facts: Facts,
        trips: Tensor | None = None,
        condition: Tensor | None = None,
        *initial: Value,
        body: Region,
    ) -> list[Value]:
        # It heeds the body's condition even where the node has none.
        condition = condition or Tensor((), "bool", [True])
        results = loops.loop(facts, trips, condition, *initial, body=body)
        specified = list(results)
        for index, name in list(enumerate(body.graph.outputs[1:]))[len(initial) :]:
            stack = results[index]
            if isinstance(stack, Tensor):
                results[index] = _scan_output(facts, stack, body, name, loaded_type)
        _warn_if_different(facts, results, specified)
        return results

    return loop


def _runs_once(facts: Facts, trips: Dim) -> bool:
    """Whether there is a trip, which is assumed if only an empty input would give none."""
    ran = ge(trips, 1)
    is_empty = ~all_of(*[ge(size, 1) for size in symbols_in(trips)])
    return facts.proves(ran) or (facts.proves(any_of(ran, is_empty)) and facts.try_assume(ran))


def _scan_output(
    facts: Facts, stack: Tensor, body: Region, name: str, loaded_type: LoadedType
) -> Tensor:
    """After zero trips its shape is the type of the body's output, with 0 for each open dim."""
    if stack.shape is None or len(stack.shape) == 1:
        return stack
    trips, *each = stack.shape
    static = body.graph.declared.get(name, UNKNOWN)
    is_declared = isinstance(static, Tensor) and constant_count(static.shape) is not None
    if not is_declared and _runs_once(facts, trips):
        return stack
    if not _fixes(static, each):
        static = loaded_type(name)
    if not isinstance(static, Tensor) or static.shape is None or len(static.shape) != len(each):
        return Tensor(None, stack.dtype)
    shape = [trips]
    for size, fixed in zip(each, static.shape, strict=True):
        if not isinstance(fixed, int):
            # onnxruntime may find a constant that we found, or may not.
            fixed = facts.fresh(0, size) if isinstance(size, int) else 0
        shape.append(facts.simplify(select(ge(trips, 1), size, fixed)))
    if isinstance(value := body.result.values.get(name), Tensor) and not _fixes(static, each):
        # Annotating a constant here would change the shape of the empty result.
        pairs = zip(value.shape or (), static.shape, strict=False)
        kept = [UNKNOWN if isinstance(n, int) and n != fixed else n for n, fixed in pairs]
        body.result.values[name] = Tensor(kept, value.dtype)
    return Tensor(shape, stack.dtype)


def _fixes(static: Value, shape: Sequence[Dim]) -> bool:
    """Whether a type has the rank of a shape, and a number wherever that has one."""
    if not isinstance(static, Tensor) or static.shape is None or len(static.shape) != len(shape):
        return False
    pairs = zip(static.shape, shape, strict=True)
    return all(isinstance(fixed, int) for fixed, size in pairs if isinstance(size, int))
