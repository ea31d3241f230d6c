"""Runs that onnxruntime completes though the ONNX specification forbids or differs."""

import numpy as np

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1


def is_unspecified(op, attributes, operands):
    """Of a node that onnxruntime ran: whether its result says nothing of the specification's."""
    return op in _CASES and bool(_CASES[op](*operands, **attributes))


def _cast(x, *, to):
    """A float that no integer holds."""
    return x.dtype.kind == "f" and not (np.abs(x) < INT32_MAX).all()


def _slice(x, starts, ends, axes=None, steps=None):
    """Backwards, onnxruntime reads the greatest integer as "to the very start"."""
    return steps is not None and ((steps < 0) & np.isin(ends, (INT32_MAX, INT64_MAX))).any()


def _concat(*pieces, axis):
    """It overlooks an empty operand whose other axes do not fit."""
    return len({tuple(np.delete(piece.shape, axis)) for piece in pieces}) > 1


def _pool(x, *, kernel_shape, auto_pad="NOTSET", ceil_mode=0, **attributes):
    rank = len(kernel_shape)
    dilations = np.array(attributes.get("dilations", [1] * rank))
    spans = (np.array(kernel_shape) - 1) * dilations + 1
    if auto_pad.startswith("SAME"):
        return (spans != kernel_shape).any()  # it pads for the kernel without its dilation
    if auto_pad == "VALID" and ceil_mode:
        return True  # it rounds up
    before, after = np.reshape(attributes.get("pads", [0] * 2 * rank), (2, -1))
    padded = x.shape[2:] + before + after
    if ceil_mode:  # where no window fits, or starts early enough, it gives an empty result
        return ((spans >= padded + attributes["strides"]) | (padded == after)).any()
    return (spans > padded).any()  # it rounds a negative quotient toward zero


def _conv_transpose(x, w, *, strides, dilations, auto_pad="NOTSET", **attributes):
    """Under SAME, it does not pad by a negative amount."""
    spans = (np.array(w.shape[2:]) - 1) * dilations + 1
    return auto_pad.startswith("SAME") and (spans < strides).any()


def _reshape(x, target, *, allowzero=0):
    """Under `allowzero`, it takes -1 beside 0."""
    return allowzero and 0 in target and -1 in target


def _resize(x, roi, scales, sizes=None, *, axes=(), keep_aspect_ratio_policy="stretch"):
    """Keeping the aspect ratio, it overlooks negative axes, and takes negative sizes."""
    return keep_aspect_ratio_policy != "stretch" and (min(axes) < 0 or (sizes < 0).any())


def _pad(x, pads, fill=None, axes=None, *, mode):
    """In an empty tensor, it does not check that there is enough to reflect or to repeat."""
    if x.size or mode == "constant":
        return False
    lengths, ends = np.take(x.shape, range(x.ndim) if axes is None else axes), pads.reshape(2, -1)
    kept, most = lengths + np.minimum(ends, 0).sum(0), ends.max(0)
    return ((most > 0) & (kept <= (most if mode == "reflect" else 0))).any()


def _gather_nd(x, indices, *, batch_dims):
    """Where the result is empty, it does not check the indices."""
    lengths = np.array(x.shape[batch_dims:][: indices.shape[-1]])
    return ((indices >= lengths) | (indices < -lengths)).any()


_CASES = {
    "AveragePool": _pool,
    "Cast": _cast,
    "Concat": _concat,
    "ConvTranspose": _conv_transpose,
    "GatherND": _gather_nd,
    "LpPool": _pool,
    "MaxPool": _pool,
    "Pad": _pad,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
}
