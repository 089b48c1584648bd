"""What the writer takes from a rank on its core is the profiler's time, and nothing else is."""
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from recorded import Job, process, until
from tools import PROGRAMS, SECOND, raw_now
from traces import File

CPUS = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(not Path("/proc/self/schedstat").exists(),
                                reason="this kernel keeps no schedstat")


def cpu_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def sleeps(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("voluntary"))


def record(writer_cpu, rest_seconds=0):
    with Job("taskset", "-c", CPUS[0], "gtwrap", "-o", "run/0", PROGRAMS / "shared_core") as job:
        rank = job.reached("ready")
        writer = rank.writer()
        os.sched_setaffinity(rank.program, [CPUS[0]])
        os.sched_setaffinity(writer, [writer_cpu])
        before_ns = cpu_ns(writer)
        os.kill(rank.program, signal.SIGUSR1)
        job.reached("done")
        seen = SimpleNamespace(writer_ns=cpu_ns(writer) - before_ns)
        until(lambda: process(rank.program).state == "S", "the program to sleep")
        began_ns, slept = raw_now(), sleeps(writer)
        time.sleep(rest_seconds)
        seen.wakings, seen.rest = sleeps(writer) - slept, (began_ns, raw_now())
        os.kill(rank.program, signal.SIGUSR1)
        lines = job.finish().stdout.splitlines()
    seen.work = (int(lines[0]), int(lines[1]))
    seen.absences = [tuple(map(int, line.split())) for line in lines[2:]]
    seen.stalls = [(row.start_ns, row.start_ns + row.duration_ns)
                   for row in File("run/0.h5").rows("stalls")
                   if row.name == "the writer had the core"]
    return seen


def within(span, spans):
    return [(start, end) for start, end in spans if start < span[1] and end > span[0]]


def test_writer_on_the_same_core():
    seen = record(CPUS[0], rest_seconds=1)
    stalls = within(seen.work, seen.stalls)
    for start, end in stalls:
        assert any(left <= start and end <= right for left, right in seen.absences)
    # All that the writer ran meanwhile it took from the program, but a break hides some of it.
    assert sum(end - start for start, end in stalls) > seen.writer_ns / 10
    assert not within(seen.rest, seen.stalls)
    assert seen.wakings < 15 + 20 * (seen.rest[1] - seen.rest[0]) / SECOND


@pytest.mark.skipif(len(CPUS) < 2, reason="there is only one core")
def test_writer_on_another_core():
    seen = record(CPUS[1])
    assert seen.writer_ns > 0 and not within(seen.work, seen.stalls)
