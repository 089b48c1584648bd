"""The wait table of docs/method.md, row by row."""
import pytest

from planted import WORLD, Comm, Kind, Op, job, op, write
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
    a.wait(500, 510, request, name="MPI_Test", polled_since=100)
    b.send(300, 305, 0)
    rows = [row for row in stats(write(ranks), "mpi_wait_sum") if row["call"] == "MPI_Test"]
    assert [(row["pattern"], row["calls"], row["mpi_ns"], row["mpi_wait_ns"]) for row in rows] == [
        ("late_sender", 70, 300, 150), (None, 1, 10, 0)]


@pytest.mark.parametrize("partner_enters", [400, 700])
def test_spinning_sender_waits_for_its_receiver(partner_enters):
    a, b = ranks = job(2, 1000 * US)
    request = a.isend(10 * US, 15 * US, 1)
    a.fold(100 * US, 800 * US, polls=9000)
    a.wait(800 * US, 801 * US, request, name="MPI_Test", polled_since=100 * US)
    b.wait(partner_enters * US, 790 * US, b.irecv(20 * US, 21 * US, 0))
    assert waits(ranks) == {(0, "MPI_Test", "late_progress"): (partner_enters - 100) * US}


def test_fold_that_never_finds_anything_is_unmatched():
    a, b = ranks = job(2, 1000)
    a.send(10, 20, 1)
    b.recv(10, 30, 0)
    a.fold(100, 500, polls=70, pause=100)
    row = gaps(write(ranks))[0]
    assert (row["mpi_ns"], row["mpi_wait_ns"], row["mpi_unmatched_ns"]) == (310, 0, 300)


def test_matched_probe_waits_and_its_sender_waits_for_the_receive():
    a, b = ranks = job(2, 1000)
    a.mpi(100, 310, "MPI_Mprobe", Kind.WAIT, op(Op.POST_RECV, 1, size=0, serial=1))
    a.wait(700, 720, op(Op.RECEIVED, 1, serial=1), name="MPI_Mrecv")
    b.send(300, 715, 0)
    assert waits(ranks) == {(0, "MPI_Mprobe", "late_sender"): 200,
                            (1, "MPI_Send", "late_progress"): 400}


def test_requests_of_one_startall_keep_their_order():
    a, b = ranks = job(2, 1000)
    a.mpi(10, 20, "MPI_Startall", Kind.POST, *(op(Op.POST_RECV, 1, serial=n) for n in (1, 2)))
    a.wait(100, 610, op(Op.RECEIVED, 1, serial=2))
    a.wait(620, 630, op(Op.RECEIVED, 1, serial=1))
    b.send(300, 305, 0)
    b.send(600, 605, 0)
    assert waits(ranks) == {(0, "MPI_Wait", "late_sender"): 500}


def test_non_blocking_collectives_go_by_posting_and_may_end_in_any_order():
    a, b = ranks = job(2, 1000)
    first, second = a.icollective(10, 15, 0), a.icollective(20, 25, 1)
    a.wait(100, 450, second)
    a.wait(460, 470, first)
    b.wait(202, 210, b.icollective(200, 202, 0))
    b.wait(400, 440, b.icollective(400, 400, 1))
    assert waits(ranks) == {(0, "MPI_Wait", "collective"): 300}


@pytest.mark.parametrize("size", [3, 40])
def test_non_blocking_collective_stalls_while_a_member_is_outside(size):
    ranks = job(size, 1000)
    for rank in ranks:
        rank.wait(600 if rank.rank == 1 else 100, 650, rank.icollective(10, 15, 0))
    assert waits(ranks) == {(rank, "MPI_Wait", "late_progress"): 500
                            for rank in range(size) if rank != 1}


def line_of_four():
    ranks = job(4, 1000)
    for rank, entry in zip(ranks, (100, 300, 200, 700)):
        rank.neighbours = [(WORLD, peer) for peer in range(4) if abs(peer - rank.rank) == 1]
        rank.collective(entry, 800, 0, Op.NEIGHBOURS, "MPI_X", tag=len(rank.neighbours))
    return ranks


def test_neighbourhood_collective_waits_for_neighbours_only():
    assert waits(line_of_four()) == {(0, "MPI_X", "collective"): 200,
                                     (2, "MPI_X", "collective"): 500}


def test_only_the_neighbours_of_an_unrecorded_rank_are_unmatched():
    assert [row["mpi_unmatched_ns"] for row in gaps(write(line_of_four()[:3]))] == [0, 0, 500]


def test_neighbours_that_were_lost_leave_it_unmatched():
    ranks = line_of_four()
    del ranks[2].neighbours[1]
    assert [row["mpi_unmatched_ns"] for row in gaps(write(ranks))] == [0, 0, 600, 0]


@pytest.mark.parametrize("start_ends, wait", [(110, {}), (410, {(1, "MPI_Win_start"): 300})])
def test_window_epoch(start_ends, wait):
    """MPI_Win_start may wait for the post or not, and no message is counted."""
    target, origin = ranks = job(2, 1000)
    for rank in ranks:
        rank.comms.append((77, [0, 1]))
        rank.comm_kinds[2] = Comm.WINDOW
    target.mpi(400, 405, "MPI_Win_post", Kind.POST, op(Op.POST_SEND, 1, 0, 0, comm=2))
    target.mpi(500, 720, "MPI_Win_wait", Kind.WAIT, op(Op.RECV, 1, 1, 0, comm=2))
    origin.mpi(100, start_ends, "MPI_Win_start", Kind.OTHER, op(Op.PROBE, 0, 0, 0, comm=2))
    origin.mpi(700, 710, "MPI_Win_complete", Kind.OTHER, op(Op.RECV, 0, 0, 0, comm=2),
               op(Op.POST_SEND, 0, 1, 0, comm=2))
    assert {key[:2]: time for key, time in waits(ranks).items()} == {
        (0, "MPI_Win_wait"): 200, **wait}
    assert stats("run", "mpi_msg_matrix") == []


def test_file_access_is_a_wait_and_then_os_time():
    a, b = ranks = job(2, 1000)
    for rank, entry in ((a, 100), (b, 300)):
        rank.comms.append((77, [0, 1]))
        rank.comm_kinds[2] = Comm.FILE
        rank.kernel(0, entry)
        rank.mpi(entry, 600, "MPI_File_write_all", Kind.IO, op(Op.COLLECTIVE, size=0, comm=2),
                 op(Op.WRITE, comm=2))
        rank.fold(600, 650, polls=5)
        rank.wait(650, 700, op(Op.READ, comm=2), name="MPI_Test", polled_since=600)
        rank.kernel(700, 800)
    assert {(row["rank"], row["cause"]): row["idle_ns"]
            for row in gaps(write(ranks), "--by", "cause")} == {
        (0, "mpi_wait"): 200, (0, "os"): 400, (1, "os"): 400}
    assert [row["mpi_ns"] for row in gaps("run")] == [600, 400]


@pytest.mark.parametrize("polls, send_ends, wait, error", [(2, 910, 800, 0), (5, 510, 400, 400)])
def test_partner_that_works_between_its_polls_is_outside(polls, send_ends, wait, error):
    """Of such polls only the first and the last have a known time."""
    a, b = ranks = job(2, 1000 * US)
    a.send(100 * US + 1, send_ends * US, 1)
    request = b.irecv(10, 15, 0)
    b.fold(100 * US, 900 * US, polls, pause=800 * US)
    b.wait(950 * US, 951 * US, request, name="MPI_Test")
    assert waits(ranks) == {(0, "MPI_Send", "late_progress"): wait * US - 1}
    assert gaps("run")[0]["wait_error_ns"] == pytest.approx(error * US, abs=1)


def test_polls_wait_for_what_they_polled_and_not_for_what_came_between():
    a, b = ranks = job(2, 1000)
    a.fold(20, 60, polls=4)  # for something else, which never comes
    request = a.irecv(70, 75, 1)
    a.fold(100, 400, polls=70)
    a.recv(400, 410, 1, tag=1)
    a.fold(410, 800, polls=70)
    a.wait(800, 810, request, name="MPI_Test", polled_since=100)
    b.send(10, 15, 0, tag=1)
    b.send(700, 705, 0)
    assert waits(ranks) == {(0, "MPI_Test", "late_sender"): 300 + 290}
    assert gaps("run")[0]["mpi_unmatched_ns"] == 0


def test_spin_for_a_receive_that_is_then_cancelled_is_unmatched():
    a, b = ranks = job(2, 1000 * US)
    serial, *_ = a.irecv(10, 15, 1)
    a.fold(100 * US, 500 * US, polls=7000)
    a.wait(500 * US, 501 * US, op(Op.CANCELLED, 1, serial=serial), polled_since=100 * US)
    assert gaps(write(ranks))[0]["mpi_unmatched_ns"] == 400 * US


def test_lock_may_have_waited_for_all_its_time():
    a, b = ranks = job(2, 1000)
    a.mpi(100, 400, "MPI_Win_lock", Kind.OTHER, op(Op.USE, size=0))
    row = gaps(write(ranks))[0]
    assert (row["mpi_wait_ns"], row["wait_error_ns"]) == (0, 300)


def test_freed_send_keeps_its_place():
    a, b = ranks = job(2, 1000)
    serial, *_ = a.isend(10, 15, 1)
    a.mpi(20, 25, "MPI_Request_free", Kind.POST, op(Op.FREED, size=0, serial=serial))
    a.send(600, 610, 1)
    b.recv(30, 40, 0)
    b.recv(100, 620, 0)
    assert waits(ranks) == {(1, "MPI_Recv", "late_sender"): 500}
