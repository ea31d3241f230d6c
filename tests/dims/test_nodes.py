import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

from shapesym import symbol
from shapesym.dims.nodes import Max


def test_a_formula_that_nothing_holds_is_freed_and_can_be_built_again():
    n, m = symbol("n"), symbol("m")
    before = len(Max._table)
    gone = weakref.ref(Max(m, n, 123_457))
    assert gone() is None
    assert len(Max._table) <= before
    assert Max(m, n, 123_457) is Max(m, n, 123_457)


def test_threads_that_build_and_drop_the_same_formulas_agree_on_them():
    n = symbol("n")

    def build(_):
        for bound in range(2_000):
            Max(n, bound % 3 + 5)  # dropped at once, while another thread may be entering it
        return [Max(n, bound) for bound in range(5, 500)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(build, range(8))
    finally:
        sys.setswitchinterval(interval)
    assert all(built == first for built in others)


def test_python_exits_while_a_daemon_thread_is_removing_a_formula():
    program = """
import threading
from shapesym.dims import dim, nodes
class Last:
    def __del__(self, build=nodes.Max, n=dim("n")):
        build(n, 8)
kept, last = nodes.Max(dim("n"), 7), Last()
holder = threading.Thread(target=nodes._Entry.lock.acquire, daemon=True)
holder.start()
holder.join()
print("done")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"done", b"")


def test_a_formula_is_built_again_before_its_dead_entry_is_removed():
    n, rebuilt = symbol("n"), []
    first = Max(n, 654_321)
    # Callbacks run newest first, so this one comes before the table's.
    watcher = weakref.ref(first, lambda _: rebuilt.append(Max(n, 654_321)))
    del first
    assert watcher() is None
    assert rebuilt == [Max(n, 654_321)]
