"""Views, joins and factories, against real runs."""

import math

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402

F = torch.nn.functional


def test_views_joins_and_factories():
    def program(x):
        n, m, _ = x.shape
        return (
            x.unflatten(2, (2, -1)), x.reshape(n * m, 6),
            x.flatten(1), x.permute(2, 0, 1), x.mT, x.movedim(0, -1), x[:, None].squeeze(1),
            x[:, None].expand(-1, n, -1, -1), x.repeat(2, 1, 2, 1), x.tile((2,)), x[1:, ::2, -1],
            x[:, -3:], x.repeat_interleave(3, 1), x.roll(1, 0), x.unfold(2, 3, 2),
            x.narrow(2, -4, 3), x.diagonal(1, 1, 2), x.unbind(2), x.split([1, 5], 2),
            torch.cat([torch.zeros(0), x, x.long()], 1), torch.stack([x, x], -1),
            torch.hstack([x, x]), torch.vstack([x, x]), F.pad(x, (1, -2, n, 0)),
            torch.view_as_real(torch.view_as_complex(x.unflatten(2, (3, 2)))),
            torch.meshgrid(torch.arange(n), torch.arange(m), indexing="xy"),
            torch.arange(1, 2 * n + 1, 3), torch.arange(0, m, 0.5), torch.full((n, 2), 1),
            x.new_ones(m), torch.eye(n, m), torch.linspace(0, 1, 5), torch.randint(3, (n,)),
            torch.ones_like(x, dtype=torch.bool).tril(), x.clone().unsqueeze_(0),
            torch.zeros(torch.sym_max(n, m) // 2 + n % 3), torch.zeros(math.ceil(n / 4)),
            torch.zeros(torch.sym_int(m * 1.5)), torch.zeros((n << 2) + (m >> 1)),
        )  # fmt: skip

    sizes = at("nm", (9, 11), (1, 1), (2, 5), (0, 3), (4, 0))
    assert not check(program, ["n,m,6"], sizes, decompose=[False])
