"""Random graphs: the fused model and the generated code agree with the recorded runs."""

import numpy as np
import onnx
from hypothesis import given, note, strategies as st

import shapesym.onnx
from shapesym.onnx.fusing.pipeline import fusion
from tests.support.fusing import runner
from tests.support.random_graphs import SYMBOLS, random_graph
from tests.support.runtime import broken


@given(st.randoms(use_true_random=False))
def test_fusing_and_generated_code_keep_every_result(rng):
    graph = random_graph(rng)
    model = graph.model()
    note(onnx.printer.to_text(model))
    names = [name for node in model.graph.node for name in node.output if name]
    outputs = [name for name in names if name == names[-1] or rng.random() < 0.4]
    del model.graph.output[:]
    for name in outputs:
        model.graph.output.add(name=name)
    if not outputs:
        return
    fused = fusion(model, {}, {})
    run_fused, shapes = runner(fused.model), shapesym.onnx.analyze(model).shape_function(names)
    for run in graph.runs:
        if broken(fused.assumptions, {name: run[name] for name in SYMBOLS}):
            continue
        inputs = {info.name: run[info.name] for info in model.graph.input}
        for name, found in zip(outputs, run_fused(inputs), strict=True):
            assert (found.shape, found.dtype) == (run[name].shape, run[name].dtype)
            np.testing.assert_array_equal(found, run[name], name)
        for name, shape in shapes({name: x.shape for name, x in inputs.items()}).items():
            sizes = zip(shape, run[name].shape, strict=True) if shape is not None else ()
            assert all(size in (None, actual) for size, actual in sizes), name
