"""Holding the analysis of an exported program against real runs of it."""

import io
import logging
from contextlib import suppress

import torch

import shapesym as ss
import shapesym.torch

# Otherwise pytest gives this logger a handler, and PyTorch then records a stack for every guard.
logging.getLogger("torch.__trace").propagate = True


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def tensors(shapes, sizes):
    """Random inputs for shapes such as `batch,3`, or `int64:batch,3`."""
    generator = torch.Generator().manual_seed(sum(sizes.values()))
    made = []
    for text in shapes:
        dtype, _, dims = text.rpartition(":")
        shape = [ss.substitute(ss.dim(size), sizes) for size in dims.split(",") if size]
        made.append(
            (torch.randn(shape, generator=generator) * 2).to(getattr(torch, dtype or "float"))
        )
    return [x if x.is_floating_point() or x.dtype == torch.bool else x.abs() % 4 for x in made]


def export(function, shapes, sizes):
    """A program in which each dim that is not a number is dynamic, and the names of its dims."""
    dims = [text.rpartition(":")[2] for text in shapes]
    dynamic = tuple(
        {i: torch.export.Dim.AUTO for i, size in enumerate(text.split(",")) if size[:1].isalpha()}
        for text in dims
    )
    inputs = tuple(tensors(shapes, sizes))
    program = torch.export.export(Function(function), inputs, dynamic_shapes=(dynamic,))
    return program, dict(zip(program.graph_signature.user_inputs, dims, strict=True))


def reloaded(program):
    torch.export.save(program, saved := io.BytesIO())
    return torch.export.load(io.BytesIO(saved.getvalue()))


class _Recorder(torch.fx.Interpreter):
    """Hands each node's result to `check` as soon as it is there."""

    def __init__(self, module, check, prefix=""):
        super().__init__(module)
        self.check, self.prefix = check, prefix

    def get_attr(self, target, args, kwargs):
        module = super().get_attr(target, args, kwargs)
        if target.startswith("submod"):
            return _Recorder(module, self.check, f"{self.prefix}{target}.").run
        return module

    def run_node(self, node):
        result = super().run_node(node)
        if node.op == "call_function" or (node.op == "placeholder" and not self.prefix):
            self.check(self.prefix + node.name, result)
        return result


def _pairs(value, real):
    """Each thing that a value says, with what is really there."""
    if isinstance(value, ss.TensorList):
        yield len(value.items), len(real)
        for item, own in zip(value.items, real, strict=False):
            yield from _pairs(item, own)
    elif isinstance(value, ss.RankedTensorArray):
        yield value.size, len(real)
        for own in real:
            pairs = _pairs(ss.Tensor(value.shape_hint, value.dtype), own)
            yield from (pair for pair in pairs if pair[0] is not ss.UNKNOWN)
    elif isinstance(value, ss.Tensor) and real is None:
        yield value.optional or (value.shape is None and ss.UNKNOWN), True
    elif isinstance(value, ss.Tensor):
        if not isinstance(real, torch.Tensor):
            widest = {float: torch.float64, complex: torch.complex128}.get(type(real))
            real = torch.tensor(real, dtype=widest)
        yield value.dtype or ss.UNKNOWN, str(real.dtype).removeprefix("torch.")
        yield ss.UNKNOWN if value.shape is None else len(value.shape), real.dim()
        yield from zip(value.shape or (), real.shape, strict=False)
        if value.data and not real.is_floating_point() and real.layout is torch.strided:
            pairs = zip(value.data, real.flatten().tolist(), strict=False)
            yield from (pair for pair in pairs if pair[0] is not ss.UNKNOWN)
    else:
        yield (None if isinstance(value, ss.Null) else value), real


class Judge:
    """Collects what an analysis has `wrong` of one run, and the values that it leaves `open`."""

    def __init__(self, analysis, sizes):
        self.analysis, self.sizes, self.known = analysis, sizes, dict(sizes)
        self.wrong, self.open = [], set()

    def value(self, name, real):
        value, known = self.analysis[name], self.known
        for claim, truth in _pairs(value, real):
            if isinstance(claim, (ss.Expr, ss.Condition)):
                if isinstance(claim, ss.Symbol):
                    known.setdefault(claim.name, truth)
                if any(symbol.name not in self.sizes for symbol in claim.symbols) and (
                    claim in (getattr(value, "shape", None) or ())
                ):
                    self.open.add(name)
                if any(symbol.name not in known for symbol in claim.symbols):
                    continue
                try:
                    claim = ss.evaluate(claim, known)
                except ArithmeticError:
                    claim = "undefined"
            if claim is ss.UNKNOWN:
                self.open.add(name)
            elif claim != truth:
                self.wrong.append(f"{name} is {value}, but {claim} is {truth} at {self.sizes}")

    def broken(self, statements):
        """The first of some requirements or assumptions that does not hold, if any."""
        for statement in statements:
            if all(symbol.name in self.known for symbol in statement.condition.symbols):
                with suppress(ArithmeticError):
                    if ss.evaluate(statement.condition, self.known):
                        continue
                return statement
        return None

    def finish(self):
        if statement := self.broken(self.analysis.requirements):
            self.wrong.append(f"{statement} fails in a valid run at {self.sizes}")


def compare(program, analysis, inputs, sizes):
    """Run a program, and assert that nothing is wrong. Returns the nodes that are not resolved."""
    judge, stored = Judge(analysis, sizes), []
    assert not judge.broken(analysis.assumptions), analysis.assumptions
    if isinstance(program, torch.export.ExportedProgram):
        tensors = {**program.state_dict, **program.constants}
        stored = [
            tensors[s.target].clone() for s in program.graph_signature.input_specs if s.target
        ]
        program = program.graph_module
    with torch.no_grad():
        _Recorder(program, judge.value).run(*stored, *inputs, enable_io_processing=False)
    judge.finish()
    assert not judge.wrong, "\n".join(judge.wrong)
    return judge.open


def check(function, shapes, all_sizes, decompose=(False, True)):
    """Compare at each of some sizes, of which the first are the example. Returns as `compare`."""
    program, names = export(function, shapes, all_sizes[0])
    unresolved = set()
    for decomposed in decompose:
        own = program.run_decompositions() if decomposed else program
        analysis = shapesym.torch.analyze(own, inputs=names, strict=True)
        assert not analysis.result.warnings, analysis.result.warnings
        for sizes in all_sizes:
            unresolved |= compare(own, analysis, tensors(shapes, sizes), sizes)
    return unresolved


def at(names, *rows):
    """Sizes by name, one mapping for each row."""
    return [dict(zip(names, row, strict=True)) for row in rows]
