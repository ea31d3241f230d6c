"""How many claims shapesym and z3 prove, and how fast, side by side.

    python -m tests.benchmarks.claims [FILE.jsonl] [--show]

Each line of a file is an object with `claim`, `assume` and `holds`. Without a file, the claims
come from templates. Both provers start from text, and meet each claim once.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

from shapesym.facts.claims import prove
from tests.support.claim_templates import make_claims
from tests.support.z3_oracle import z3_proves

PROVERS = {"shapesym": prove, "z3": z3_proves}


def measure(prover, cases):
    """Whether each claim was proved, and the processor time that it took."""
    verdicts, seconds = [], []
    for case in cases:
        start = time.process_time()
        verdicts.append(bool(prover(case["claim"], case["assume"])))
        seconds.append(time.process_time() - start)
    return verdicts, seconds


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
    print(f"{'':10}{'proved':>8}{'unsound':>9}{'median':>11}{'slowest':>11}")
    medians, unsound = {}, {}
    for name, prover in PROVERS.items():
        verdicts, seconds = measure(prover, cases)
        wrong = [c for c, proved in zip(cases, verdicts, strict=True) if proved != c["holds"]]
        unsound[name] = sum(not case["holds"] for case in wrong)
        medians[name] = statistics.median(seconds)
        print(
            f"{name:10}{(sum(verdicts) - unsound[name]) / max(true, 1):8.1%}{unsound[name]:9}"
            f"{medians[name] * 1e3:8.2f} ms{max(seconds) * 1e3:8.0f} ms"
        )
        for case in wrong if args.show else ():
            print(f"  {case['claim']}  given {case['assume']}")
    print(f"shapesym's median is {medians['shapesym'] / medians['z3']:.2f} of z3's")
    return int(unsound["shapesym"] > 0)


if __name__ == "__main__":
    sys.exit(main())
