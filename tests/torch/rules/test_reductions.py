"""Reductions, products and indexing, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402

F = torch.nn.functional


def test_reductions_products_and_indices():
    def program(x, i):
        w, y = torch.ones(5, 6), x.clone()
        y[:, 0] = 1
        y[:, :, i] += 2
        return (
            x.sum(), x.sum((0, -1), keepdim=True), x.mean(1), x.max(2), x.argmax(),
            torch.var_mean(x, 2), (x > 0).any(1), x.norm(dim=-1), x.logsumexp(0),
            i.int().cumsum(0), x.softmax(1), x.topk(2), x.sort(1), x.sum().sum(0), x @ w.T,
            F.linear(x, w, w[:, 0]), torch.baddbmm(x[..., :1], x, x.mT), torch.outer(x[0, 0], i),
            torch.einsum("abc,dc->dba", x, w), F.glu(x), F.embedding(i, w), F.one_hot(i, 4),
            x[:, :, i], x[i * 0, :, i], x[:, (i * 0)[:, None], i], x.index_select(2, i), y,
            x.gather(2, x.argsort(2)[..., :2]), x.scatter(2, x.argsort(2), 1.0),
            x.masked_fill(x[0] > 0, 0), F.layer_norm(x, (6,)), F.rms_norm(x, (6,)),
            F.mse_loss(x, y), F.cross_entropy(x[0], x[0].argmax(1), reduction="none"),
        )  # fmt: skip

    assert not check(program, ["n,m,6", "int64:k"], at("nmk", (9, 11, 7), (1, 1, 1), (2, 5, 0)))
