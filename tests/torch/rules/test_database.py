"""A seeded part of PyTorch's operator database: nothing is wrong, and little is left open."""

import random

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")

from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

from tests.support.torch_database import Call, analyze, calls_of, check_call, judge  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
aten = torch.ops.aten

# The data, the strides or a size that may be 1 decides a size or the rank.
OPEN = """_ctc_loss _embedding_bag _linalg_solve_ex _unique _unique2 arange argwhere embedding_bag
    index linalg_solve linalg_solve_ex masked_select nonzero repeat_interleave squeeze squeeze_
    squeeze_copy unique_consecutive unique_dim"""
NO_RULE = """_sparse_mm_reduce_impl _sparse_mm_reduce_impl_backward corrcoef cov histogramdd
    linalg_lstsq"""


def sweep(dtype, share, *, backward=False):
    """The operators that some samples leave open, and those without a rule."""
    infos = [info for info in op_db if dtype in info.supported_dtypes("cpu")]
    infos = [info for info in infos if info.supports_autograd or not backward]
    left_open, no_rule, wrong, seen = set(), set(), [], set()
    for info in random.Random(0).sample(infos, int(len(infos) * share)):
        for call in calls_of(info, dtype, count=1, seed=0, among=6, backward=backward):
            if call.overload in seen or call.overload._overloadname == "out":
                continue
            seen.add(call.overload)
            for symbolic in (False, True):
                analysis, name = (
                    analyze(call, symbolic=symbolic),
                    call.overload.overloadpacket.__name__,
                )
                if analysis.result.missing_rules:
                    no_rule.add(name)
                elif verdict := judge(call, analysis, call.tensors):
                    wrong += [f"{call.overload}: {text}" for text in verdict.wrong]
                    if verdict.open:
                        left_open.add(name)
    assert not wrong, "\n".join(wrong)
    assert len(seen) > len(infos) * share / 2
    return left_open, no_rule


@pytest.mark.parametrize(
    ("dtype", "share", "backward"),
    [(torch.float32, 0.4, False), (torch.float32, 0.15, True), (torch.complex64, 0.15, False)],
)
def test_samples(dtype, share, backward):
    left_open, no_rule = sweep(dtype, share, backward=backward)
    assert left_open <= set(OPEN.split())
    assert no_rule <= set(NO_RULE.split())


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype)


COMPLEX = ones(2, dtype=torch.complex64)
CORNERS = {
    "complex l1_loss": (aten.l1_loss.default, COMPLEX, COMPLEX),
    "complex linspace": (aten.linspace.default, 0, 1j, 3),
    "complex logspace": (aten.logspace.Tensor_Scalar, COMPLEX[0], 1, 3),
    "complex number": (aten.mul.Tensor, ones(2, dtype=torch.float64), 1j),
    "similarity of scalars": (aten.cosine_similarity.default, ones(), ones(), 0),
    "conv without channels": (aten.conv1d.default, ones(2, 0, 5), ones(3, 0, 3)),
    "empty pixel_unshuffle": (aten.pixel_unshuffle.default, ones(0, 1, 6, 6), 3),
    "empty batch_norm": (
        aten.batch_norm.default,
        ones(0),
        None,
        None,
        ones(0),
        ones(0),
        False,
        0.1,
        0.1,
        True,
    ),
    "view as a wider dtype": (aten.view.dtype, ones(3, 4), torch.float64),
    "weight_norm": (aten._weight_norm.default, ones(3, 4), ones(3, 1), 0),
    "weight_norm's kernel": (aten._weight_norm_interface.default, ones(3, 4), ones(3, 1), 0),
    "istft": (aten.istft.default, ones(2, 5, 7, dtype=torch.complex64), 8, 3, None, ones(8)),
    "gru_cell": (aten.gru_cell.default, ones(2, 3), ones(2, 4), ones(12, 3), ones(12, 4)),
    "grouped product": (aten._grouped_mm.default, ones(2, 4, 8), ones(2, 8, 4)),
    "rfftfreq": (aten.fft_rfftfreq.default, 7),
    "iota": (torch.ops.prims.iota.default, 4),
    "_int_mm": (aten._int_mm.default, ones(2, 3, dtype=torch.int8), ones(3, 4, dtype=torch.int8)),
}
KEYWORDS = {
    "iota": {
        "start": 1,
        "step": 2,
        "dtype": torch.int64,
        "device": torch.device("cpu"),
        "requires_grad": False,
    }
}


@pytest.mark.parametrize("name", CORNERS)
def test_corners_that_the_samples_miss(name):
    check_call(*CORNERS[name], **KEYWORDS.get(name, {}))


def test_vector_norm_in_a_complex_dtype_is_real():
    check_call(aten.linalg_vector_norm.default, COMPLEX, dtype=torch.complex128)


@pytest.mark.parametrize(
    "arguments",
    [
        (aten.addmv.default, ones(), ones(0, 4), ones(4)),
        (aten.scaled_dot_product_attention.default, ones(1, 3, 8), ones(4, 0, 8), ones(4, 0, 8)),
    ],
)
def test_a_shortcut_that_does_not_broadcast_is_not_taken_for_the_usual_result(arguments):
    call = Call.of(*arguments)
    assert not judge(call, analyze(call, symbolic=False), call.tensors).wrong
