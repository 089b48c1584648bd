"""gtgaps --by blame, on planted jobs whose answer is arithmetic."""
from collections import Counter

import pytest

from planted import Kind, Op, Thread, job, merged, op, write
from random_job import random_job
from simulated import Simulation, random_program
from tools import MS, US, gaps, prose, seed_count

SEEDS = range(seed_count(12))


def blame(ranks, columns="rank late_rank root_rank range", *flags, time="mpi_wait_ns"):
    """Milliseconds by those columns, without what rounds to none."""
    found = Counter()
    for row in gaps(write(ranks), "--by", "blame", *flags):
        found[tuple(row[name] for name in columns.split())] += row[time] / MS
    return {key: round(total, 1) for key, total in found.items() if round(total, 1)}


def chain(transfer):
    run = Simulation(4)
    for _ in range(3):
        run.kernel("solve", [MS] * 4)
        run.synchronise()
        run.work("read", [10 * MS, 0, 0, 0])
        for rank in range(3):
            run.message(rank, rank + 1, transfer)
    run.kernel("solve", [MS] * 4)
    return run.finish()


@pytest.mark.parametrize("transfer", [0, 1000])
def test_blame_passes_along_a_chain(transfer):
    assert blame(chain(transfer)) == {(rank, rank - 1, 0, "read"): 30 for rank in (1, 2, 3)}
    assert {(row["late_rank"], row["root_rank"], row["root_range"])
            for row in gaps("run", "--by", "gap", "--ranks", 3, "--min", "5ms")} == {(2, 0, "read")}
    assert "waiting goes back to rank 0, which was in host code in range 'read'" in prose(
        "gtgaps", "run")


def test_the_late_ranks_own_work_and_waiting_share_the_blame():
    run = Simulation(3)
    run.work("read", [30 * MS, 0, 0])
    run.message(0, 1, 100)
    run.work("pack", [0, 10 * MS, 0])
    run.message(1, 2, 100)
    assert blame(run.finish(), "root_rank range", "--ranks", 2) == {(0, "read"): 30,
                                                                    (1, "pack"): 10}


def test_waiting_that_both_did_is_no_excess():
    run = Simulation(3)
    run.work("read", [30 * MS, 0, 0])
    run.message(0, 1, 100)
    run.message(0, 2, 100)
    run.work("pack", [0, 10 * MS, 0])
    run.message(1, 2, 100)
    assert blame(run.finish(), "late_rank root_rank range", "--ranks", 2) == {
        (0, 0, "read"): 30, (1, 1, "pack"): 10}


def test_a_wait_is_split_in_proportion_to_the_excess():
    run = Simulation(2)
    run.work("a", [0, 30 * MS])
    run.work("b", [5 * MS, 15 * MS])
    run.work("c", [20 * MS, 0])
    run.collective(MS)
    assert blame(run.finish(), "range") == {("a",): 15, ("b",): 5}


@pytest.mark.parametrize("meet, expected", [
    (lambda run: run.collective(US), {("b",): 10}),
    (lambda run: run.message(0, 1, 100), {("a",): 7.5, ("b",): 2.5})], ids=["collective", "none"])
def test_only_what_came_after_the_last_meeting_counts(meet, expected):
    """Both come to the first at once, so a message there makes nobody wait."""
    run = Simulation(2)
    run.work("a", [0, 30 * MS])
    run.work("c", [30 * MS, 0])
    meet(run)
    run.work("b", [0, 10 * MS])
    run.collective(MS)
    assert blame(run.finish(), "range") == expected


def test_a_rank_is_not_taken_for_the_communicator_of_its_number():
    """Rank 3 meets ranks 0 and 1, and still knows that it met rank 2 in the collective."""
    run = Simulation(4)
    for rank in run.ranks:
        rank.comms[1] = (1, list(run.everyone))  # as in a real trace
    run.work("a", [0, 0, 30 * MS, 0])
    run.work("c", [30 * MS, 30 * MS, 0, 30 * MS])
    run.collective(US)
    run.work("b", [MS, 2 * MS, 12 * MS, 0])
    for sender in range(3):
        run.message(sender, 3, 100)
    assert blame(run.finish(), "range", "--ranks", 3) == {("b",): 12}


def test_a_wait_that_outlasts_a_meeting_of_all_is_judged_by_what_came_before_it():
    """Rank 0's second thread waits from the start, while the main threads meet."""
    ranks = job(2, 50 * MS)
    ranks[0].threads = {1: Thread()}
    ranks[0].mpi(0, 41 * MS, "MPI_Recv", Kind.WAIT, op(Op.RECV, 1), thread=1)
    ranks[1].range(0, 30 * MS, "a")
    for rank in ranks:
        rank.collective(30 * MS, 30 * MS + US, 0)
    ranks[1].range(30 * MS + US, 40 * MS, "b")
    ranks[1].send(40 * MS, 41 * MS, 0)
    assert blame(ranks, "range") == {("a",): 30, ("b",): 10}


def test_a_meeting_with_others_does_not_count():
    run = Simulation(3)
    for rank in run.ranks[1:]:
        rank.comms.append((0xb0b, [1, 2]))
    run.work("read", [0, 0, 20 * MS])
    run.collective(US, members=[1, 2], comm=2)
    run.work("pack", [0, 5 * MS, 0])
    run.message(1, 0, 100)
    assert blame(run.finish(), "root_rank range", "--ranks", 0) == {(2, "read"): 20, (1, "pack"): 5}


def test_a_synchronisation_is_blamed_with_its_kernels():
    run = Simulation(2)
    run.kernel("same", [5 * MS] * 2)
    run.kernel("longer", [MS, 9 * MS])
    run.synchronise()
    run.collective(MS)
    run.kernel("last", [MS] * 2)
    assert blame(run.finish(), "state detail") == {("cuda_sync", "longer"): 8}


def test_a_spinning_nccl_kernel_is_traced_to_the_straggler():
    run = Simulation(3)
    for _ in range(2):
        run.kernel("forward", [2 * MS, 2 * MS, 6 * MS])
        run.synchronise()
        run.work("load", [0, 10 * MS, 0])
        run.all_reduce_on_gpu(MS)
        run.synchronise()
    assert blame(run.finish(), "rank root_rank range state", time="gpu_idle_ns") == {
        (0, 1, "load", "host"): 20, (2, 1, "load", "host"): 12}
    assert [row["gpu_comm_wait_ns"] for row in gaps("run")] == [20 * MS, 0, 12 * MS]


def test_blame_passes_from_mpi_through_nccl():
    run = Simulation(3)
    run.kernel("forward", [MS, 21 * MS, MS])
    run.all_reduce_on_gpu(US)
    before = run.now[2]
    run.synchronise()
    run.ranks[2].cuda_calls.pop()
    run.now[2] = before
    run.message(0, 2, 100)
    run.kernel("last", [MS] * 3)
    found = blame(run.finish(), "late_rank root_rank state detail", "--ranks", 2)
    assert found[0, 1, "gpu_busy", "forward"] == 20


def test_the_thread_that_sends_is_the_one_compared():
    early, late = ranks = job(2, 11 * MS)
    late.threads = {1: Thread()}
    late.range(0, 11 * MS, "unrelated")
    late.mpi(0, US, "MPI_Comm_rank")
    late.range(0, 10 * MS, "pack", thread=1)
    late.send(10 * MS, 10 * MS + US, 0).thread = 1
    early.recv(0, 10 * MS + US, 1)
    assert blame(ranks, "range") == {("pack",): 10}


def test_polls_wait_like_a_call():
    early, late = ranks = job(2, 12 * MS)
    late.range(0, 10 * MS, "pack")
    late.send(10 * MS, 10 * MS + US, 0)
    request = early.irecv(0, US, 1)
    early.fold(US, 4 * MS, 4000)
    early.fold(4 * MS, 9 * MS, 4000, pause=MS)
    early.wait(11 * MS, 11 * MS + US, request, name="MPI_Test", polled_since=US)
    assert blame(ranks, "range") == {("pack",): 8}


def test_what_the_late_rank_did_unrecorded_is_unexplained():
    early, late = ranks = job(2, 11 * MS)
    late.holes.append((0, 6 * MS, 9))
    late.range(6 * MS, 10 * MS, "pack")
    late.send(10 * MS, 10 * MS + US, 0)
    early.recv(0, 10 * MS + US, 1)
    assert blame(ranks, "range state") == {("pack", "host"): 4, (None, "unexplained"): 6}


def test_the_waiting_rank_may_have_done_the_same_unrecorded():
    early, late = ranks = job(2, 17 * MS)
    early.holes.append((0, 6 * MS, 9))
    late.range(0, 6 * MS, "solve")
    late.range(6 * MS, 16 * MS, "pack")
    late.send(16 * MS, 16 * MS + US, 0)
    early.recv(6 * MS, 16 * MS + US, 1)
    assert blame(ranks, "range state") == {("pack", "host"): 4, (None, "unexplained"): 6}


def test_too_many_roots_are_scattered_but_add_up():
    size = 45
    run = Simulation(size)
    for rank in range(size - 1):
        run.work("sweep", [MS * (r == rank) for r in range(size)])
        run.message(rank, rank + 1, 0)
    found = blame(run.finish(), "root_rank state", "--ranks", size - 1)
    assert found[None, "scattered"] > 0 and sum(found.values()) == size - 1
    assert {ms for (root, _), ms in found.items() if root is not None} == {1}


@pytest.mark.parametrize("seed", SEEDS)
def test_blame_adds_up_to_the_wait(seed):
    ranks = random_program(seed, True).finish() if seed % 3 == 0 else random_job(seed).ranks
    timeline = merged(ranks)
    whole = gaps(timeline)
    for flags in [], ["--from", f"{max(rank.end for rank in ranks) // 3}ns"]:
        rows = gaps(timeline, "--by", "blame", *flags)
        totals = gaps(timeline, *flags) if flags else whole
        for rank in ranks:
            own = [row for row in rows if row["rank"] == rank.rank]
            lines = [line for line in totals if line["rank"] == rank.rank]
            assert sum(row["mpi_wait_ns"] for row in own) == (lines[0]["mpi_wait_ns"] or 0)
            assert sum(row["gpu_idle_ns"] or 0 for row in own) == sum(
                (line["idle_in_mpi_wait_ns"] or 0) + (line["gpu_comm_wait_ns"] or 0)
                for line in lines)
