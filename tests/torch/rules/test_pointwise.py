"""Type promotion, against real runs."""

import pytest

torch = pytest.importorskip("torch")

from tests.support.torch_runs import at, check  # noqa: E402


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
