"""The MPI records of an OTF2 archive, paired as its readers pair them."""
from collections import defaultdict

import pytest

from exported import exported
from planted import Kind, Op, job, merged, op, sizes
from random_job import random_job


def pairs(found):
    """The kth send of a channel goes with its kth receive, in order of posting."""
    posted, channels = {}, defaultdict(lambda: ([], []))
    for place, r in enumerate(found.records):
        if r.what == "MPI_IRECV_REQUEST":
            posted[r.rank, r.request] = place
        elif r.what in ("MPI_SEND", "MPI_ISEND"):
            channels[r.comm, r.rank, r.peer, r.tag][0].append(r)
        elif r.what in ("MPI_RECV", "MPI_IRECV"):
            place = posted.pop((r.rank, r.request)) if r.what == "MPI_IRECV" else place
            channels[r.comm, r.peer, r.rank, r.tag][1].append((place, r))
    assert not posted
    return sorted((send.rank, send.time, receive.rank, receive.time)
                  for sends, receives in channels.values()
                  for send, (_, receive) in zip(sends, sorted(receives)))


def log(found, rank):
    return [(r.time, r.what, r.within) for r in found.records if r.rank == rank]


@pytest.mark.parametrize("seed", [3, 9])
def test_readers_find_the_planted_pairs(seed):
    invented = random_job(seed)
    sends = [side for side in invented.sides if not side.receives and side.rank in invented.ranks
             and side.partner.rank in invented.ranks]
    assert len(sends) > 5 and pairs(exported("otf2", merged(invented.ranks))) == sorted(
        (s.rank.rank, s.post.start, s.partner.rank.rank, s.partner.done.end) for s in sends)


def test_requests_that_end_out_of_order():
    zero, one = ranks = job(2, 200)
    first, second = one.irecv(1, 2, 0), one.irecv(3, 4, 0)
    zero.wait(30, 40, zero.isend(10, 11, 1))
    zero.send(50, 55, 1)
    one.wait(60, 61, second)
    one.wait(70, 71, first)
    zero.mpi(80, 90, "MPI_Sendrecv", Kind.OTHER, op(Op.SEND, 0, tag=4), op(Op.RECV, 0, tag=4))
    found = exported("otf2", merged(ranks))
    assert pairs(found) == [(0, 10, 1, 71), (0, 50, 1, 61), (0, 80, 0, 90)]
    assert log(found, 0) == [
        (10, "MPI_ISEND", "MPI_Isend"), (40, "MPI_ISEND_COMPLETE", "MPI_Wait"),
        (50, "MPI_SEND", "MPI_Send"), (80, "MPI_SEND", "MPI_Sendrecv"),
        (90, "MPI_RECV", "MPI_Sendrecv")]
    assert len({r.request for r in found.records if r.rank == 0 and "ISEND" in r.what}) == 1
    assert log(found, 1) == [
        (1, "MPI_IRECV_REQUEST", "MPI_Irecv"), (3, "MPI_IRECV_REQUEST", "MPI_Irecv"),
        (61, "MPI_IRECV", "MPI_Wait"), (71, "MPI_IRECV", "MPI_Wait")]


def test_receive_whose_send_was_not_recorded_takes_no_other():
    zero, one = ranks = job(2, 200)
    zero.skips.append((10, 10, 1, op(Op.SEND, 1)))
    zero.send(50, 55, 1)
    one.recv(20, 30, 0)
    one.recv(60, 70, 0)
    found = exported("otf2", merged(ranks))
    assert pairs(found) == [(0, 50, 1, 70)]
    assert (found.records[0].time, found.records[0].comm_name) == (30, "(unmatched receives)")


def test_message_that_arrives_after_the_window_keeps_its_end():
    zero, one = ranks = job(2, 200)
    for start in 10, 50, 90:
        zero.send(start, start + 5, 1)
        one.recv(start + 20, start + 30, 0)
    found = exported("otf2", merged(ranks), "--from=35ns", "--to=60ns")
    assert pairs(found) == [(0, 50, 1, 80)] and len(found.records) == 2


def collectives():
    """Ranks 1 and 3 have a communicator of their own."""
    ranks = job(4, 500)
    for rank in ranks:
        rank.collective(10 + rank.rank, 20, 0, Op.BARRIER, "MPI_Barrier")
        rank.wait(60, 70, rank.icollective(30, 31, 1))
        rank.calls[-2].ops.append(sizes(32, 40))
        rank.collective(100, 110 + 10 * rank.rank, 2, Op.BARRIER, "MPI_Barrier")
    for rank in ranks[1::2]:
        rank.comms.append((0xabc, [3, 1]))
        rank.comm_names.append((2, "odd"))
        sent = 8 * (rank.rank == 3)
        rank.collective(200, 210, 0, Op.FROM_ROOT, "MPI_Bcast", peer=3, comm=2).ops.append(
            op(Op.SIZES, peer=3, size=sent, serial=8 - sent, comm=0))
    return merged(ranks)


def test_collectives_and_their_communicators():
    found = exported("otf2", collectives())
    own = [r for r in found.records if r.rank == 1]
    assert [(r.time, r.what.split("_")[-1], r.within) for r in own] == [
        (11, "BEGIN", "MPI_Barrier"), (20, "END", "MPI_Barrier"), (30, "REQUEST", "MPI_Iallreduce"),
        (70, "COMPLETE", "MPI_Wait"), (100, "BEGIN", "MPI_Barrier"), (120, "END", "MPI_Barrier"),
        (200, "BEGIN", "MPI_Bcast"), (210, "END", "MPI_Bcast")]
    assert own[2].request == own[3].request is not None
    assert [(r.operation, found.comms[r.comm], r.peer, r.bytes, r.received) for r in own[1::2]] == [
        ("BARRIER", [0, 1, 2, 3], None, 0, 0), ("ALLREDUCE", [0, 1, 2, 3], None, 32, 40),
        ("BARRIER", [0, 1, 2, 3], None, 0, 0), ("BCAST", [1, 3], 3, 0, 8)]
    assert own[-1].comm_name == "odd" and len(found.records) == 4 * 6 + 2 * 2


def test_collective_that_the_window_leaves_to_some_members_has_no_records():
    found = exported("otf2", collectives(), "--from=125ns")
    assert sorted(e.rank for e in found.events if e.name == "MPI_Barrier") == [2, 3]
    assert {r.within for r in found.records} == {"MPI_Bcast"}
