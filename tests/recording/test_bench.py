"""scripts/bench must count all processes, and be able to say no."""
import sys

import pytest

from tools import BUILD, MPIRUN, ROOT, run

sys.path.append(str(ROOT / "scripts/lib"))

from bench.figure import Figure  # noqa: E402
from bench.sheet import Sheet  # noqa: E402

# Each of the two holds 60 MB and uses 0.2 s. The child outlives its parent.
TWO_PROCESSES = """
import os, time
is_child = os.fork() == 0
held = b"x" * 60_000_000
while time.process_time() < 0.2:
    pass
time.sleep(0.8 if is_child else 0.6)
"""


def python(*words, **options):
    """In a process of its own, because the harness reaps every child."""
    return run("env", f"PYTHONPATH={ROOT / 'scripts/lib'}", f"GT_BUILD={BUILD}",
               f"GT_MPIRUN={MPIRUN}", "GT_NSYS=/no/nsys", sys.executable, "-B", *words, **options)


# The ranks that bound a median with 95% confidence, from the table of the sign test.
@pytest.mark.parametrize("count, low, high", [(1, 1, 1), (8, 1, 8), (9, 2, 8), (15, 4, 12),
                                              (20, 6, 15)])
def test_spread(count, low, high):
    assert Figure(range(count, 0, -1)).spread == (low, high)


def test_verdicts(capsys):
    sheet = Sheet()
    sheet.judge("a", Figure([1, 2, 3]), "x", at_most=5, binding=True)
    sheet.judge("b", Figure([1, 2, 6]), "x", at_least=5)
    assert not sheet.faults
    sheet.judge("c", 6, "x", at_most=5, binding=True)
    assert sheet.faults
    assert [line.split(": ")[1] for line in capsys.readouterr().out.splitlines()] == [
        "holds", "MISSED, within the spread", "MISSED"]


def test_usage_is_of_all_processes():
    cpu_seconds, total_mb, largest_mb = map(float, python("-c", f"""
import sys
from bench.usage import run
print(*run(sys.executable, "-c", {TWO_PROCESSES!r}, memory=True)[1:4])""").stdout.split())
    assert cpu_seconds >= 0.39
    assert 120 <= total_mb < 180
    assert 60 <= largest_mb < 120


def test_a_part_says_what_it_skips():
    if not (BUILD / "tests/bench/nvtx_loop").exists():
        pytest.skip("the build found no NVTX headers")
    output = python("-m", "bench", "nvtx", "--scale", "0.001", "--rounds", "2").stdout
    assert "added, gtwrap, 1,000 in a row" in output
    assert "nvtx: against nsys: skipped, nsys is not on PATH" in output


def test_missing_events_are_a_failure():
    run(MPIRUN, "-n", "1", "gtwrap", "-o", "out/%r", BUILD / "tests/bench/mpi_loop", "100")
    check = "from bench.tracers import check_trace; check_trace('out', {})"
    python("-c", check.format(330))
    assert "there should be 400" in python("-c", check.format(400), status=1).stderr
