"""The GPU's fused attention kernels, against their meta kernels."""

import pytest

torch = pytest.importorskip("torch")

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402

from shapesym.torch import analyze  # noqa: E402

aten = torch.ops.aten
KERNELS = {
    "flash": aten._scaled_dot_product_flash_attention,
    "efficient": lambda *qkv: aten._scaled_dot_product_efficient_attention(*qkv, None, True),
    "cudnn": lambda *qkv: aten._scaled_dot_product_cudnn_attention(*qkv, None, True),
}


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_result_and_the_gradients(kernel):
    def both_passes(*operands):
        result = KERNELS[kernel](*operands)[0]
        return result, *torch.autograd.grad(result.sum(), operands)

    operands = [torch.empty(2, 3, n, 8, device="meta", requires_grad=True) for n in (5, 7, 7)]
    analysis = analyze(make_fx(both_passes)(*operands), strict=True)
    assert not analysis.warnings
    assert [x.shape for x in analysis.outputs.values()] == [x.shape for x in both_passes(*operands)]
