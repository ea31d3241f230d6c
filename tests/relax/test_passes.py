"""Modules that build only after the pass, and then give what NumPy gives."""

import numpy as np
import pytest

pytest.importorskip("tvm")

from tvm import relax
from tvm_ffi import structural_equal

import shapesym as ss
from shapesym.relax import InferShapes
from tests.support.relax_modules import R, built, module, numbers, script


def unet(emit, x):
    small = emit(R.strided_slice(x, [1], [0], [x.ty.shape[1]], [2]))
    return R.tanh(R.concat([x, emit(R.repeat(small, 2, axis=1))]))


def add(emit, x, y):
    return R.add(x, y)


@pytest.mark.parametrize("dataflow", [False, True])
def test_a_module_builds_and_refuses_the_sizes_that_do_not_fit(dataflow):
    original = module("b n", unet, dataflow=dataflow)
    assert original["main"].ret_ty.shape is None
    run, x = built(InferShapes()(original)), numbers(2, 6)
    assert np.allclose(run(x), np.tanh(np.concatenate([x, x[:, ::2].repeat(2, 1)])), atol=1e-6)
    with pytest.raises(RuntimeError, match="n % 2"):
        run(numbers(2, 5))


def test_a_second_run_adds_nothing():
    once = InferShapes()(module("b n", unet))
    assert structural_equal(InferShapes()(once), once)


def test_a_module_that_needs_no_help_keeps_its_bindings():
    original = module("n 4, 4", add, dataflow=True)
    assert structural_equal(InferShapes()(original), original)


def test_two_symbols_broadcast_either_way():
    run = built(InferShapes()(module("n 2, m 2", add)))
    for n, m in [(3, 3), (1, 4), (4, 1), (0, 1), (1, 1)]:
        x, y = numbers(n, 2), numbers(m, 2) + 1
        assert np.array_equal(run(x, y), x + y)
    with pytest.raises(RuntimeError):
        run(numbers(2, 2), numbers(3, 2))


def test_an_assumption_saves_the_copy_and_is_recorded_and_checked():
    program = InferShapes(assume=["n == m"])(module("n 2, m 2", add))
    assert "take" not in program.script()
    assert list(map(ss.condition, program["main"].attrs["shapesym.assumes"])) == [ss.eq("n", "m")]
    run, x = built(program), numbers(3, 2)
    assert np.array_equal(run(x, x), 2 * x)
    with pytest.raises(RuntimeError):
        run(x, x[:1])


def test_a_branch_checks_its_own_requirement():
    program = script("""
@R.function
def main(
    x: R.Tensor(("n", 2), "float32"), y: R.Tensor(("m", 2), "float32"), on: R.Tensor((), "bool")
):
    if on:
        z = R.concat([x, y], axis=1)
    else:
        z = x
    out = R.negative(z)
    return out
""")
    run, x, y = built(InferShapes()(program)), numbers(3, 2), numbers(4, 2)
    assert np.array_equal(run(x, y, np.array(False)), -x)
    assert np.array_equal(run(x, x, np.array(True)), -np.hstack([x, x]))
    with pytest.raises(RuntimeError):
        run(x, y, np.array(True))


def test_a_called_function_is_rewritten_too():
    program = script("""
@R.function(private=True)
def join(a: R.Tensor(("n", 2), "float32"), b: R.Tensor(("m", 3), "float32")):
    c = R.concat([a, b], axis=1)
    return c

@R.function
def main(x: R.Tensor(("p", 2), "float32"), y: R.Tensor(("q", 3), "float32")):
    both = Module.join(x, y)
    out = R.sum(both, axis=1)
    return out
""")
    run, x, y = built(InferShapes()(program)), numbers(4, 2), numbers(4, 3)
    assert np.allclose(run(x, y), np.hstack([x, y]).sum(1), atol=1e-6)
    with pytest.raises(RuntimeError):
        run(x, y[:2])


def test_inputs_without_sizes_and_a_size_that_the_data_decides():
    def body(emit, x):
        found = emit(R.nonzero(R.greater(x, relax.const(0, "float32"))))
        return R.negative(R.take(x, R.squeeze(found, [0]), axis=0, mode="clip"))

    x = numbers(9)
    assert np.array_equal(built(InferShapes()(module("?", body)))(x), -x[x > 0])


def test_a_function_that_can_never_run_is_refused():
    program = module("n 2, m 2, m+1 2", lambda emit, *xs: R.concat(xs, axis=1))
    with pytest.raises(ss.ShapeError, match="concat"):
        InferShapes()(program)


def test_an_assumption_about_no_size_of_the_function_is_refused():
    with pytest.raises(ss.InputError, match="k"):
        InferShapes(assume=["k <= 4"])(module("n 2, m 2", add))
