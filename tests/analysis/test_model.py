"""Every figure of gtgaps, for random jobs, against the brute-force model."""
import random
from collections import Counter

import pytest

from model import Model, only_communicates, state
from planted import job as planted_job, merged, write
from random_job import random_job
from tools import gaps, seed_count

SEEDS = range(seed_count(40))


def close(rank, value):
    """The pauses of a fold are spread in whole nanoseconds; all else is exact."""
    return pytest.approx(value, abs=2 * sum(call.pause > 0 for call in rank.calls), rel=0)


def rows_of(rows, rank, gpu):
    return [row for row in rows if (row["rank"], row["gpu"]) == (rank.rank, gpu)]


def check_mpi(model, rank, row):
    mpi = model.mpi_time(rank)
    assert row["window_ns"] == len(model.windows[rank])
    assert row["mpi_ns"] == close(rank, sum(mpi.values()))
    assert row["mpi_unmatched_ns"] == close(rank, mpi["mpi_unmatched"])
    if model.has_recorded_partner(rank):
        assert (row["mpi_wait_ns"], row["wait_error_ns"]) == (close(rank, mpi["mpi_wait"]), 0)
    else:
        assert row["mpi_wait_ns"] is None


def check_gpu(model, rank, gpu, row):
    states = Counter(state(rank, gpu, time) for time in model.windows[rank])
    found = {name: row[f"gpu_{name}_ns"] for name in ("busy", "idle", "unknown")}
    assert found == {name: states[name] for name in found}
    assert sum(found.values()) == row["window_ns"]
    communication = sum(only_communicates(rank, gpu, time) for time in model.windows[rank])
    assert row["gpu_comm_ns"] == communication
    assert row["gpu_comm_wait_ns"] == (None if communication else 0)


def check_causes(model, rank, expected, row, rows):
    time, count = Counter(), Counter()
    for _, _, causes, _ in expected:
        time.update(causes)
        count.update(causes.keys())
    found = {(r["cause"], r["range"]): r for r in rows}
    assert len(found) == len(rows)
    assert sum(r["idle_ns"] for r in rows) == row["gpu_idle_ns"]
    for key in set(found) | set(time):
        cause = found.get(key, dict(idle_ns=0, gaps=0))
        assert cause["idle_ns"] == close(rank, time[key]), key
        assert cause["gaps"] == close(rank, count[key]), key
    waited = sum(r["idle_ns"] for r in rows if r["cause"] == "mpi_wait")
    assert row["idle_in_mpi_wait_ns"] == (waited if model.has_recorded_partner(rank) else None)


def check_gaps(rank, gpu, expected, rows):
    rows = sorted(rows, key=lambda row: row["start_ns"])
    assert [(row["start_ns"], row["idle_ns"]) for row in rows] == [gap[:2] for gap in expected]
    work = [w for w in rank.work if w.gpu == gpu]
    for row, (start, _, causes, late) in zip(rows, expected):
        assert causes[row["cause"], row["range"]] == close(rank, max(causes.values())), row
        if row["cause"] != "mpi_wait":
            assert row["late_rank"] is None
        elif sum(late.values()) == pytest.approx(
                sum(time for (cause, _), time in causes.items() if cause == "mpi_wait")):
            assert late[row["late_rank"]] == close(rank, max(late.values())), row
        else:
            assert row["late_rank"] in late  # two ranks arrived at the same instant
        before = max((w for w in work if w.end <= start), key=lambda w: w.end, default=None)
        after = min((w for w in work if w.start > start), key=lambda w: w.start, default=None)
        assert (row["before"], row["after"]) == (before and before.name, after and after.name)


def check_devices(model, chosen, rows):
    assert sorted(row["gpu_uuid"] for row in rows) == sorted(
        {uuid for rank in chosen for uuid in rank.uuids.values()})
    for row in rows:
        states = model.device_time(row["gpu_uuid"])
        assert row["window_ns"] == sum(states.values())
        for name in ("busy", "idle", "unknown"):
            assert row[f"gpu_{name}_ns"] == states[name], (name, row)


def check(model, chosen, *flags):
    by_rank, by_cause, by_device = (
        gaps("job.h5", "--by", by, *flags) for by in ("rank", "cause", "device"))
    by_gap = gaps("job.h5", "--by", "gap", "--min", "1ns", "--top", 10**6, *flags)
    assert [(row["rank"], row["gpu"]) for row in by_rank] == [
        (rank.rank, gpu) for rank in chosen for gpu in sorted(rank.uuids) or [None]]
    assert {row["rank"] for row in by_cause + by_gap} <= {rank.rank for rank in chosen}
    lengths = [row["idle_ns"] for row in by_gap]
    assert lengths == sorted(lengths, reverse=True)
    for rank in chosen:
        for gpu in rank.uuids or [None]:
            row, = rows_of(by_rank, rank, gpu)
            check_mpi(model, rank, row)
            if gpu is None:
                assert {row[name] for name in row if name.startswith(("gpu", "idle"))} == {None}
                assert row["note"]
                continue
            expected = list(model.gaps(rank, gpu))
            check_gpu(model, rank, gpu, row)
            check_causes(model, rank, expected, row, rows_of(by_cause, rank, gpu))
            check_gaps(rank, gpu, expected, rows_of(by_gap, rank, gpu))
    check_devices(model, chosen, by_device)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_job(seed):
    job, rng = random_job(seed), random.Random(seed)
    merged(job.ranks)
    whole = Model(job)
    check(whole, job.ranks)

    times = whole.windows[job.ranks[0]]
    start, end = sorted(rng.sample(times, 2))
    names = sorted({r.name for r in job.ranks[0].ranges})
    name = rng.choice(names) if names and seed % 2 else None
    chosen = [job.ranks[0]] + [rank for rank in job.ranks[1:] if rng.random() < 0.6]
    check(Model(job, start, end, name), chosen, "--from", f"{start}ns", "--to", f"{end}ns",
          "--ranks", ",".join(str(rank.rank) for rank in chosen),
          *(["--range", name] if name else []))


def test_device_is_unknown_once_a_trace_is_cut_short():
    """Random ranks end too close together to show this."""
    steady, cut = ranks = planted_job(2, 1000)
    cut.end, cut.attributes["ended"] = 300, None
    for rank, start in [(steady, 0), (cut, 100), (steady, 900)]:
        rank.uuids[0] = "GPU-shared"
        rank.kernel(start, start + 100)
    row, = gaps(write(ranks), "--by", "device")
    assert (row["gpu_busy_ns"], row["gpu_idle_ns"], row["gpu_unknown_ns"]) == (300, 100, 600)
