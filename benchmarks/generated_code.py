"""How fast generated code gives all the shapes of a model, beside two other ways to get them.

    python -m benchmarks.generated_code [MODEL]

Without a model, the workload is a chain of attention layers with 8,000 nodes. onnx's C++
inference is rerun on the model with concrete input sizes, already serialised. `sympy.lambdify`
gets the same shapes, with `cse=True`, and checks no condition.
"""

import argparse
import time
from inspect import signature

import sympy
from onnx import ModelProto, shape_inference

import shapesym.onnx
from benchmarks.workloads import layers
from shapesym import Tensor, evaluate, ge, to_sympy
from shapesym.facts.prover import find_sizes
from shapesym.onnx.fusing.pipeline import input_sizes

ROUNDS = 7
ROUND_SECONDS = 0.05


def seconds_each(contenders):
    """The least process time of a call of each function, which take turns."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, function in contenders.items():
            calls, start = 0, time.process_time()
            while (spent := time.process_time() - start) < ROUND_SECONDS:
                function()
                calls += 1
            best[name] = min(best[name], spent / calls)
    return best


def with_sizes(model, shapes):
    concrete = ModelProto()
    concrete.CopyFrom(model)
    del concrete.graph.value_info[:]
    for info in concrete.graph.output:
        info.type.tensor_type.ClearField("shape")
    for info in concrete.graph.input:
        for dim, size in zip(
            info.type.tensor_type.shape.dim, shapes.get(info.name, ()), strict=False
        ):
            dim.dim_value = size
    return concrete.SerializeToString()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", nargs="?")
    path = parser.parse_args().model
    model = shapesym.onnx.load(path) if path else layers(8_000)
    analysis = shapesym.onnx.analyze(model)
    symbols = input_sizes(analysis.result)
    conditions = [s.condition for s in (*analysis.assumptions, *analysis.requirements)]
    sizes = find_sizes((*conditions, *(ge(symbol, 2) for symbol in symbols)))
    if sizes is None:
        parser.error("found no sizes of 2 or more at which the model runs")
    inputs = {n: [evaluate(size, sizes) for size in v.shape] for n, v in analysis.inputs.items()}
    shapes = {
        name: value.shape
        for name, value in analysis.items()
        if isinstance(value, Tensor)
        and value.shape is not None
        and shapesym.free_symbols(Tensor(value.shape)) <= set(symbols)
    }
    generated = analysis.shape_function(shapes)
    arguments = [sizes[symbol.name] for symbol in symbols]
    if len(signature(generated.at).parameters) < len(arguments):
        parser.error("the model's inputs do not settle each of their symbols")
    formulas = [tuple(map(to_sympy, shape)) for shape in shapes.values()]
    lambdified = sympy.lambdify([*map(to_sympy, symbols)], formulas, "math", cse=True)
    if [*map(tuple, lambdified(*arguments))] != list(generated.at(*arguments)):
        raise SystemExit("the generated code and SymPy disagree")
    concrete = with_sizes(model, inputs)
    times = seconds_each(
        {
            "shapes_at": lambda: generated.at(*arguments),
            "shapes": lambda: generated(inputs),
            "sympy.lambdify": lambda: lambdified(*arguments),
            "onnx (C++)": lambda: shape_inference.C.infer_shapes(concrete, False, False, True),
        }
    )
    print(f"{len(shapes)} shapes, {len(set(shapes.values()))} distinct")
    print(f"{'':16}{'microseconds':>14}{'ratio':>10}")
    for name, seconds in times.items():
        print(f"{name:16}{seconds * 1e6:14.1f}{seconds / times['shapes_at']:10.1f}")


if __name__ == "__main__":
    main()
