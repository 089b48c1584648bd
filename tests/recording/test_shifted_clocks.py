"""Real ranks on simulated hosts, whose clocks are off by a known amount."""
import os
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import mpis
from recorded import timeline, unshare, without_stalls
from tools import MPIRUN, MS, PROGRAMS, SECOND, US, run, stats
from traces import File

HOUR = 3600 * SECOND
pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2,
                                reason="quick round trips need two cores")


@dataclass
class Host:
    """See tests/programs/false_clock.c. `ppm` changes by `change` at the turn."""
    offset: int
    ppm: int = 0
    change: int = 0
    step: int = 0

    def clock(self, epoch, turn):
        return lambda t: t + self.offset + (
            self.ppm * (t - epoch) + self.change * max(t - turn, 0)) / 10**6


def play(pattern, prefixes, flags=()):
    """Runs one rank behind each prefix, and checks what holds on any clocks."""
    command = []
    for prefix in prefixes:
        command += [":", "-n", 1, *prefix, "gtwrap", "-o", "run/%r", *flags,
                    PROGRAMS / "mpi_clocks", pattern]
    # Between user namespaces, one rank may not read another's memory.
    env = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_mpi_yield_when_idle": "0"}
    run(MPIRUN, "--bind-to", "none", *command[1:], env=env)
    job = timeline()
    matched = [message for message in job.rows("messages") if message.state == 0]
    assert flags or len(matched) == len(job.rows("messages"))
    # A message that arrived before it was sent would be shown as taking no time.
    assert min(message.duration_ns for message in matched) > 0
    rows = stats("job.h5", "clock_sync")
    print(*rows, sep="\n")
    return job, rows


def named(name, *flags):
    return [*unshare("--uts", *flags), "sh", "-c", 'hostname $0 && exec "$@"', name]


def uncounted():
    """Where the clock source is tsc, a clock's rate never changes against the cycle counter. The
    writer would round off such a turn between two of its readings, and the truth with it."""
    Path("source").write_text("hpet\n")
    cover = ["sh", "-c", 'mount --bind source $0 && exec "$@"',
             "/sys/devices/system/clocksource/clocksource0/current_clocksource"]
    return [*unshare("--mount", trying=(*cover, "true")), *cover]


def play_on(hosts, pattern, *flags):
    """Gives the report, how far each offset in it is from the truth, and the same for the calls."""
    shim = mpis.find("openmpi").build("false_clock.c", "-shared", "-fPIC", "-ldl",
                                      "-Wl,--as-needed")
    epoch = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    lead = time.time_ns() - epoch
    job, rows = play(pattern, [
        [*named(f"node{n}"), *(uncounted() if h.change else ()), "env", f"LD_PRELOAD={shim}",
         f"FALSE_CLOCK={epoch} {h.offset} {h.ppm} {h.ppm + h.change} {lead} {h.step}"]
        for n, h in enumerate(hosts)], flags)
    assert [row["host"] for row in rows] == [f"node{n}" for n in range(len(hosts))]
    clocks = [host.clock(epoch, int(os.readlink("turn"))) for host in hosts]

    def true_time(rank, local):
        guess = local
        for _ in range(5):
            guess -= clocks[rank](guess) - local
        return guess

    traces = [File(f"run/{rank}.h5") for rank in range(len(hosts))]
    start = min(true_time(rank, trace.attrs["start_ns"]) for rank, trace in enumerate(traces))
    moments = [true_time(rank, trace.attrs["capture_start_ns"]) if flags else start
               for rank, trace in enumerate(traces)]
    offsets_off = [abs(row["offset_ns"] - (clock(moment) - clocks[0](moment)))
                   for row, clock, moment in zip(rows, clocks, moments)]
    calls, shifts = job.rows("calls"), []
    for rank, (row, trace) in enumerate(zip(job.rows("ranks"), traces)):
        recorded = sorted(call.start_ns for call in trace.rows("mpi_calls"))
        merged = without_stalls(calls[row.calls_first:row.calls_first + row.calls_count])
        assert len(merged) == len(recorded)
        shifts.append([call.start_ns - clocks[0](true_time(rank, local))
                       for call, local in zip(merged, recorded)])
    calls_off = [round(max(abs(shift - shifts[0][0]) for shift in own)) for own in shifts]
    print("offsets off by", [round(off) for off in offsets_off], "calls off by", calls_off)
    return rows, offsets_off, calls_off


def check_errors(rows, offsets_off, calls_off, limit):
    assert [row["method"] for row in rows] == ["same_host"] + ["messages"] * (len(rows) - 1)
    for row, *off in list(zip(rows, offsets_off, calls_off))[1:]:
        assert max(off) <= row["error_ns"] < limit


def check_planted_wait():
    """Against the program's own readings of the true clock."""
    times = dict(line.split() for path in Path().glob("truth.*")
                 for line in path.read_text().splitlines())
    planted = int(times["sending"]) - int(times["waiting"])
    found, = (row["mpi_wait_ns"] for row in stats("job.h5", "mpi_wait_sum")
              if (row["call"], row["pattern"]) == ("MPI_Probe", "late_sender"))
    print(f"planted wait {planted}, found {found}")
    assert planted > 50 * MS and found == pytest.approx(planted, rel=0.05)


@pytest.mark.parametrize("shifts, hosts", [((0, 5), "aa"), ((7, 2, 3600), "abc")])
def test_time_namespaces(shifts, hosts):
    job, rows = play("star", [named(host, "--time", "--fork", "--monotonic", str(shift))
                              for shift, host in zip(shifts, hosts)])
    first, *others = (call for call in job.rows("calls") if call.name == "MPI_Allreduce")
    assert first.wait_ns == 0 and all(call.start_ns > first.start_ns + 99 * MS for call in others)
    assert [row["host"] for row in rows] == list(hosts)
    offsets_off = [abs(row["offset_ns"] - (shift - shifts[0]) * SECOND)
                   for row, shift in zip(rows, shifts)]
    check_errors(rows, offsets_off, offsets_off, 20 * US)


@pytest.mark.parametrize("pattern", ["star", "chain"])
def test_four_hosts_that_drift(pattern):
    hosts = [Host(2 * SECOND), Host(7 * SECOND, 100), Host(-3 * SECOND, -100), Host(SECOND, 100)]
    rows, *off = play_on(hosts, pattern)
    check_errors(rows, *off, 20 * US)
    assert [row["drift_ppm"] for row in rows] == pytest.approx([h.ppm for h in hosts], abs=10)
    check_planted_wait()


def test_capture_that_begins_late():
    hosts = [Host(0), Host(HOUR, 200), Host(4 * SECOND, -200)]
    check_errors(*play_on(hosts, "star", "--delay", "0.5"), 20 * US)


def test_drifts_change_and_ntp_steps():
    hosts = [Host(0, step=-HOUR), Host(5 * HOUR, 200, change=-400),
             Host(HOUR, -200, change=150, step=30 * SECOND)]
    # How tight the error is at the turn depends on how soon a game came after it.
    check_errors(*play_on(hosts, "star"), MS)
    check_planted_wait()


def test_one_way_traffic_leans_on_realtime_through_a_step():
    hosts = [Host(HOUR, -50, step=20 * SECOND), Host(0, 150), Host(3 * HOUR, -200, step=-HOUR)]
    rows, offsets_off, calls_off = play_on(hosts, "one-way")
    assert [(row["method"], row["error_ns"]) for row in rows[1:]] == [("realtime", None)] * 2
    # After the steps all agree on CLOCK_REALTIME, so only a step could put them this far off.
    assert max(offsets_off + calls_off) < MS
    assert [row["drift_ppm"] for row in rows] == pytest.approx([0, 200, -150], abs=20)
    check_planted_wait()
