"""Saves Paddle programs, and records the shapes that Paddle's executor gives their values.

    python -m tests.support.paddle_runs FOLDER [NAME...]

writes `NAME.json` and `NAME.runs.json` for `paddle_cases` and `paddle_layers`. The tests run it as
a process of its own, since Paddle and PyTorch bring native libraries that clash.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle

from tests.support import paddle_cases, paddle_layers

SIZES = (0, 1, 2, 3, 4, 5, 6, 8, 9, 12, 17)


def specs(dims):
    """`x: n,3` is of float32, and `i: int64 n` names its dtype."""
    for name, text in dims.items():
        dtype, _, shape = text.rpartition(" ")
        sizes = [int(size) if size.isdigit() else size for size in shape.split(",") if size]
        yield name, dtype or "float32", sizes


def open_shape(sizes):
    return [size if isinstance(size, int) else -1 for size in sizes]


def save_expression(source, dims, path):
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        names = {n: paddle.static.data(n, open_shape(s), dtype) for n, dtype, s in specs(dims)}
        names |= {"paddle": paddle, "F": paddle.nn.functional, "V": paddle.vision.ops}
        names |= {"C": paddle._C_ops, "ones": lambda *shape: paddle.ones(shape)}
        eval(source, names)
    paddle.base.core.serialize_pir_program(program, str(path))
    return program


def save_layer(make, dims, path):
    paddle.disable_static()
    layer = make()
    layer.eval()
    inputs = [paddle.static.InputSpec(open_shape(s), dtype, n) for n, dtype, s in specs(dims)]
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(layer, f"{folder}/model", inputs)
        path.write_bytes(Path(folder, "model.json").read_bytes())
        paddle.enable_static()
        program, *_ = paddle.static.load_inference_model(
            f"{folder}/model", paddle.static.Executor()
        )
    for op in program.global_block().ops:
        if op.name() == "pd_op.fetch":  # the executor adds its own
            program.global_block().remove_op(op)
    return program


def tensors_of(program, path):
    """The top-level tensors by their names in the file."""
    written = json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
    written = [entry for entry in written if entry["#"] != "1.fetch"]
    found = {}
    for op, entry in zip(program.global_block().ops, written, strict=True):
        if entry["#"] not in ("p", "1.data"):
            for value, result in zip(op.results(), entry["O"], strict=True):
                if result["TT"]["#"] == "0.t_dtensor":
                    found[f"%{result['%']}"] = value
    return found


def feed(dims, sizes, generator):
    """Floats around 0, and integers that are all 0, which is an index into any axis."""
    arrays = {}
    for name, dtype, shape in specs(dims):
        shape = [sizes.get(size, size) for size in shape]
        content = generator.normal(size=shape) if "float" in dtype else np.zeros(shape)
        arrays[name] = content.astype(dtype)
    return arrays


def record(program, path, dims, trials):
    print("recording", path.name, file=sys.stderr, flush=True)  # to show which one crashes
    tensors, executor = tensors_of(program, path), paddle.static.Executor()
    generator, runs, rejected = np.random.default_rng(0), [], []
    for sizes in trials:
        arrays = feed(dims, sizes, generator)
        inputs = {name: array.shape for name, array in arrays.items()}
        try:
            found = executor.run(program, arrays, list(tensors.values()), return_numpy=False)
            if any(size < 0 for x in found for size in x.shape()):
                raise ValueError("a size is negative")
        except Exception as error:
            print("refused", inputs, str(error)[-300:], file=sys.stderr)
            rejected.append(inputs)
            executor = paddle.static.Executor()
            continue
        shapes, dtypes = {}, {}
        for name, x in zip(tensors, found, strict=True):
            if x._is_initialized():
                shapes[name], dtypes[name] = x.shape(), np.array(x).dtype.name
            elif x.shape() != [0] and 0 in x.shape():  # [0] is also a result that was not written
                shapes[name] = x.shape()
        runs.append({"inputs": inputs, "shapes": shapes, "dtypes": dtypes})
    dims = {name: text.rpartition(" ")[2] for name, text in dims.items()}
    path.with_suffix(".runs.json").write_text(
        json.dumps({"dims": dims, "runs": runs, "rejected": rejected})
    )


def trials(dims, choices=SIZES, count=12):
    names = sorted({size for *_, shape in specs(dims) for size in shape if isinstance(size, str)})
    generator = random.Random(0)
    same = [dict.fromkeys(names, size) for size in (choices[1], choices[-1], choices[-2])]
    return same + [{name: generator.choice(choices) for name in names} for _ in range(count - 3)]


def main(folder, *names):
    paddle.enable_static()
    for name, case in paddle_cases.expressions().items():
        if not names or name in names:
            path, sizes = Path(folder, f"{name}.json"), SIZES[case.least_size :]
            program = save_expression(case.source, case.dims, path)
            with paddle.static.scope_guard(paddle.static.Scope()):
                record(program, path, case.dims, trials(case.dims, sizes))
    for name, (make, dims, sizes) in paddle_layers.LAYERS.items():
        if not names or name in names:
            path = Path(folder, f"{name}.json")
            with paddle.static.scope_guard(paddle.static.Scope()):  # or old results are reused
                record(save_layer(make, dims, path), path, dims, trials(dims, sizes))


if __name__ == "__main__":
    main(*sys.argv[1:])
