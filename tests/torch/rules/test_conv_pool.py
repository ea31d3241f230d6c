"""Convolutions, pools and resampling, against real runs."""

import pytest

torch = pytest.importorskip("torch")

import shapesym as ss  # noqa: E402
from tests.support.torch_database import Call, analyze  # noqa: E402
from tests.support.torch_runs import at, check  # noqa: E402

F = torch.nn.functional


def test_windows():
    def program(x):
        w, line, cube = torch.ones(4, 2, 3, 3), x.flatten(2), x[:, :, None]
        return (
            F.conv2d(x, w, None, 2, (1, 2), (1, 2), 2), F.conv2d(x[0], w, padding="same", groups=2),
            F.conv1d(line, w[..., 0], stride=3, groups=2), F.conv_transpose2d(x, w, None, 2, 1, 1),
            F.conv3d(cube, w[:, :, None], padding="valid", groups=2),
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 2, 3, 1, ceil_mode=True),
            F.max_pool1d(line, 2, return_indices=True), F.avg_pool3d(cube, (1, 2, 2)),
            F.adaptive_avg_pool2d(x, (None, 2)), F.adaptive_max_pool2d(x, 2),
            F.interpolate(x, scale_factor=1.5), F.interpolate(x, x.shape[:1:-1], mode="area"),
            F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2), F.pad(x, (1, 2, 0, 1), "reflect"),
            F.pad(x, (1, 1, 2, 2), "replicate"), F.group_norm(x, 2), F.instance_norm(x),
            F.fold(F.unfold(x, 2), x.shape[2:], 2),
        )  # fmt: skip

    sizes = at("nhw", (5, 17, 22), (1, 3, 3), (2, 4, 5), (1, 6, 7), (3, 8, 9))
    assert not check(program, ["n,4,h,w"], sizes, decompose=[False])


@pytest.mark.parametrize("scale", [0.6, 1.7, 0.9, 0.7, 1 / 3, 2.3, 0.1])
def test_a_scaled_size_is_rounded_as_in_float64(scale):
    call = Call.of(torch.ops.aten.upsample_nearest1d.vec, torch.ones(1, 1, 10), None, [scale])
    size = analyze(call, symbolic=True)["y"].shape[2]
    if scale in (0.7, 2.3):  # 90 * 0.7 is below 63, and 50 * 2.3 below 115
        assert str(size) == "_u0"
    else:
        assert all(ss.evaluate(size, {"x0_2": n}) == int(n * scale) for n in range(1000))
