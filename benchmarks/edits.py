"""Passes that ask a `Session`, rewrite and ask again, as multiples of one whole analysis.

python -m benchmarks.edits [LAYERS ...]
"""

import sys
import time

import shapesym as ss


def residual_layers(count):
    """Ten nodes a layer. Each layer adds an input of its own, and so states a requirement."""
    graph = ss.Graph()
    last = graph.input("x", ss.Tensor(["batch", "seq", 64], "float32"))
    for layer in range(count):
        skip = graph.input(f"skip{layer}", ss.Tensor([None, None, 64], "float32"))
        last = graph.add("add_n", [last, skip])
        for _ in range(9):
            last = graph.add("negative", last)
    graph.output(last)
    return graph


def sums(graph):
    return [node.outputs[0] for node in graph.nodes if node.op == "add_n"]


def commute(session, layer):
    (node,) = session.users(f"skip{layer}")
    session.replace(node, ss.Node("add_n", [node.inputs[0][::-1]], node.outputs))


def ask_near(graph):
    """commute each sum, asking for it before and after"""
    session = ss.Session(graph)
    for layer, name in enumerate(sums(graph)):
        before = session[name]
        commute(session, layer)
        assert session[name] == before


def ask_output(graph):
    """commute each sum, asking for the graph's output after each"""
    session = ss.Session(graph)
    before = session[graph.outputs[0]]
    for layer in range(len(sums(graph))):
        commute(session, layer)
        assert session[graph.outputs[0]] == before


def fold(graph):
    """fold each sum and keep its requirements, asking the facts before each"""
    session = ss.Session(graph)
    for layer, name in enumerate(sums(graph)):
        (node,) = session.users(f"skip{layer}")
        kept, dropped = node.inputs[0]
        assert ss.same_shape(session[kept], session[dropped], session.facts)
        session.replace_all_uses(name, kept, keep_requirements=True)
        session.remove(node)


def seconds(work, layers):
    graph, start = residual_layers(layers), time.process_time()
    work(graph)
    return time.process_time() - start


def main():
    seconds(fold, 3)  # imports
    for layers in map(int, sys.argv[1:] or (50, 200)):
        whole = seconds(ss.analyze, layers)
        print(f"{10 * layers} nodes, analysed in {whole:.2f} s")
        for work in (ask_near, ask_output, fold):
            print(f"  {seconds(work, layers) / whole:5.1f}x  {work.__doc__}")


if __name__ == "__main__":
    main()
