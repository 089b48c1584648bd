"""rank_balance on planted traces."""
import random
from collections import Counter

import pytest

from planted import job, write
from tools import MS, US, prose, run, stats


def rows(*flags, report="rank_balance"):
    return [tuple(row.values()) for row in stats("run", report, *flags)]


def solving(*times):
    """Each rank runs one kernel for that many milliseconds."""
    ranks = job(len(times), 100 * MS)
    for rank, time in zip(ranks, times):
        rank.kernel(10 * MS, (10 + time) * MS, "solve")
    return ranks


@pytest.mark.parametrize("seed", range(3))
def test_equals_a_table_of_all_ranks(seed):
    chance, ranks, totals = random.Random(seed), job(7, MS), {}
    for rank in ranks:
        for step in range(chance.randrange(25)):
            kind, name = chance.choice(["kernel", "range", "mpi"]), f"name{chance.randrange(5)}"
            time = chance.randrange(4) * US
            getattr(rank, kind)(10 * step * US, 10 * step * US + time, name)
            totals.setdefault((kind, name), Counter())[rank.rank] += time
    expected = []
    for (kind, name), by_rank in totals.items():
        times = [by_rank[rank] for rank in range(7)]
        least, mean, most = min(times), round(sum(times) / 7), max(times)
        expected.append((kind, name, most - mean, least, mean, most, times.index(least),
                         times.index(most), 7, 0))
    write(ranks)
    found = rows()
    assert sorted(found) == sorted(expected)
    assert [row[2] for row in found] == sorted((row[2] for row in expected), reverse=True)


def test_finding_names_the_work_and_not_the_waiting():
    ranks = solving(10, 40, 10)
    for rank in ranks:
        rank.collective((50 if rank.rank == 1 else 20) * MS, 51 * MS, 0)
    ranks[0].wait(60 * MS, 99 * MS)
    text = prose("gtstats", write(ranks), "-r", "rank_balance")
    assert rows()[0][:2] == ("mpi", "MPI_Wait")
    assert text.startswith("The most uneven kernel is solve: rank 1 spent 40.0 ms in it, against a "
                           "mean of 20.0 ms over 3 ranks and 10.0 ms on rank 0.")


@pytest.mark.parametrize("attributes, holes, word", [
    (dict(requested="mpi", collectors="mpi"), [], "--trace"),
    (dict(cuda_note="no CUPTI"), [], "no CUPTI"),
    (dict(ended="signal 9"), [], "--to"),
    (dict(ended=None), [], "cut short"),
    (dict(gpu_complete=0), [], "CUPTI"),
    ({}, [(30 * MS, 40 * MS, 5)], "lost"),
    (dict(capture_end_ns=10**12 + 15 * MS), [], "capture")])
def test_an_incomplete_rank_is_not_the_fast_one(attributes, holes, word):
    ranks = solving(20, 1, 40)
    ranks[1].attributes.update(attributes)
    ranks[1].holes = holes
    if "requested" in attributes or "cuda_note" in attributes:
        ranks[1].work.clear()
    write(ranks)
    assert rows() == [("kernel", "solve", 10 * MS, 20 * MS, 30 * MS, 40 * MS, 0, 2, 2, 1)]
    assert word in run("gtstats", "run", "-r", "rank_balance").stderr


def test_a_window_cuts_events_and_may_end_before_a_loss():
    ranks = solving(20, 4, 40)
    ranks[1].holes = [(30 * MS, 40 * MS, 5)]
    write(ranks)
    assert rows("--from", "12ms", "--to", "20ms") == [
        ("kernel", "solve", 2 * MS, 2 * MS, 6 * MS, 8 * MS, 1, 0, 3, 0)]
    assert rows("--ranks", "2") == [("kernel", "solve", 0, 40 * MS, 40 * MS, 40 * MS, 2, 2, 1, 0)]


def test_a_killed_job_is_told_how_to_compare():
    ranks = solving(20, 40)
    for rank in ranks:
        rank.attributes.update(ended="signal 15", gpu_complete=0)
    done = run("gtstats", write(ranks), "-r", "rank_balance")
    assert "can be listed" in done.stdout and "add --to 30000us" in done.stderr
    assert [row[-2:] for row in rows("--to", "30000us")] == [(2, 0)]


def test_recursion_adds_no_time():
    ranks = job(2, MS)
    for depth in range(4):
        ranks[0].range(depth, 600 - depth, "descend")
    ranks[1].range(0, 500, "descend")
    write(ranks)
    assert [row[3:6] for row in rows("--range", ":descend")] == [(500, 550, 600)]


def test_a_rank_without_nvtx_is_not_in_a_range():
    ranks = solving(20, 30)
    ranks[0].range(5 * MS, 15 * MS, "step")
    ranks[1].attributes["requested"] = "cuda"
    write(ranks)
    assert rows("--range", "step")[1] == ("kernel", "solve", 0, 5 * MS, 5 * MS, 5 * MS, 0, 0, 1, 1)


def test_marks_copies_and_pauses_do_not_count():
    rank, = job(1, MS)
    rank.mark(5, "here")
    rank.copy(10, 20, "Host-to-Device", 8)
    rank.fold(100, 200, polls=5, pause=30)
    rank.range(300, 400, "step", domain="app")
    write([rank])
    assert [(row[1], row[5]) for row in rows()] == [("app:step", 100), ("MPI_Test", 70)]


def test_kernel_names():
    ranks = job(2, MS)
    ranks[0].kernel(0, 10, "void fill<int>(int*)", symbol="_Z4fillIiEvPT_")
    ranks[1].kernel(0, 30, "void fill<float>(float*)", symbol="_Z4fillIfEvPT_")
    write(ranks)
    assert [row[1:4] for row in rows(report="rank_balance:base")] == [("fill", 10, 10)]
    assert [row[1:4] for row in rows(report="rank_balance:mangled")] == [
        ("_Z4fillIfEvPT_", 15, 0), ("_Z4fillIiEvPT_", 5, 0)]
