"""Families of operators against real runs. Exporting is slow, so a family is one program."""

import math

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import check  # noqa: E402

F = torch.nn.functional


def at(names, *rows):
    return [dict(zip(names, row, strict=True)) for row in rows]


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
            torch.zeros(torch.sym_int(m * 1.5)),
        )  # fmt: skip

    sizes = at("nm", (9, 11), (1, 1), (2, 5), (0, 3), (4, 0))
    assert not check(program, ["n,m,6"], sizes, decompose=[False])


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


def test_dtypes_promote_as_in_pytorch():
    dtypes = ["bool", "uint8", "int32", "float16", "float64"]

    def program(*vectors):
        tensors = [*vectors, *[x[0] for x in vectors]]
        numbers = [True, 2, 0.5, vectors[0].shape[0], vectors[0].shape[0] / 2]
        return (
            [a * b for i, a in enumerate(tensors) for b in tensors[i:] + numbers],
            [(x / 2, x.sum(), x.any(), x.sin(), x**2, x.where(x > 0, 1.5)) for x in vectors],
        )

    shapes = [f"{dtype}:n" for dtype in dtypes]
    assert not check(program, shapes, at("n", (3,), (1,)), decompose=[False])


def test_chunk_split_and_tensor_split_each_cut_their_own_way():
    def fixed(x):  # exporting `tensor_split` fixes the size that it cuts
        return x.chunk(4, 1), x.tensor_split(4, 1), x.split(4, 1), x.tensor_split([2, -1, 7], 1)

    def dynamic(x):
        return x.chunk(4), x.split(4)

    assert not check(fixed, ["n,6"], at("n", (3,), (1,)))
    assert not check(dynamic, ["n"], at("n", (6,), (5,), (9,), (12,)), decompose=[False])


def test_sizes_that_depend_on_data_get_symbols():
    def program(x):
        count = (x > 0).sum().item()
        return x.nonzero(), x[x[:, 0] > 0], x.masked_select(x > 1), torch.zeros(count, 2).flatten()

    unresolved = check(program, ["n,3"], at("n", (5,), (1,), (0,)), decompose=[False])
    assert unresolved == {"nonzero", "index", "masked_select", "zeros", "flatten"}


def test_data_is_forgotten_once_a_view_of_it_is_written():
    def program(x):
        counts = torch.ones(2, dtype=torch.int64)
        counts[0] += x.shape[0]
        return torch.zeros(counts.sum().item())

    assert check(program, ["n"], at("n", (5,), (1,))) <= {"zeros", "full_1"}


def test_subgraphs():
    def program(x):
        with torch.no_grad():
            doubled = torch.cat([x, x])
        chosen = torch.cond(x.sum() > 0, lambda a: a.sum(1), lambda a: a[:, 0] * 2, (doubled,))
        _, looped = torch.while_loop(
            lambda i, a: i < 3, lambda i, a: (i + 1, a * 2), (torch.tensor(0), chosen)
        )
        return looped

    assert not check(program, ["n,3"], at("n", (5,), (1,), (2,)))


def test_autocast_leaves_only_dtypes_unknown():
    def program(x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            product = x @ x.T
        return product.float() + 1

    unresolved = check(program, ["n,3"], at("n", (5,), (1,)))
    assert "add" not in unresolved
