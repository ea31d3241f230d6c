"""Shape inference side by side with the peers, and how it scales.

    python -m benchmarks.inference [peers cliffs scaling requirements weights memory import]
        [--models FOLDER] [--baseline CHECKOUT]

Times are processor times, each the least of `--repeat` fresh processes.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx

from benchmarks import probes, workloads
from benchmarks.engines import ENGINES
from benchmarks.probes import in_new_process


def saved(folder, workload, nodes):
    path = folder / f"{workload}_{nodes}.onnx"
    path.write_bytes(workloads.WORKLOADS[workload](nodes).SerializeToString())
    return path


def best(repeat, probe, *arguments):
    return min(in_new_process(probe, *arguments) for _ in range(repeat))


def peers(options, folder):
    """Each peer's time as a multiple of shapesym's; added memory; the share resolved."""
    if options.models:
        paths = sorted(options.models.glob("*.onnx"))
    else:
        paths = [saved(folder, workload, 2_000) for workload in workloads.WORKLOADS]
    print(f"{'':26}{'ms':>7}" + "".join(f"{name:>22}" for name in ENGINES))
    totals = dict.fromkeys(ENGINES, 0.0)
    for path in paths:
        runs = {name: best(options.repeat, probes.annotate, name, path) for name in ENGINES}
        own = runs["shapesym"].seconds
        cells = (
            f"{r.seconds / own:9.1f}x {r.megabytes:3.0f} MB {r.resolved:4.0%}"
            for r in runs.values()
        )
        print(f"{path.stem:26}{own * 1e3:7.0f}{''.join(cells)}", flush=True)
        totals = {name: totals[name] + runs[name].seconds for name in ENGINES}
    ratios = (f"{seconds / totals['shapesym']:9.1f}x{'':12}" for seconds in totals.values())
    print(f"{'total':26}{totals['shapesym'] * 1e3:7.0f}{''.join(ratios)}")


def cliffs(options, folder):
    """Inputs with many sizes of their own, and how many times as long the baseline takes."""
    models = {name: make() for name, make in workloads.CLIFFS.items()}
    if options.models:
        found = ((path.stem, loaded(path)) for path in options.models.glob("*.onnx"))
        name, largest = max(found, key=lambda pair: len(pair[1].graph.node))
        models[f"{name}, unnamed"] = workloads.without_labels(largest)
    for name, model in models.items():
        (path := folder / "cliff.onnx").write_bytes(model.SerializeToString())
        own = best(options.repeat, probes.annotate_with, None, path).seconds
        line = f"{name:36}{own:7.2f} s"
        if options.baseline:
            other = best(options.repeat, probes.annotate_with, options.baseline, path).seconds
            line += f"{other / own:7.1f}x"
        print(line, flush=True)


def loaded(path):
    return onnx.load(path, load_external_data=False)


def requirements(options, folder):
    """The peak of memory with 40,000 distinct requirements."""
    (path := folder / "many.onnx").write_bytes(workloads.requirements(40_000).SerializeToString())
    run = in_new_process(probes.annotate, "shapesym", path)
    print(f"{run.peak:.0f} MB, {run.seconds:.0f} s")


def scaling(options, folder):
    """What ten times the nodes cost."""
    for workload in workloads.WORKLOADS:
        # A shared machine's speed drifts, so short runs on both sides stand for the long one's.
        paths = [saved(folder, workload, nodes) for nodes in (10_000, 100_000)]
        order = [paths[0]] * 3 + [paths[1]] + [paths[0]] * 3
        runs = [best(options.repeat, probes.annotate, "shapesym", path) for path in order]
        large = runs.pop(3)
        small = probes.Run(*map(statistics.mean, zip(*runs, strict=True)))
        print(
            f"{workload:16}time {large.seconds / small.seconds:4.1f}x ({large.seconds:.1f} s), "
            f"added memory {large.megabytes / small.megabytes:4.1f}x, peak {large.peak:.0f} MB",
            flush=True,
        )


def weights(options, folder):
    """What 1 GB of external weights costs."""
    light, heavy = (
        best(options.repeat, probes.annotate_file, workloads.with_external_weights(folder, size))
        for size in (1 << 10, 1 << 30)
    )
    print(f"time {heavy[0] / light[0]:.2f}x, peak memory {heavy[1] / light[1]:.2f}x")


def memory(options, folder):
    """Peak memory after every 200 of 2,000 different models in one process."""
    peaks = in_new_process(probes.memory_over_models, 2_000, 10)
    print(" ".join(f"{peak:.0f}" for peak in peaks), "MB")


def imports(options, folder):
    """The time of `import shapesym` as a share of that of `import sympy`."""

    def seconds(module):
        code = (
            f"import time; t = time.process_time(); import {module}; print(time.process_time() - t)"
        )
        return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9))

    own = seconds("shapesym")
    print(f"{own / seconds('sympy'):.2f} ({own * 1e3:.0f} ms)")


PARTS = {
    "peers": peers,
    "cliffs": cliffs,
    "scaling": scaling,
    "requirements": requirements,
    "weights": weights,
    "memory": memory,
    "import": imports,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--models", type=Path, help="compare on these, not on made-up workloads")
    parser.add_argument("--baseline", type=Path, help="a checkout to compare the cliffs with")
    parser.add_argument("--repeat", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts or PARTS:
            print(f"\n{PARTS[part].__doc__}")
            PARTS[part](options, Path(folder))


if __name__ == "__main__":
    main()
