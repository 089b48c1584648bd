"""The wait table of docs/method.md, row by row."""
import pytest

from planted import Kind, Op, job, op, write
from tools import US, gaps, stats


def waits(ranks):
    """Every wait of the job, by rank, call and pattern."""
    return {(row["rank"], row["call"], row["pattern"]): row["mpi_wait_ns"]
            for row in stats(write(ranks), "mpi_wait_sum") if row["mpi_wait_ns"]}


def test_late_sender():
    a, b = ranks = job(2, 1000)
    a.recv(100, 450, 1)
    b.send(400, 410, 0)
    assert waits(ranks) == {(0, "MPI_Recv", "late_sender"): 300}


def test_probe_waits_and_leaves_the_message():
    a, b = ranks = job(2, 1000)
    a.mpi(100, 420, "MPI_Probe", Kind.WAIT, op(Op.PROBE, 1))
    a.recv(430, 440, 1)
    a.recv(450, 750, 1)
    b.send(400, 410, 0)
    b.send(700, 710, 0)
    assert waits(ranks) == {(0, "MPI_Probe", "late_sender"): 300,
                            (0, "MPI_Recv", "late_sender"): 250}
    assert [(row["messages"], row["unmatched"]) for row in stats("run", "mpi_msg_matrix")] == [
        (2, 0)]


def test_last_of_several_senders_counts():
    a, b, c = ranks = job(3, 1000)
    a.wait(100, 700, a.irecv(10, 11, 1), a.irecv(12, 13, 2), name="MPI_Waitall")
    b.send(600, 610, 0)
    c.send(300, 310, 0)
    assert waits(ranks) == {(0, "MPI_Waitall", "late_sender"): 500}


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("posted, wait", [(50, 0), (400, 300), (500, 0), (600, 0)])
def test_late_receiver(blocking, posted, wait):
    a, b = ranks = job(2, 1000)
    call = a.send(100, 500, 1) if blocking else a.wait(100, 500, a.isend(90, 95, 1))
    b.recv(posted, 700, 0)
    found = {key: time for key, time in waits(ranks).items() if key[0] == 0}
    assert found == ({(0, call.name, "late_receiver"): wait} if wait else {})


@pytest.mark.parametrize("code", [Op.BARRIER, Op.TO_ALL, Op.FROM_ROOT, Op.TO_ROOT, Op.COLLECTIVE])
def test_collective(code):
    ranks = job(3, 1000)
    for rank, entry in zip(ranks, (100, 400, 250)):
        rank.collective(entry, 500, 0, code, "MPI_X", peer=0)
    assert waits(ranks) == {(0, "MPI_X", "collective"): 300, (2, "MPI_X", "collective"): 150}


def test_member_that_enters_after_the_return_is_not_waited_for():
    ranks = job(3, 1000)
    for rank, span in zip(ranks, [(200, 220), (100, 230), (230, 810)]):
        rank.collective(*span, 0, Op.FROM_ROOT, "MPI_Bcast", peer=0)
    assert waits(ranks) == {(1, "MPI_Bcast", "collective"): 100}


def test_scan_waits_for_lower_ranks_of_its_communicator():
    ranks = job(3, 1000)
    for rank, entry in zip(ranks, (400, 100, 200)):
        rank.comms.append((77, [2, 1, 0]))
        rank.collective(entry, 500, 0, Op.SCAN, "MPI_Scan", comm=2)
    assert waits(ranks) == {(1, "MPI_Scan", "collective"): 100}


@pytest.mark.parametrize("send_ends, wait", [(650, 500), (550, 0)])
def test_late_progress(send_ends, wait):
    a, b = ranks = job(2, 1000)
    a.wait(100, send_ends, a.isend(90, 95, 1))
    b.wait(600, 660, b.irecv(10, 15, 0))
    assert waits(ranks) == ({(0, "MPI_Wait", "late_progress"): wait} if wait else {})


def test_partner_inside_mpi_makes_progress():
    a, b = ranks = job(2, 1000)
    a.wait(100, 650, a.isend(90, 95, 1))
    request = b.irecv(10, 15, 0)
    b.mpi(50, 580, "MPI_Other")
    b.wait(600, 660, request)
    assert waits(ranks) == {}


def test_partner_that_is_just_leaving_mpi_makes_none():
    a, b = ranks = job(2, 1000)
    a.send(100, 650, 1)
    request = b.irecv(10, 15, 0)
    b.mpi(50, 102, "MPI_Other")
    b.wait(600, 660, request)
    assert waits(ranks) == {(0, "MPI_Send", "late_progress"): 500}


def test_finalize_waits_for_the_last_rank():
    ranks = job(3, 1000)
    for rank, entry in zip(ranks, (100, 900, 700)):
        rank.mpi(entry, 950, "MPI_Finalize", Kind.FINALIZE)
    assert waits(ranks) == {(0, "MPI_Finalize", "collective"): 800,
                            (2, "MPI_Finalize", "collective"): 200}


@pytest.mark.parametrize("last_entry, wait", [(600, 500), (700, 300)])
def test_posting_calls_end_late_progress_only_if_no_other_does(last_entry, wait):
    a, b = ranks = job(2, 1000)
    a.wait(100, 650, a.isend(90, 95, 1))
    request = b.irecv(10, 15, 0)
    for start in (98, 300, 400):
        b.irecv(start, start + 5, 0, tag=start)
    b.wait(last_entry, 760, request)
    assert waits(ranks) == {(0, "MPI_Wait", "late_progress"): wait}


def test_partner_that_posts_late_and_waits_at_once_is_a_late_sender():
    a, b = ranks = job(2, 1000)
    a.recv(100, 650, 1)
    b.wait(610, 660, b.isend(600, 605, 0))
    assert waits(ranks) == {(0, "MPI_Recv", "late_sender"): 510}


def test_fold_waits_with_the_call_that_ends_it_less_its_pauses():
    a, b = ranks = job(2, 1000)
    request = a.irecv(10, 15, 1)
    a.fold(100, 500, polls=70, pause=100)
    a.wait(500, 510, request, name="MPI_Test")
    b.send(300, 305, 0)
    rows = [row for row in stats(write(ranks), "mpi_wait_sum") if row["call"] == "MPI_Test"]
    assert [(row["pattern"], row["calls"], row["mpi_ns"], row["mpi_wait_ns"]) for row in rows] == [
        ("late_sender", 70, 300, 150), (None, 1, 10, 0)]


@pytest.mark.parametrize("partner_enters", [400, 700])
def test_spinning_sender_waits_for_its_receiver(partner_enters):
    a, b = ranks = job(2, 1000 * US)
    request = a.isend(10 * US, 15 * US, 1)
    a.fold(100 * US, 800 * US, polls=9000)
    a.wait(800 * US, 801 * US, request, name="MPI_Test")
    b.wait(partner_enters * US, 790 * US, b.irecv(20 * US, 21 * US, 0))
    assert waits(ranks) == {(0, "MPI_Test", "late_progress"): (partner_enters - 100) * US}


def test_fold_that_never_finds_anything_is_unmatched():
    a, b = ranks = job(2, 1000)
    a.send(10, 20, 1)
    b.recv(10, 30, 0)
    a.fold(100, 500, polls=70, pause=100)
    row = gaps(write(ranks))[0]
    assert (row["mpi_ns"], row["mpi_wait_ns"], row["mpi_unmatched_ns"]) == (310, 0, 300)
