"""Which send goes with which receive, and what is left unmatched."""
import h5py

from planted import ANY, Kind, Op, job, merged, op, write
from tools import gaps, run, stats


def pairs(ranks):
    """The matched messages, as (start of the send, end of the receive), and how many are not."""
    merged(ranks)
    with h5py.File("job.h5") as timeline:
        columns = [timeline[f"messages/{name}"][:].tolist()
                   for name in ("start_ns", "duration_ns", "state")]
    matched = [(start, start + length) for start, length, state in zip(*columns) if state == 0]
    return matched, len(columns[0]) - len(matched)


def test_order_of_posting_not_of_completion():
    a, b = ranks = job(2, 1000)
    first, second = b.irecv(10, 11, 0), b.irecv(20, 21, 0)
    a.send(100, 110, 1)
    a.send(200, 210, 1)
    b.wait(300, 310, second)
    b.wait(400, 410, first)
    assert pairs(ranks) == ([(100, 410), (200, 310)], 0)


def test_tags_and_communicators_keep_their_own_order():
    a, b = ranks = job(2, 1000)
    a.comms += [(7, [0, 1])]
    b.comms += [(9, [1]), (7, [0, 1])]
    a.send(100, 110, 1, tag=1)
    a.send(200, 210, 1, tag=2)
    a.send(300, 310, 1, tag=1, comm=2)
    b.recv(400, 410, 0, tag=1, comm=3)
    b.recv(500, 510, 0, tag=2)
    b.recv(600, 610, 0, tag=1)
    assert pairs(ranks) == ([(100, 610), (200, 510), (300, 410)], 0)


def test_wildcard_keeps_the_place_at_which_it_was_posted():
    a, b = ranks = job(2, 1000)
    wildcard = b.irecv(10, 11, 0, wildcard=True, tag=5)
    a.send(100, 110, 1, tag=5)
    a.send(200, 210, 1, tag=5)
    b.recv(20, 220, 0, tag=5)
    b.wait(400, 410, wildcard)
    assert pairs(ranks) == ([(100, 410), (200, 220)], 0)


def test_open_wildcard_spoils_only_what_it_could_have_taken():
    a, b = ranks = job(2, 1000)
    a.send(1, 2, 1, tag=5)
    b.recv(3, 4, 0, tag=5)
    b.mpi(10, 11, "MPI_Irecv", Kind.POST, op(Op.POST_RECV, ANY, tag=5, serial=b.serial()))
    for start, tag in [(100, 5), (200, 5), (300, 6)]:
        a.send(start, start + 10, 1, tag=tag)
    b.recv(20, 220, 0, tag=5)
    b.recv(230, 320, 0, tag=6)
    assert pairs(ranks) == ([(1, 4), (300, 320)], 2)
    assert gaps("job.h5")[1]["mpi_unmatched_ns"] == 200


def test_cancelled_receive_takes_no_message():
    a, b = ranks = job(2, 1000)
    b.irecv(10, 11, 0)
    b.wait(20, 21, op(Op.CANCELLED, serial=b.serials))
    a.send(100, 110, 1)
    b.recv(30, 120, 0)
    assert pairs(ranks) == ([(100, 120)], 0)


def test_send_that_was_complete_at_once():
    a, b = ranks = job(2, 1000)
    a.mpi(100, 110, "MPI_Isend", Kind.POST, op(Op.POST_SEND, 1))
    b.recv(30, 120, 0)
    assert pairs(ranks) == ([(100, 120)], 0)


def test_skips_keep_later_messages_in_place():
    a, b = ranks = job(2, 1000)
    for start in range(100, 600, 100):
        a.send(start, start + 10, 1)
        if start not in (200, 300):
            b.recv(start + 5, start + 20, 0)
    b.holes.append((190, 330, 2))
    b.skips.append((205, 305, 2, op(Op.RECV, 0)))
    assert pairs(ranks) == ([(100, 120), (400, 420), (500, 520)], 2)
    assert stats("job.h5", "capture_sum")[1]["lost"] == 2
    assert "2 records were lost" in run("gtstats", "job.h5", "-r", "mpi_wait_sum").stderr


def test_nothing_pairs_after_counting_failed():
    a, b = ranks = job(2, 1000)
    for start in (100, 300):
        a.send(start, start + 10, 1)
        b.recv(start, start + 20, 0)
    b.skips.append((200, 200, 0, op(Op.FOREIGN)))
    assert pairs(ranks) == ([(100, 120)], 1)


def test_ends_that_disagree_on_size_or_have_no_communicator():
    a, b = ranks = job(2, 1000)
    a.send(100, 110, 1, size=8)
    b.recv(50, 120, 0, size=16)
    a.send(200, 210, 1, comm=0)
    b.recv(150, 220, 0, comm=0)
    assert pairs(ranks) == ([], 2)


def test_collectives_pair_by_position_across_a_hole():
    a, b = ranks = job(2, 1000)
    a.collective(100, 200, 0)
    a.collective(300, 400, 1)
    b.holes.append((90, 210, 1))
    b.collective(370, 400, 1)
    row = gaps(write(ranks))[0]
    assert (row["mpi_wait_ns"], row["mpi_unmatched_ns"]) == (70, 100)


def test_time_after_the_last_recorded_member_is_unmatched():
    a, b, _ = job(3, 1000)
    a.collective(100, 900, 0)
    b.collective(300, 900, 0)
    assert [(row["mpi_wait_ns"], row["mpi_unmatched_ns"]) for row in gaps(write([a, b]))] == [
        (200, 600), (0, 600)]
    assert "rank 2" in run("gtmerge", "run").stderr
    assert "rank 2" in run("gtgaps", "job.h5").stderr


def test_wait_is_unknown_when_no_partner_was_recorded():
    a, _ = job(2, 1000)
    a.recv(100, 400, 1)
    a.collective(500, 600, 0)
    row, = gaps(write([a]))
    assert (row["mpi_ns"], row["mpi_wait_ns"], row["mpi_unmatched_ns"]) == (400, None, 400)
    assert "partner" in row["note"]
    assert {row["mpi_wait_ns"] for row in stats("run", "mpi_wait_sum")} == {None}


def test_message_matrix():
    a, b, _ = job(3, 1000)
    a.send(10, 20, 1, size=100)
    a.send(30, 40, 1, size=2**33)
    b.recv(10, 25, 0, size=100)
    b.recv(30, 45, 0, size=2**33)
    b.wait(70, 80, b.isend(50, 51, 1, size=1), b.irecv(60, 61, 1, size=1))
    a.send(100, 110, 2, size=5)
    b.recv(200, 210, 2, size=6)
    write([a, b])

    def matrix(*flags):
        return [tuple(row.values()) for row in stats("run", "mpi_msg_matrix", *flags)]

    assert matrix() == [
        (0, 1, 2, 2**33 + 100, 0), (0, 2, 1, 5, 1), (1, 1, 1, 1, 0), (2, 1, 1, 6, 1)]
    assert matrix("--ranks", 0, "--from", "25ns") == [(0, 1, 1, 2**33, 0), (0, 2, 1, 5, 1)]


def test_call_that_never_returned():
    a, b = ranks = job(2, 1000)
    a.send(10, 20, 1)
    b.recv(10, 30, 0)
    a.open_calls.append((400, "MPI_Barrier"))
    a.attributes["ended"], b.attributes["ended"] = "signal 9", None
    assert [(row["ended"], row["events"], row["open_call"])
            for row in stats(write(ranks), "capture_sum")] == [
        ("signal 9", 1, "MPI_Barrier"), ("cut short", 1, None)]
    row = gaps("run")[0]
    assert (row["mpi_unmatched_ns"], row["note"].count("last seen in MPI_Barrier")) == (600, 1)
