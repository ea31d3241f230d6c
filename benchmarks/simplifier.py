"""How often `simplify` reaches a known short form: `python -m benchmarks.simplifier [FILE]`.

A file has lines like those of tests/support/short_forms.txt. Times are CPU times.
"""

import sys
from statistics import median
from time import process_time

import shapesym as ss
from tests.support.short_forms import SIGNED, length, read_cases


def main(paths):
    cases = list(read_cases(*paths))
    seconds, short, grown = [], 0, 0
    for case in cases:
        start = process_time()
        result = str(ss.simplify(case.formula, case.assume, signed=SIGNED))
        seconds.append(process_time() - start)
        grown += length(result) > length(case.formula)
        if length(result) <= length(case.short):
            short += 1
        else:
            print(f"{case.formula}  gave  {result}  and not  {case.short}")
    print(f"{short} of {len(cases)} as short as the known form; {grown} longer than the input")
    print(f"median {median(seconds) * 1e3:.1f} ms, slowest {max(seconds) * 1e3:.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1:])
