"""How often onnxruntime refuses sizes of a random graph that meet every listed condition.

python -m tests.support.refusals GRAPHS [FIRST_SEED]
"""

import random
import sys
from collections import Counter

import numpy as np
from onnx import numpy_helper

import shapesym.onnx
from tests.support.growing import TooLarge
from tests.support.random_graphs import SYMBOLS, random_graph

_SIZES = (0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 12)
_TRIES = 8  # sizes for each graph
_FILLS = (
    lambda shape: np.random.default_rng(0).integers(3, size=shape),
    np.ones,
    np.zeros,
    lambda shape: np.arange(np.prod(shape)).reshape(shape) == 0,
    lambda shape: np.arange(np.prod(shape)).reshape(shape),
    lambda shape: np.random.default_rng(1).integers(2, size=shape),
)


def refusals(seeds):
    """The number of sizes that meet all conditions, and those of them that no data gets through."""
    accepted, refused = 0, []
    for seed in seeds:
        rng = random.Random(seed)
        graph = random_graph(rng)
        analysis = shapesym.onnx.analyze(graph.model())
        if analysis.errors:  # no sizes meet its assumptions and its requirements together
            continue
        shapes = analysis.shape_function()
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.constants}
        for _ in range(_TRIES):
            sizes = {name: rng.choice(_SIZES) for name in SYMBOLS}
            inputs = graph.input_shapes(sizes)
            try:
                shapes(inputs)
            except ValueError:
                continue
            feeds = (
                {x: np.array(fill(s), "float32") for x, s in inputs.items()} for fill in _FILLS
            )
            reasons = (graph.refusal(constants | arrays) for arrays in feeds)
            try:
                if (reason := next(reasons)) and all(reasons):
                    refused.append((seed, sizes, reason))
            except TooLarge:
                continue
            accepted += 1
    return accepted, refused


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    accepted, refused = refusals(range(first, first + count))
    for seed, (sizes, reason) in {seed: rest for seed, *rest in refused}.items():
        print(seed, sizes, reason)
    print(dict(Counter(reason.split()[0] for _, _, reason in refused).most_common()))
    print(f"refused {len(refused)} of {accepted} sizes ({len(refused) / accepted:.2%})")
