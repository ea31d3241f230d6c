"""Small Paddle models, each with the dims of its inputs and the sizes to draw those from."""

import paddle
import paddle.nn.functional as F
from paddle import nn


class Decoder(nn.Layer):
    """One step of attention with rotary positions and a KV cache."""

    def __init__(self):
        super().__init__()
        self.embed, self.qkv, self.norm = nn.Embedding(9, 8), nn.Linear(8, 24), nn.LayerNorm(8)
        self.register_buffer("angles", paddle.rand([32, 4]))

    def forward(self, ids, keys, values):
        (batch, seq), past = ids.shape, keys.shape[2]
        fused = self.qkv(self.norm(self.embed(ids))).reshape([batch, seq, 3, 2, 4])
        q, k, v = fused.transpose([2, 0, 3, 1, 4]).unbind(0)
        angles = self.angles[paddle.arange(past, past + seq)]
        q = q * angles.cos() + paddle.concat([-q[..., 2:], q[..., :2]], -1) * angles.sin()
        keys, values = paddle.concat([keys, k], 2), paddle.concat([values, v], 2)
        mask = paddle.triu(paddle.full([seq, past + seq], float("-inf")), 1)
        weights = F.softmax(paddle.einsum("bhqd,bhkd->bhqk", q, keys) + mask)
        return (weights @ values).transpose([0, 2, 1, 3]).reshape([0, 0, -1])[:, -1], keys, values


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.model = nn.Transformer(8, 2, 1, 1, 16)

    def forward(self, source, target):
        return self.model(source, target)


class Recogniser(nn.Layer):
    """Convolutions that bring the height to 1, then a GRU along the width."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(1, 4, 3, [4, 1], 1), nn.BatchNorm2D(4)
        self.gru = nn.GRU(4, 3, num_layers=2, direction="bidirect")

    def forward(self, x):
        x = F.max_pool2d(self.norm(self.conv(x)), 2)
        outputs, state = self.gru(x.squeeze(2).transpose([0, 2, 1]))
        return outputs.argmax(-1), state


class Cells(nn.Layer):
    """A cell that is not fused, so that Paddle writes the loop."""

    def __init__(self):
        super().__init__()
        self.rnn = nn.BiRNN(nn.LSTMCell(4, 3), nn.LSTMCell(4, 3))

    def forward(self, x):
        return self.rnn(x)[0]


class Pyramid(nn.Layer):
    """A feature pyramid with a grid of anchor points on each level."""

    def __init__(self):
        super().__init__()
        self.down = nn.Conv2D(2, 2, 3, 2, 1)

    def forward(self, x):
        middle = self.down(x)
        top = self.down(middle)
        middle = middle + F.interpolate(top, middle.shape[2:], mode="bilinear")
        points, scores = [], []
        for level in (middle, top):
            _, _, h, w = level.shape
            grid = paddle.meshgrid(paddle.arange(h) + 0.5, paddle.arange(w) + 0.5)
            points.append(paddle.stack(grid, -1).reshape([-1, 2]))
            scores.append(level.flatten(2).transpose([0, 2, 1]))
        return paddle.concat(scores, 1) + paddle.concat(points)


class Greedy(nn.Layer):
    """A loop that grows a sequence up to a length."""

    def forward(self, x):
        while x.shape[1] < 10:
            x = paddle.concat([x, x.mean(1, keepdim=True)], 1)
        return x * 2


class Collector(nn.Layer):
    """An array that nested loops and a branch write to."""

    def forward(self, x):
        rows = [x[0, 0]]
        for i in range(x.shape[0]):
            for j in range(x.shape[1]):
                rows.append(x[i, j])
        if x.shape[0] > 3:
            rows.append(x[1, 0])
        return paddle.stack(rows)


class Counter(nn.Layer):
    """Sizes that are changed in place."""

    def forward(self, x):
        shape = paddle.shape(x)
        shape[0] = 3
        count = paddle.full([1], 2, "int64")
        paddle.increment(count)
        paddle.assign(count + paddle.shape(x)[1], count)
        return paddle.ones(shape), paddle.ones(count)


class Stepper(nn.Layer):
    """A `for` over a range, which Paddle reads from an `arange`, that grows a cache."""

    def forward(self, x):
        cache = x[:, :0]
        for i in range(x.shape[1]):
            cache = paddle.concat([cache, x[:, i : i + 1]], 1)
        return cache * 2


class Rows(nn.Layer):
    """A list that is overwritten, sliced, indexed and popped."""

    def forward(self, x):
        rows = [x[0]]
        for i in range(x.shape[0]):
            rows.append(x[i])
        rows[0] = x[0] * 2
        tail, first = paddle.stack(rows[1:]), rows[0] * 2
        read = paddle.tensor.array_read(rows, paddle.shape(x)[:1])
        return tail, first, read, rows.pop(), paddle.stack(rows)


SMALL = (1, 2, 3, 4, 5, 7, 12)
LAYERS = {
    "decoder": (
        Decoder,
        {"ids": "int64 batch,seq", "keys": "batch,2,past,4", "values": "batch,2,past,4"},
        (0, 1, 2, 3, 7, 12),
    ),
    "translator": (Translator, {"source": "batch,m,8", "target": "batch,n,8"}, SMALL),
    "recogniser": (Recogniser, {"x": "batch,1,h,w"}, (2, 3, 5, 8, 11, 14)),
    "cells": (Cells, {"x": "batch,steps,4"}, SMALL),
    "pyramid": (Pyramid, {"x": "batch,2,h,w"}, SMALL),
    "greedy": (Greedy, {"x": "batch,seq,2"}, SMALL),
    "collector": (Collector, {"x": "n,m,2"}, SMALL),
    "stepper": (Stepper, {"x": "batch,seq,2"}, SMALL),
    "rows": (Rows, {"x": "n,m,2"}, SMALL),
    "counter": (Counter, {"x": "n,m"}, SMALL),
}
