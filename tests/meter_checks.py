"""Checks a run of tests/gpu/busy_and_idle.py against what nvidia-smi read meanwhile."""
import csv
import json
from statistics import mean

import pytest

from tools import SECOND, run, stats
from traces import File

TURN, SETTLING = 2.5, 1
QUERIES = dict(util_pct="utilization.gpu", mem_util_pct="utilization.memory", sm_mhz="clocks.sm",
               mem_mhz="clocks.mem", power_w="power.draw.instant", max_mem_bytes="memory.used",
               max_celsius="temperature.gpu", throttled="clocks_event_reasons.sw_power_cap")


def log_of(folder):
    """`smi.csv` has the seconds since the first turn began, and then QUERIES."""
    with open(folder / "smi.csv") as file:
        return [dict(zip(["time", *QUERIES], map(json.loads, row))) for row in csv.reader(file)]


def settled(log, turns):
    return [row for row in log if row["time"] // TURN in turns and
            SETTLING < row["time"] % TURN < TURN - 0.05]


def check_one_reader(folder):
    spans = sorted((rows[0].time_ns, rows[-1].time_ns) for rank in (0, 1)
                   if (rows := File(folder / f"run/{rank}.h5").rows("readings")))
    assert len(spans) == 1 or spans[0][1] < spans[1][0]


def check_levels(folder):
    for name, turns, utilisation in (("idle", (0, 2), 0), ("busy", (1, 3), 100)):
        ours, = stats(folder / "run", "gpu_metrics_sum", "--range", name)
        theirs = settled(log_of(folder), turns)
        print(name, ours, {key: mean(row[key] for row in theirs) for key in QUERIES})
        assert ours["ranks"] == "0-1"
        assert ours["util_pct"] == pytest.approx(utilisation, abs=5)
        for key in ("util_pct", "mem_util_pct", "sm_mhz", "mem_mhz", "power_w"):
            assert ours[key] == pytest.approx(mean(row[key] for row in theirs), rel=0.05, abs=3)
        assert ours["max_mem_bytes"] / 2**20 == pytest.approx(
            max(row["max_mem_bytes"] for row in theirs), abs=2)
        assert ours["max_celsius"] == pytest.approx(
            max(row["max_celsius"] for row in theirs), abs=2)
        assert ours["energy_j"] * SECOND / ours["energy_ns"] == pytest.approx(
            mean(row["power_w"] for row in theirs), rel=0.1)
        assert ours["throttled_ns"] / ours["energy_ns"] == pytest.approx(
            mean(row["throttled"] for row in theirs), abs=0.2)


def check_idle_energy(folder):
    """Over the last three turns: one is idle, and the others have short gaps."""
    run("gtmerge", folder / "run", "-o", "job.h5")
    first = min(row.start_ns for row in File("job.h5").rows("ranges"))
    start = first + int((TURN - SETTLING) * SECOND)
    window = ("--from", f"{start}ns", "--to", f"{start + int(3 * TURN * SECOND)}ns")
    ours, = stats("job.h5", "gpu_metrics_sum", *window)
    log = log_of(folder)
    idle_s = TURN * (3 - 2 * mean(row["util_pct"] for row in settled(log, (1, 3))) / 100)
    idle_j = idle_s * mean(row["power_w"] for row in settled(log, [2]))
    all_j = 3 * TURN * mean(row["power_w"] for row in log if TURN < row["time"] < 4 * TURN)
    print(ours, idle_s, idle_j, all_j)
    assert ours["idle_ns"] == pytest.approx(idle_s * SECOND, rel=0.05)
    assert ours["energy_j"] == pytest.approx(all_j, rel=0.05)
    assert ours["idle_estimate_j"] == pytest.approx(idle_j, rel=0.1)
    assert 0.7 * idle_j < ours["idle_measured_j"] < ours["idle_estimate_j"]


def check(folder):
    check_one_reader(folder)
    check_levels(folder)
    check_idle_energy(folder)
