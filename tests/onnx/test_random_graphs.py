"""Random graphs, run in onnxruntime: no shape or datum is wrong, and no requirement is broken."""

import random

import onnx
from hypothesis import given, note, settings, strategies as st

import shapesym.onnx
from shapesym.dims import UNKNOWN
from tests.support.random_graphs import SYMBOLS, random_graph
from tests.support.refusals import refusals
from tests.support.runtime import broken, compare, compare_content


def check_graph(graph):
    analysis = shapesym.onnx.analyze(graph.model(), strict=True)
    assert all("runs only if" in w or "other runtimes" in w for w in analysis.warnings)
    for run in graph.runs:
        sizes = {name: run[name] for name in SYMBOLS}
        if broken(analysis.assumptions, sizes):
            continue
        for name in graph.values():
            if (value := analysis[name]) is not UNKNOWN:
                compare(name, value, run[name], sizes)
                compare_content(name, value, run[name], sizes)
        unmet = broken(analysis.requirements, sizes)
        assert unmet is None, f"a run at {sizes} breaks the requirement {unmet}"


@settings(max_examples=2 * settings().max_examples)
@given(st.randoms(use_true_random=False))
def test_the_analysis_is_true_of_every_run(rng):
    graph = random_graph(rng)
    note(onnx.printer.to_text(graph.model()))
    check_graph(graph)


def test_the_graphs_reach_the_hard_operators_and_empty_inputs():
    graphs = [random_graph(random.Random(seed)) for seed in range(80)]
    wanted = """Slice Reshape Expand Tile Concat Split Gather GatherElements GatherND Pad Conv
        MaxPool ConvTranspose Resize Range Squeeze Transpose ReduceSum TopK MatMul Where Floor"""
    assert set(wanted.split()) <= {node.op_type for graph in graphs for node in graph.nodes}
    assert sum(bool(graph.nodes) for graph in graphs) >= 75
    inputs = [[run[i.name] for run in graph.runs for i in graph.inputs] for graph in graphs]
    assert sum(any(array.size == 0 for array in arrays) for arrays in inputs) >= 20


def test_sizes_that_meet_every_condition_seldom_are_refused():
    accepted, refused = refusals(range(40))
    assert accepted >= 200
    assert len(refused) < accepted / 50, refused  # of so few graphs, one can be 2%
