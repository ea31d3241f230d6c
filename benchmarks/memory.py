"""The peak of memory that shapesym gives, against what onnxruntime allocates for one run.

    python -m benchmarks.memory

What onnxruntime allocates is the rise of a new process's resident memory over making the inputs and
running once, with the session built beforehand. It needs Linux.
"""

import multiprocessing
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import shapesym
import shapesym.onnx
from benchmarks.workloads import layers

ATTENTION = Path(__file__).parent.parent / "docs/examples/attention.onnxtxt"

CONVOLUTIONS = """<ir_version: 9, opset_import: ["" : 17]> g (float[batch, 16, h, w] x) => (y) {
  a = Conv <pads = [1, 1, 1, 1]> (x, kernel)  skip = Relu (a)
  b = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (skip, kernel)  c = Relu (b)
  d = Resize (c, "", scales)  e = Add (d, skip)
  y = Conv <pads = [1, 1, 1, 1]> (e, kernel)
}"""


def convolutions():
    model = onnx.parser.parse_model(CONVOLUTIONS)
    weights = {"kernel": np.ones((16, 16, 3, 3)), "scales": np.array([1, 1, 2, 2])}
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array.astype("float32"), name))
    return model


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def allocated(model, shapes, is_plain):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if is_plain:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = options.enable_mem_reuse = False
    session = onnxruntime.InferenceSession(model, options)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = resident("VmRSS")
    session.run(None, {name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    return resident("VmHWM") - before


def main():
    attention = shapesym.onnx.load(ATTENTION)
    cases = {
        "attention, prefill": (attention, {"batch": 16, "seq": 512, "past": 0}),
        "attention, decoding": (attention, {"batch": 256, "seq": 1, "past": 511}),
        "8 layers": (layers(200), {"batch": 8, "seq": 512, "past": 512}),
        "convolutions": (convolutions(), {"batch": 2, "h": 512, "w": 512}),
    }
    print(f"{'':20} {'shapesym':>9} {'plain':>6} {'default':>8}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (model, sizes) in cases.items():
            analysis = shapesym.onnx.analyze(model)
            peak = analysis.peak_memory(sizes).bytes
            shapes = {n: shapesym.substitute(x, sizes).shape for n, x in analysis.inputs.items()}
            plain, default = (
                pool.apply(allocated, (model.SerializeToString(), shapes, is_plain)) / peak
                for is_plain in (True, False)
            )
            print(f"{name:20} {peak / 1e6:6.0f} MB {plain:5.2f}x {default:7.2f}x")


if __name__ == "__main__":
    main()
