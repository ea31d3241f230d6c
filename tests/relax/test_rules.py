"""Each call of operators.txt: our formulas against the module that TVM builds and runs."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, reject, settings, strategies as st

pytest.importorskip("tvm")

from tvm import relax

import shapesym.relax
from shapesym.relax.formulas import FormulaReader
from shapesym.relax.reader import field_types, written_sizes
from tests.support.relax_modules import Symbols, built, module

LINES = Path(__file__).with_name("operators.txt").read_text().splitlines()[1:]
SIZES = [{"n": 4, "m": 6}, {"n": 5, "m": 7}, {"n": 6, "m": 6}]


def program(line):
    inputs, call = line.split("|")
    symbols = Symbols()

    def body(emit, *params):
        names = vars(relax.op) | symbols | dict(zip("xyzuvw", params, strict=False))
        names |= {"ints": lambda x: relax.const(x, "int64"), "prim_value": relax.prim_value}
        return eval(call, names)

    return module(inputs, body, symbols=symbols)


def zeros(tensor, sizes):
    shape = [shapesym.evaluate(size, sizes) for size in tensor.shape]
    return np.zeros(shape, tensor.dtype)


@pytest.mark.parametrize("line", LINES)
def test_the_result_is_as_in_a_run(line):
    original = program(line)
    analysis = shapesym.relax.analyze(original, strict=True)
    assert not analysis.warnings
    run = built(shapesym.relax.InferShapes()(original))
    shapes, ran = analysis.shape_function(list(analysis.outputs)), 0
    for sizes in SIZES:
        arrays = {name: zeros(x, sizes) for name, x in analysis.inputs.items()}
        try:
            expected = shapes({name: array.shape for name, array in arrays.items()})
        except ValueError:
            with pytest.raises(RuntimeError):
                run(*arrays.values())
            continue
        found = run(*arrays.values())
        results = found if isinstance(found, list) else [found]
        assert [*expected.values()] == [result.shape for result in results]
        assert [x.dtype for x in analysis.outputs.values()] == [x.dtype.name for x in results]
        ran += 1
    assert ran


def test_the_count_of_nonzero_elements_is_a_bounded_symbol():
    analysis = shapesym.relax.analyze(program("n m | nonzero(x)"))
    rank, count = analysis["result"].shape
    assert rank == 2
    assert analysis.facts.proves(shapesym.le(count, "n*m"))
    assert not analysis.facts.proves(shapesym.ge(count, 1))


def test_pixel_shuffle_which_tvm_cannot_build_has_the_type_that_relax_infers():
    original = program("1 8 3 5 | nn.pixel_shuffle(x, 2)")
    expected = tuple(size.value for size in original["main"].ret_ty.shape.values)
    assert shapesym.relax.analyze(original)["result"].shape == expected


def _operand(draw, rank):
    sizes = st.sampled_from(["1", "2", "6", "n", "m", "n+1", "2*n", "n*m", "n+m", "(n+1)//2"])
    return draw(st.lists(sizes, min_size=rank, max_size=rank))


@st.composite
def calls(draw):
    """A split, a reshape, a concat or a broadcast. The first input only binds `n` and `m`."""
    rank = draw(st.integers(1, 3))
    first, axis = _operand(draw, rank), draw(st.integers(-rank, rank - 1))
    second = [draw(st.sampled_from([size, size, *_operand(draw, 1)])) for size in first]
    cuts = sorted(draw(st.lists(st.integers(0, 8), min_size=1, max_size=3)))
    target = draw(st.permutations([*first[1:], -1]))
    call = draw(
        st.sampled_from(
            [
                f"split(y, {draw(st.integers(2, 4))}, axis={axis})",
                f"split(y, {cuts}, axis={axis})",
                f"reshape(y, [{', '.join(map(str, target))}])",
                f"reshape(y, [{draw(st.sampled_from(['0', '2', 'n']))}, -1])",
                f"concat([y, z, y], axis={axis})",
                "add(y, z)",
            ]
        )
    )
    kept = second[draw(st.integers(0, rank - 1)) :] if call.startswith("add") else second
    return f"n m, {' '.join(first)}, {' '.join(kept)} | {call}"


@settings(max_examples=20 * settings().max_examples)
@given(calls())
def test_wherever_relax_has_a_shape_ours_is_proved_equal(line):
    try:
        original = program(line)
    except (RuntimeError, ValueError):  # Relax sees that it cannot run
        reject()
    analysis = shapesym.relax.analyze(original)
    theirs = [written_sizes(ty) for ty in field_types(original["main"].ret_ty)]
    assume(not analysis.errors and None not in theirs)
    read = FormulaReader(lambda var: shapesym.symbol(str(var.name)))
    for ours, sizes in zip(analysis.outputs.values(), theirs, strict=True):
        for size, written in zip(ours.shape, sizes, strict=True):
            assert analysis.facts.equal(size, read(written)), f"{size} is not {written}"
