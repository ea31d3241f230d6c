"""Generated C, compiled and run, against evaluation and against the generated Python."""

import itertools
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings

import shapesym as ss
import shapesym.onnx
from shapesym import strategies
from shapesym.cli import main
from shapesym.dims.parsing import formula
from tests.codegen.test_shape_function import HOSTILE, POSITIONS
from tests.ops.test_floats import CHAINS, sized_by
from tests.support.python_oracle import BOX, SYMBOLS, value
from tests.support.runtime import parse

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs gcc and g++")

STRICT = "-Wall -Wextra -Werror -pedantic -Wshadow -Wconversion -Wundef -trigraphs".split()  # noqa: SIM905
C99 = ["gcc", "-std=c99", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
CPP = ["g++", "-x", "c++", "-std=c++11"]
DOCS = Path(__file__).parents[2] / "docs"
OK, BAD_INPUT, UNMET, OVERFLOW = range(4)
LEAST, MOST = -(2**63), 2**63 - 1

# Reads calls from the standard input, and prints a line for each, so one program serves a test.
DRIVER = r"""
static int64_t $next(void) { long long n = 0; return scanf("%lld", &n) == 1 ? n : 0; }
static $input $read(void) {
    static int64_t integers[4096]; static double floats[4096]; static $input items[4096];
    static size_t used;
    int64_t kind = $next(), length = $next(), i;
    size_t start = used % 2048;
    $input input;
    used = start + (size_t)length;
    memset(&input, 0, sizeof input);
    for (i = 0; i < length; i++) {
        if (kind == 2) items[start + (size_t)i] = $read();
        else if (kind != 4) integers[start + (size_t)i] = $next();
        else if (scanf("%lf", &floats[start + (size_t)i]) != 1) return input;
    }
    if (kind == 1) return $tensor(length, integers + start);
    if (kind == 2) return $list(length, items + start);
    if (kind == 3) return $with_data($read(), length, integers + start);
    return kind == 4 ? $with_floats($read(), length, floats + start) : input;
}
static void $call(void) {
    $input inputs[@INPUTS + 1];
    $result results[@RESULTS + 1];
    $error error;
    $status status;
    int i, axis;
    for (i = 0; i < @INPUTS; i++) inputs[i] = $read();
    status = $infer(inputs, results, &error);
    printf("%d %s", (int)status, status ? error.message : "");
    if (status != $infer(inputs, results, NULL)) printf(" differs without a message");
    for (i = 0; !status && i < @RESULTS; i++) {
        printf("%lld %lld", (long long)results[i].count, (long long)results[i].rank);
        for (axis = 0; axis < results[i].rank; axis++)
            printf(" %lld", (long long)results[i].dims[axis]);
        printf(";");
    }
    printf("\n");
}
"""


def run(folder, source, stdin="", compiler=C99):
    (folder / "main.c").write_text(f"#include <stdio.h>\n#include <string.h>\n{source}")
    subprocess.run([*compiler, *STRICT, "main.c", "-o", "main", "-lm"], cwd=folder, check=True)
    return subprocess.check_output([folder / "main"], input=stdin, encoding="utf-8")


def encoded(shape, data=None):
    if data is not None:
        kind = 4 if isinstance(data[0], float) else 3
        return [kind, len(data), *data, *encoded(shape)]
    if shape is None:
        return [0, 0]
    if isinstance(shape, int):
        return encoded((), [shape])
    if isinstance(shape, list):
        return [2, len(shape), *itertools.chain(*map(encoded, shape))]
    return [1, len(shape), *shape]


def decoded(line):
    status, _, rest = line.partition(" ")
    if int(status):
        return int(status), rest
    rows = [[None if int(n) == LEAST else int(n) for n in r.split()] for r in rest.split(";")[:-1]]
    return OK, [(count, None if rank is None else tuple(dims)) for count, rank, *dims in rows]


def call_all(folder, calls, compiler=C99):
    """Each call is a function, the shapes of its inputs and their data. A list is a list."""
    numbers = {function: n for n, function in enumerate(dict.fromkeys(c[0] for c in calls))}
    source = ""
    for function, n in numbers.items():
        (folder / f"f{n}.h").write_text(function.c_header(f"f{n}"), "ascii")
        source += f'#include "f{n}.h"\n' * 2 + DRIVER.replace("$", f"f{n}_").replace("@", f"F{n}_")
    table = ", ".join(f"f{n}_call" for n in numbers.values())
    source += f"int main(void) {{ void (*calls[])(void) = {{{table}}}; int n;"
    source += 'while (scanf("%d", &n) == 1) calls[n](); return 0; }'
    words = []
    for function, inputs, data in calls:
        words.append(numbers[function])
        for name in function._program.inputs:
            words += encoded(inputs.get(name), data.get(name))
    printed = run(folder, source, " ".join(map(str, words)), compiler)
    return [decoded(line) for line in printed.split("\n")[:-1]]


def agree(folder, calls, compiler=C99):
    """Check each call against the Python, and give the statuses."""
    found = call_all(folder, calls, compiler)
    for (function, inputs, data), (status, answer) in zip(calls, found, strict=True):
        try:
            expected = function(inputs, data)
        except ValueError as error:
            assert status == BAD_INPUT or (status, answer) == (UNMET, str(error))
            assert (status == UNMET) == (" is required" in str(error) or "assumed" in str(error))
        else:
            assert status == OK, answer
            assert answer == [(None, None) if s is None else (1, s) for s in expected.values()]
    return [status for status, _ in found]


def of_model(text, names=None, **options):
    model = parse(text) if isinstance(text, str) else text
    return shapesym.onnx.analyze(model, **options).shape_function(names)


def random_formulas(count):
    texts = {}

    @settings(max_examples=count, phases=[Phase.generate], database=None, derandomize=True)
    @given(strategies.dim_texts(symbols=SYMBOLS) | strategies.condition_texts(symbols=SYMBOLS))
    def collect(text):
        texts[formula(text)] = None

    collect()
    return list(texts)


def test_formulas_are_as_evaluated_or_overflow(tmp_path):
    # One function picks the formula by `k`, so what is not taken must neither fail nor overflow.
    formulas = random_formulas(300)
    picked = [ss.select(ss.eq("k", k), as_dim(item), 0) for k, item in enumerate(formulas)]
    function = ss.shape_function(picked)
    edges = [(2**31, 2**32, -(2**31)), (MOST, 1, -1), (3, MOST, LEAST), (2**62, 2, MOST)]
    points = BOX[::9] + [dict(zip(SYMBOLS, edge, strict=True)) for edge in edges]
    cases = list(itertools.product(range(len(formulas)), points))
    found = call_all(tmp_path, [(function, {**point, "k": k}, {}) for k, point in cases])
    for (k, point), (status, answer) in zip(cases, found, strict=True):
        expected = value(formulas[k], point)
        if status == OVERFLOW:
            assert point not in BOX
        elif expected is None:
            assert status == UNMET
        else:
            assert status == OK
            assert answer[k] == (1, (None if expected == LEAST else expected,))
    assert {status for status, _ in found} == {OK, UNMET, OVERFLOW}


def as_dim(item):
    return ss.select(item, 1, 0) if isinstance(item, ss.Condition) else item


def test_each_operation_overflows_just_when_its_result_does_not_fit(tmp_path):
    texts = ["t[0] + t[1]", "t[0] - t[1]", "t[0]*t[1]", "t[0] // t[1]", "t[0] % t[1]"]
    picked = [f"({text}) if k == {k} else 0" for k, text in enumerate(texts)]
    function = ss.shape_function(picked)
    sizes = (1, 2, 3, 2**31, 2**32, 3037000499, 3037000500, 2**62, MOST)
    edges = [0, LEAST, *sizes, *(-size for size in sizes)]
    cases = list(itertools.product(range(len(texts)), edges, edges))
    calls = [(function, {"k": k, "t[0]": a, "t[1]": b}, {}) for k, a, b in cases]
    for (k, *t), (status, answer) in zip(cases, call_all(tmp_path, calls), strict=True):
        if k >= 3 and t[1] == 0:
            assert status == UNMET
        elif LEAST <= (expected := eval(texts[k], {"t": t})) <= MOST:
            assert answer[k] == (1, (None if expected == LEAST else expected,))
        else:
            assert (status, answer) == (OVERFLOW, f"a number overflows 64 bits in result {k}")


BRANCHES = """(bool cached, float[n, 4] x, float[n, past] cache) => (y) {
    y = If (cached) <then_branch = a () => (z) { z = Concat <axis = 1> (cache, x) },
                     else_branch = b () => (w) { w = Identity (x) }> }"""
SQUEEZED = "(float[n, 4] x) => (y) { y = Squeeze (x) }"
DEFAULT = "(int64[2] s) => (y) <int64[2] s = {2, 3}> { y = ConstantOfShape (s) }"


def test_models_give_what_the_python_gives_in_cpp(tmp_path):
    positions = of_model(POSITIONS, ["y", "rows"], assume=["batch <= 8"])
    branches, squeezed, default = map(of_model, (BRANCHES, SQUEEZED, DEFAULT))
    solved = ss.shape_function({"y": ["a", "b"]}, {"x": ["2*a + 1", "a*b"]})
    shapes = [(2, 7), (9, 7), (2, 600), (2,), (2, -1), None]
    calls = [(positions, {"x": x, "table": (512,)}, {}) for x in shapes]
    for cache, data in itertools.product([(2, 5), (1, 0)], [{}, {"cached": [0]}, {"cached": [1]}]):
        calls.append((branches, {"cached": (), "x": (2, 4), "cache": cache}, data))
    calls += [(squeezed, {"x": (n, 4)}, {}) for n in (1, 2)]
    calls += [(default, {}, {}), (default, {"s": (2,)}, {})]
    calls += [(default, {"s": (2,)}, {"s": data}) for data in ([4, 5], [4, -5], [4], [4.0, 5.0])]
    calls += [(solved, {"x": x}, {}) for x in itertools.product(range(6), repeat=2)]
    assert set(agree(tmp_path, calls, CPP)) == {OK, BAD_INPUT, UNMET}


def test_floats_round_as_in_the_python(tmp_path):
    calls = []
    for steps, constant in CHAINS.values():
        function = of_model(sized_by(steps, f", float c = {{{constant}}}"))
        calls += [(function, {"x": (n,)}, {}) for n in (*range(200), 2**24 + 1, 2**40 + 1)]
    scaled = of_model(sized_by("g = Mul (f, scale)", inputs=", float[1] scale"))
    for scale in (None, [0.7], [1 / 49], [1e30], [1e300], [1e-300], [-1.5]):
        calls += [(scaled, {"x": (n,), "scale": (1,)}, {"scale": scale}) for n in (10, 49)]
    assert set(agree(tmp_path, calls)) == {OK, UNMET}


def test_lists_and_arrays(tmp_path):
    pair = ss.TensorList([ss.Tensor(["n", 2]), ss.Tensor(["m", "n"])])
    array = ss.RankedTensorArray(["?", "width"], size="count")
    function = ss.shape_function([pair, array, ss.Tensor(None)], {"pair": pair, "array": array})
    good = {"pair": [(3, 2), (4, 3)], "array": [(1, 5), (2, 5)]}
    changes = [{}, {"array": []}, {"pair": [(3, 2)]}, {"array": [(1, 5), (1, 6)]}, {"pair": (3,)}]
    changes += [{"array": [(1,)]}, {"array": [None]}]
    found = call_all(tmp_path, [(function, good | change, {}) for change in changes])
    assert found == [
        (OK, [(1, (3, 2)), (1, (4, 3)), (2, (None, 5)), (None, None)]),
        (OK, [(1, (3, 2)), (1, (4, 3)), (0, (None, None)), (None, None)]),
        (BAD_INPUT, "'pair' must have 2 items, not 1"),
        (BAD_INPUT, "'array' has tensors that differ on axis 1"),
        (BAD_INPUT, "'pair' must be a list, with its items"),
        (BAD_INPUT, "'array' must have rank 2, not 1"),
        (BAD_INPUT, "'array' has no tensor as item 0"),
    ]


def test_names_stay_text(tmp_path):
    names = [*HOSTILE, "int", "class", "unix", "NULL", "error", "??/", "*/ x /*", "%s%n", "$@\x01"]
    symbols = list(map(ss.symbol, names))
    statements = [ss.Statement(ss.le(symbol, 50), (symbol.name,)) for symbol in symbols]
    shapes = {symbol.name: [symbol] for symbol in symbols}
    function = ss.shape_function(shapes, shapes, require=statements)
    sizes = {name: (size,) for size, name in enumerate(names)}
    calls = [(function, sizes | {name: (51,)}, {}) for name in names]
    empty = ss.shape_function({})
    assert agree(tmp_path, [*calls, (function, sizes, {}), (empty, {}, {})], CPP)[-2:] == [OK, OK]


def test_the_command_names_a_header_after_its_file(tmp_path):
    model = str(DOCS / "examples" / "attention.onnxtxt")
    assert main(["codegen", model, "-o", str(tmp_path / "my-model.h")]) == 0
    arguments = ["--all", "--language", "c", "--prefix", "every", "-o", str(tmp_path / "b.inc")]
    assert main(["codegen", model, *arguments]) == 0
    source = """#include "my-model.h"
        #include "b.inc"
        int main(void) {
            static every_result all[EVERY_RESULTS];
            my_model_result few[MY_MODEL_RESULTS];
            my_model_error error;
            if (every_at(2, 3, 5, all, NULL) || !my_model_at(2, 20, 500, few, &error)) return 1;
            printf("%s %d\\n", every_result_name(EVERY_RESULT_visible),
                   (int)all[EVERY_RESULT_visible].dims[1]);
            return puts(error.message) < 0;
        }"""
    first, second = run(tmp_path, source, compiler=["gcc", "-O2"]).splitlines()
    assert first == "visible 8"
    assert second.endswith("is required by Gather embed_positions, but past = 500, seq = 20")
    assert main(["codegen", model, "--prefix", "p"]) == 2
    assert main(["codegen", model, "--language", "c", "--prefix", "a b"]) == 2


def test_the_example_of_the_docs(tmp_path):
    model = str(DOCS / "examples" / "attention.onnxtxt")
    assert main(["codegen", model, "--language", "c", "-o", str(tmp_path / "shapes.h")]) == 0
    example = (DOCS / "generated-code.md").read_text().split("```c\n")[1].split("```")[0]
    assert run(tmp_path, example) == "503\n"


def test_a_pickled_function_has_no_c():
    with pytest.raises(ss.InputError, match="only its Python source"):
        pickle.loads(pickle.dumps(ss.shape_function(["n"]))).c_header()
