"""Whole models against real runs, before and after decomposition: nothing wrong or unresolved."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import check  # noqa: E402

nn, F = torch.nn, torch.nn.functional


class CachedAttention(nn.Module):
    """Four heads share two of keys and values, with rotary positions and a causal mask."""

    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Embedding(4, 16), nn.LayerNorm(16)
        self.qkv, self.gate, self.out = nn.Linear(16, 32), nn.Linear(16, 32), nn.Linear(16, 4)

    def forward(self, tokens, keys, values):
        (batch, seq), past = tokens.shape, keys.shape[2]
        x = self.embed(tokens)
        parts = self.qkv(self.norm(x)).split([16, 8, 8], -1)
        q, k, v = (part.unflatten(-1, (-1, 4)).transpose(1, 2) for part in parts)
        positions = torch.arange(past, past + seq)
        angles = torch.outer(positions.float(), torch.ones(2)).repeat(1, 2)
        q, k = (
            y * angles.cos() + torch.cat([-y[..., 2:], y[..., :2]], -1) * angles.sin()
            for y in (q, k)
        )
        keys, values = torch.cat([keys, k], 2), torch.cat([values, v], 2)
        mask = torch.arange(past + seq) <= positions[:, None]
        y = F.scaled_dot_product_attention(q, keys, values, mask, enable_gqa=True)
        a, b = self.gate(x + y.transpose(1, 2).reshape(batch, seq, 16)).chunk(2, -1)
        return self.out(F.silu(a) * b)[:, -1], keys, values


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.SiLU())
        self.second, self.third = nn.Conv2d(4, 4, 3, 2, 1), nn.Conv2d(4, 4, 3, padding=1)
        self.up, self.last = nn.ConvTranspose2d(4, 4, 2, 2), nn.Conv2d(12, 1, 1)

    def forward(self, x):
        top = self.first(x)
        middle = self.second(top)
        y = self.up(self.third(F.max_pool2d(middle, 2)))
        y = F.pad(y, (0, middle.shape[3] - y.shape[3], 0, middle.shape[2] - y.shape[2]))
        y = F.interpolate(torch.cat([middle, y], 1), scale_factor=2.0)
        return self.last(torch.cat([top, y[..., : top.shape[2], : top.shape[3]]], 1))


def images(*rows):
    return [dict(zip(("batch", "height", "width"), row, strict=True)) for row in rows]


def test_cnn():
    model = nn.Sequential(
        nn.Conv2d(3, 4, 7, 2, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.Conv2d(4, 8, 3, padding=1, groups=2),
        nn.Hardswish(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(8, 5),
    ).eval()  # fmt: skip
    sizes = images((3, 33, 40), (1, 1, 1), (2, 7, 18), (0, 9, 4))
    assert not check(model, ["batch,3,height,width"], sizes)


def test_attention_with_a_cache():
    rows = [(3, 5, 7), (1, 1, 0), (2, 1, 9), (1, 6, 0), (2, 3, 1)]
    sizes = [dict(zip(("batch", "seq", "past"), row, strict=True)) for row in rows]
    shapes = ["int64:batch,seq", "batch,2,past,4", "batch,2,past,4"]
    assert not check(CachedAttention().eval(), shapes, sizes)


def test_unet():
    sizes = images((3, 24, 32), (1, 3, 4), (2, 13, 18), (1, 16, 7))
    assert not check(UNet().eval(), ["batch,3,height,width"], sizes)
