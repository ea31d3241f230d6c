"""How many claims shapesym and z3 prove, and how fast, side by side.

    python -m benchmarks.claims [FILE.jsonl] [--show]

Each line of a file is an object with `claim`, `assume` and `holds`. Without a file, the claims
come from templates. Both provers start from text and meet each claim once; the column `deciding`
leaves out the time that each takes to read the text.
"""

import argparse
import json
import operator
import statistics
import sys
import time
from pathlib import Path

from shapesym import prove
from shapesym.dims import condition
from tests.support.claim_templates import make_claims
from tests.support.z3_oracle import denial_from_text, is_unsatisfiable


def parse(claim, assume):
    return condition(claim), [condition(text) for text in assume]


# How each prover reads a claim, and how it decides what it has read.
PROVERS = {
    "shapesym": (parse, lambda parsed: prove(*parsed)),
    "z3": (denial_from_text, is_unsatisfiable),
}


def measure(read, decide, case):
    """Whether a claim is proved, the processor time in all, and that of deciding alone."""
    start = time.process_time()
    parsed = read(case["claim"], case["assume"])
    middle = time.process_time()
    proved = bool(decide(parsed))
    end = time.process_time()
    return proved, end - start, end - middle


def measure_all(cases, batch=50):
    """The provers take turns by batches, so that a change in the machine's load hits both."""
    results = {name: [] for name in PROVERS}
    for start in range(0, len(cases), batch):
        for name, steps in PROVERS.items():
            results[name] += [measure(*steps, case) for case in cases[start : start + batch]]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="for the claims made from templates")
    parser.add_argument("--show", action="store_true", help="list the wrong and missing answers")
    args = parser.parse_args()
    if args.file:
        cases = [json.loads(line) for line in args.file.read_text().splitlines()]
    else:
        cases = list(make_claims(args.seed))
    true = sum(case["holds"] for case in cases)
    print(f"{len(cases)} claims, {true} true")
    print(f"{'':10}{'proved':>8}{'unsound':>9}{'median':>11}{'deciding':>11}{'slowest':>11}")
    medians, unsound = {}, {}
    for name, results in measure_all(cases).items():
        verdicts, *seconds = zip(*results, strict=True)
        wrong = [c for c, proved in zip(cases, verdicts, strict=True) if proved != c["holds"]]
        unsound[name] = sum(not case["holds"] for case in wrong)
        medians[name] = whole, deciding = [statistics.median(column) for column in seconds]
        print(
            f"{name:10}{(sum(verdicts) - unsound[name]) / max(true, 1):8.1%}{unsound[name]:9}"
            f"{whole * 1e3:8.2f} ms{deciding * 1e3:8.2f} ms{max(seconds[0]) * 1e3:8.0f} ms"
        )
        for case in wrong if args.show else ():
            print(f"  {case['claim']}  given {case['assume']}")
    whole, deciding = map(operator.truediv, medians["shapesym"], medians["z3"])
    print(f"shapesym's median is {whole:.2f} of z3's, and {deciding:.2f} for deciding alone")
    return int(unsound["shapesym"] > 0)


if __name__ == "__main__":
    sys.exit(main())
