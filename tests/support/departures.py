"""Runs that the promise leaves out: an undefined cast, and checks skipped on empty tensors."""

import numpy as np

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1


def is_outside_promise(op, attributes, operands):
    """Whether a node that onnxruntime ran is one of these."""
    return op in _CASES and bool(_CASES[op](*operands, **attributes))


def _cast(x, *, to):
    """A float that no integer holds."""
    return x.dtype.kind == "f" and not (np.abs(x) < INT32_MAX).all()


def _concat(*pieces, axis):
    """It overlooks an empty operand whose other axes do not fit."""
    return len({tuple(np.delete(piece.shape, axis)) for piece in pieces}) > 1


def _pool(x, **attributes):
    """In an empty batch, it does not check that the pooled axes are non-empty."""
    return 0 in x.shape[2:]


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
    "GatherND": _gather_nd,
    "LpPool": _pool,
    "MaxPool": _pool,
    "Pad": _pad,
}
