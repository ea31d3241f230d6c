"""Fuse a small ONNX model, and hold the result against the model in onnxruntime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
from onnx.helper import make_node

from shapesym.onnx.fusing.pipeline import fusion
from shapesym.onnx.graphs import all_graphs, copy_of
from tests.support.runtime import REFUSALS, SIZES, broken, make_inputs, parse, size_choices


def runner(model, optimised=False):
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda inputs: session.run(None, inputs)


def operators(model):
    """How often each operator occurs, in subgraphs too."""
    return Counter(node.op_type for graph in all_graphs(model.graph) for node in graph.node)


def wasteful(model, opset=22):
    """A model with so many unused shape nodes that computing any formula anew saves nodes."""
    model = parse(model, opset) if isinstance(model, str) else copy_of(model)
    x = model.graph.input[0].name
    model.graph.node.extend(make_node("Shape", [x], [f"unused_{i}"]) for i in range(200))
    return model


def fused(model, opset=22, *, sizes=SIZES, feeds=None, optimised=False, **options):
    """The fused model, once it has given the same results wherever its assumptions hold."""
    model = parse(model, opset) if isinstance(model, str) else model
    before = model.SerializeToString()
    result = fusion(model, {}, options)
    assert model.SerializeToString() == before
    assert result.model.opset_import[0] == model.opset_import[0]
    assert result.model.ir_version == model.ir_version
    onnx.checker.check_model(result.model)
    old, new, runs = runner(model), runner(result.model, optimised), 0
    for choice in size_choices(model, sizes):
        inputs = make_inputs(model, choice, feeds)
        inputs = {
            name: x for name, x in inputs.items() if model.ir_version > 3 or x.dtype.kind == "f"
        }
        try:
            expected = old(inputs)
        except REFUSALS:
            continue
        if not broken(result.assumptions, choice):
            runs += 1
            for found, wanted in zip(new(inputs), expected, strict=True):
                np.testing.assert_array_equal(found, wanted, str(choice), strict=True)
    assert runs
    return result.model
