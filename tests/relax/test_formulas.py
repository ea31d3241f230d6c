"""Formulas go to TVM's expressions and back, and TVM's own arithmetic agrees."""

import pytest
from hypothesis import given, reject, strategies as st

pytest.importorskip("tvm")

import tvm

import shapesym as ss
from shapesym import strategies
from shapesym.relax.formulas import FormulaReader, FormulaWriter, integer


@given(strategies.dims(symbols=["n", "m"]), st.integers(0, 9), st.integers(0, 9))
def test_both_directions_keep_the_value(formula, n, m):
    sizes = {"n": n, "m": m}
    try:
        expected = ss.evaluate(formula, sizes)
    except ArithmeticError:
        reject()
    with_variables, with_numbers = FormulaWriter(), FormulaWriter()
    for name, size in sizes.items():
        with_variables.offer(ss.symbol(name), tvm.tirx.Var(name, "int64"))
        with_numbers.offer(ss.symbol(name), integer(size))
    assert tvm.sym.Analyzer().simplify(with_numbers(formula)).value == expected
    read = FormulaReader(lambda var: ss.symbol(str(var.name)))
    assert ss.evaluate(read(with_variables(formula)), sizes) == expected


def test_a_symbol_that_no_variable_holds_cannot_be_written():
    assert FormulaWriter()(ss.dim("n + 1")) is None
