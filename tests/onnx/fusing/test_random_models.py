"""Random graphs: fused and annotated models, and generated code, agree with the recorded runs."""

import random
from collections import Counter
from itertools import islice

import numpy as np
import onnx
from hypothesis import given, note, strategies as st

import shapesym.onnx
from shapesym import ShapeError, evaluate
from shapesym.onnx.fusing.inlining import inline_calls
from shapesym.onnx.fusing.pipeline import fusion
from shapesym.onnx.fusing.rewriting import shape_nodes
from shapesym.onnx.graphs import copy_of
from tests.support.fusing import operators, runner, wasteful
from tests.support.random_graphs import random_graph
from tests.support.runtime import REFUSALS, broken, state
from tests.support.untidy import untidy_model


def sizes_in(run, inputs):
    """Each axis by its position and each symbol by its first axis; and whether the labels hold."""
    axes = [
        (f"{name}_dim{axis}", size, run[name].shape[axis])
        for name, value in inputs.items()
        for axis, size in enumerate(value.shape)
    ]
    sizes = {position: real for position, _, real in axes}
    sizes |= {size.name: real for _, size, real in reversed(axes) if hasattr(size, "name")}
    return sizes, all(evaluate(size, sizes) == real for _, size, real in axes)


def agrees(results, model, run):
    expected = [run[info.name] for info in model.graph.output]
    return all(
        a.dtype == b.dtype and np.array_equal(a, b, equal_nan=True)
        for a, b in zip(results, expected, strict=True)
    )


def good_runs(model, runs, optimised):
    """The runs that onnxruntime gets right. False labels and its own optimiser can spoil some."""
    try:
        original = runner(model, optimised)
    except (*REFUSALS, state.InvalidGraph):
        return
    for run in runs:
        inputs = {info.name: run[info.name] for info in model.graph.input}
        try:
            results = original(inputs)
        except REFUSALS:
            continue
        if agrees(results, model, run):
            yield run, inputs


def inlined(model):
    inline_calls(copy := copy_of(model))
    return copy


def check_model(graph, model):
    """Returns how many runs of each kind were compared."""
    compared = Counter()
    analysis = shapesym.onnx.analyze(model)
    try:
        fused = fusion(model, {}, {})
    except ShapeError:  # two sizes that share a false label can never be equal
        assert not any(sizes_in(run, analysis.inputs)[1] for run in graph.runs)
        return compared
    flat = inlined(model)
    if operators(flat)["If"] == operators(fused.model)["If"]:  # an If hides chains from the count
        assert len(shape_nodes(fused.model.graph)) <= len(shape_nodes(flat.graph))
    annotated, shapes = shapesym.onnx.infer_shapes(model), analysis.shape_function(analysis)
    for optimised in (False, True):
        runners = {}
        for run, inputs in good_runs(model, graph.runs, optimised):
            sizes, labels_hold = sizes_in(run, analysis.inputs)
            models = {} if broken(fused.assumptions, sizes) else {"fused": fused.model}
            if labels_hold and not broken(analysis.assumptions, sizes):
                models["annotated"] = annotated
                for name, shape in shapes({name: x.shape for name, x in inputs.items()}).items():
                    if shape is not None and name in run:
                        pairs = zip(shape, run[name].shape, strict=True)
                        assert all(size in (None, real) for size, real in pairs), name
            for kind, changed in models.items():
                if kind not in runners:
                    runners[kind] = runner(changed, optimised)
                assert agrees(runners[kind](inputs), model, run), (kind, optimised, sizes)
                compared[kind, optimised, labels_hold] += 1
    return compared


@given(st.randoms(use_true_random=False))
def test_fusing_annotating_and_generated_code_keep_every_result(rng):
    graph = random_graph(rng)
    model = untidy_model(graph, rng)
    note(onnx.printer.to_text(model))
    if model.graph.output:
        check_model(graph, wasteful(model) if rng.random() < 0.5 else model)


@given(st.randoms(use_true_random=False))
def test_a_static_build_keeps_every_result(rng):
    graph = random_graph(rng)
    model = untidy_model(graph, rng)
    note(onnx.printer.to_text(model))
    runs = good_runs(model, graph.runs, optimised=False) if model.graph.output else ()
    for run, inputs in islice(runs, 2):
        if all(array.size for array in inputs.values()):
            static = shapesym.onnx.fuse(model, inputs={n: x.shape for n, x in inputs.items()})
            assert agrees(runner(static)(inputs), model, run)


def test_the_models_have_functions_optionals_branches_and_false_labels():
    compared, used = Counter(), Counter()
    for seed in range(20):
        graph = random_graph(rng := random.Random(seed))
        model = untidy_model(graph, rng)
        if model.graph.output and (runs := check_model(graph, model)):
            compared += runs
            used += operators(model)
    assert {"F0", "F1", "If", "Optional"} <= used.keys()
    for optimised in (False, True):
        assert compared["annotated", optimised, True] >= 50
        assert compared["fused", optimised, True] >= 50
        assert compared["fused", optimised, False] >= 3
