"""Single measurements. Each runs in a process of its own, so that every cache starts cold."""

import gc
import logging
import multiprocessing
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import NamedTuple

FUNCTIONS = {"min", "max", "broadcast", "floor", "ceiling", "mod", "if", "else", "and", "or"}


class Run(NamedTuple):
    seconds: float
    megabytes: float  # by which the peak of the process rose
    peak: float
    resolved: float


def in_new_process(probe, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(probe, *arguments).result()


def peak_megabytes():
    if sys.platform == "linux":  # where `ru_maxrss` starts at that of the parent
        with open("/proc/self/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def resolved_share(model, annotated):
    """The share of computed tensors whose dims are all numbers or formulas of input dims."""

    def names(info):
        return [
            re.findall(r"[A-Za-z_]\w*", dim.dim_param) for dim in info.type.tensor_type.shape.dim
        ]

    given = {name for info in annotated.graph.input for dim in names(info) for name in dim}
    resolved = {
        info.name
        for info in (*annotated.graph.value_info, *annotated.graph.output)
        if info.type.tensor_type.HasField("shape")
        and all(dim.WhichOneof("value") for dim in info.type.tensor_type.shape.dim)
        and all(name in given or name.lower() in FUNCTIONS for dim in names(info) for name in dim)
    }
    computed = [n for node in model.graph.node if node.op_type != "Constant" for n in node.output]
    return sum(name in resolved for name in computed if name) / sum(map(bool, computed))


def annotate(engine, path):
    """Annotate one model. An engine that gives up resolves nothing."""
    import onnx

    from benchmarks.engines import ENGINES

    logging.disable()
    infer, model = ENGINES[engine](), onnx.load(path, load_external_data=False)
    before, start = peak_megabytes(), time.process_time()
    try:
        annotated = infer(model)
    except Exception:
        if engine == "shapesym":
            raise
        annotated = None
    seconds, peak = time.process_time() - start, peak_megabytes()
    return Run(seconds, peak - before, peak, resolved_share(model, annotated) if annotated else 0)


def annotate_with(checkout, path):
    """The same by the shapesym of another checkout, if one is given."""
    sys.path[:0] = [str(checkout)] if checkout else []
    return annotate("shapesym", path)


def annotate_file(path):
    """From a file to a file, as the command does."""
    from shapesym.onnx import infer_shapes, save

    start = time.process_time()
    save(infer_shapes(path), path.with_name("annotated.onnx"), source=path)
    return time.process_time() - start, peak_megabytes()


def memory_over_models(count, steps):
    """The peak of the process after each of some equal steps through different models."""
    from benchmarks.workloads import different_models
    from shapesym.onnx import infer_shapes

    models, peaks = different_models(), []
    for _ in range(steps):
        for model in islice(models, count // steps):
            infer_shapes(model)
        gc.collect()
        peaks.append(peak_megabytes())
    return peaks
