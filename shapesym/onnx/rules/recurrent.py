"""RNN, GRU, LSTM and causal convolution."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, InputError, Registry, Tensor
from shapesym.onnx.shapes.transformers import causal_conv
from shapesym.ops import recurrent_layer
from shapesym.rules import require_shape

rules = Registry()

_DIRECTIONS = {"forward": 1, "reverse": 1, "bidirectional": 2}


def _layer(op: str, gates: int) -> None:
    @rules.rule(op)
    def rule(
        facts: Facts,
        x: Tensor,
        w: Tensor,
        r: Tensor,
        b: Tensor | None = None,
        sequence_lens: Tensor | None = None,
        initial_h: Tensor | None = None,
        initial_c: Tensor | None = None,
        peepholes: Tensor | None = None,
        *,
        hidden_size: Dim = UNKNOWN,
        direction: str = "forward",
        layout: int = 0,
    ) -> tuple[Tensor, ...]:
        if direction not in _DIRECTIONS:
            raise InputError(f"the attribute 'direction' cannot be {direction!r}")
        directions = _DIRECTIONS[direction]
        require_shape(facts, peepholes, (directions, 3 * hidden_size), "the peepholes")
        outputs, state = recurrent_layer(
            facts, x, w, r, b, sequence_lens, (initial_h, initial_c),
            gates=gates, hidden=hidden_size, directions=directions, batch_first=bool(layout),
        )  # fmt: skip
        return outputs, state, state


_layer("RNN", gates=1)
_layer("GRU", gates=3)
_layer("LSTM", gates=4)


@rules.rule("CausalConvWithState")
def causal_conv_with_state(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    state: Tensor | None = None,
    *,
    dilation: int = 1,
) -> tuple[Tensor, Tensor]:
    return causal_conv(facts, x, weight, bias, state, dilation)
