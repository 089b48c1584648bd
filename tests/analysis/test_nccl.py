"""NCCL's kernels are matched across ranks, or else have an unknown wait."""
import random

import pytest

from nccl_job import (NO_WAIT, UNKNOWN, WORLD_ID, Call, Member, Skip, add_rows, communicator,
                      kernels, merged, rows, world)
from planted import job
from tools import DATA, MS, SECOND, US, run, stats
from traces import File

ABSENT, MISMATCH = 2, 3  # as `state` in the table `blocked`


def two():
    ranks = job(2, SECOND)
    return ranks, *world(ranks)


def step(members, time, late=-1, delay=3 * MS):
    """An AllReduce in which all wait for one."""
    for member in members:
        member.all_reduce(time + delay * (member is members[late]), time + delay + MS)


def groups(timeline):
    """Of (rank, gives, takes, synchronises)."""
    found = {}
    for number, (group, on_gpu, *member) in enumerate(rows(
            timeline, "collectives", "group", "on_gpu", "rank", "gives", "takes", "synchronises")):
        assert on_gpu and (group in found or group == number)
        found.setdefault(group, []).append(tuple(member))
    return sorted(sorted(group) for group in found.values())


def test_all_wait_for_the_last_kernel_however_early_it_was_launched():
    ranks = job(3, SECOND)
    a, b, c = world(ranks)
    a.all_reduce(10 * MS, 31 * MS)
    b.all_reduce(30 * MS, 32 * MS, called=MS)
    c.all_reduce(25 * MS, 33 * MS)
    timeline = merged(ranks)
    assert kernels(timeline, ("wait_ns", "late_rank", "wait_error_ns")) == {
        0: [(20 * MS, 1, 0)], 1: [(0, -1, 0)], 2: [(5 * MS, 1, 0)]}
    assert groups(timeline) == [[(0, 1, 1, 1), (1, 1, 1, 1), (2, 1, 1, 1)]]
    assert sorted(rows(timeline, "collectives", "rank", "start_ns", "duration_ns", "comm")) == [
        (0, 10 * MS, 21 * MS, WORLD_ID), (1, 30 * MS, 2 * MS, WORLD_ID),
        (2, 25 * MS, 8 * MS, WORLD_ID)]


def test_a_real_straggler():
    run("gtmerge", DATA / "cuda-h100/nccl", "-o", "job.h5")
    found = kernels("job.h5", ("start_ns", "wait_ns", "late_rank"))
    assert len(found[0]) == len(found[1]) == 22
    for early, late in zip(found[0][2::2], found[1][2::2]):
        assert early[1:] == (late[0] - early[0], 1) and late[1:] == NO_WAIT
        assert early[1] == pytest.approx(50 * MS, abs=15 * MS)
    assert all(wait >= 0 for rank in found.values() for _, wait, _ in rank)


@pytest.mark.parametrize("name, times, waits, members", [
    ("ncclBroadcast", [(10, 21), (20, 21), (40, 41)], [(10 * MS, 1), NO_WAIT, NO_WAIT],
     [(0, 0, 1, 0), (1, 1, 1, 0), (2, 0, 1, 0)]),
    ("ncclReduce", [(10, 11), (20, 41), (40, 41)], [NO_WAIT, (20 * MS, 2), NO_WAIT],
     [(0, 1, 0, 0), (1, 1, 1, 0), (2, 1, 0, 0)])])
def test_a_rooted_kernel_waits_only_for_those_that_started_before_it_ended(name, times, waits,
                                                                           members):
    ranks = job(3, SECOND)
    for member, (start, end) in zip(world(ranks), times):
        member.alone(start * MS, end * MS, member.call(name, root=1))
    timeline = merged(ranks)
    assert kernels(timeline) == {rank: [wait] for rank, wait in enumerate(waits)}
    assert groups(timeline) == [members]


def test_messages_pair_in_order_and_a_kernel_waits_for_its_last_partner():
    ranks = job(3, SECOND)
    c, b, a = communicator(ranks[::-1], 5)
    a.group([a.recv(1), a.recv(0), a.send(2), a.recv(2)], (10 * MS, 31 * MS))
    b.alone(20 * MS, 21 * MS, b.send(2))
    c.alone(30 * MS, 31 * MS, c.send(2))
    b.alone(40 * MS, 41 * MS, b.send(2))
    a.alone(50 * MS, 51 * MS, a.recv(1))
    c.alone(60 * MS, 71 * MS, c.send(1, size=0))
    b.alone(70 * MS, 71 * MS, b.recv(0, size=0))
    timeline = merged(ranks)
    assert kernels(timeline) == {0: [(20 * MS, 2), NO_WAIT], 1: [NO_WAIT] * 3,
                                 2: [NO_WAIT, (10 * MS, 1)]}
    assert groups(timeline) == [[(one, 1, 1, 0), (other, 1, 1, 0)]
                                for one, other in [(0, 1), (0, 1), (0, 2), (1, 2)]]


def test_a_nested_group_launches_once_for_each_communicator_in_order_of_id():
    ranks = job(3, SECOND)
    (low, b), (high, c) = communicator(ranks[:2], 7), communicator(ranks[::2], 2**63 + 1, 2 * US)
    low.group([member.call("ncclAllReduce") for member in (high, low, low)],
              (10 * MS, 26 * MS), (11 * MS, 41 * MS), depth=2)
    b.all_reduce(20 * MS, 21 * MS)
    b.all_reduce(25 * MS, 26 * MS)
    c.all_reduce(40 * MS, 41 * MS)
    assert kernels(merged(ranks)) == {0: [(15 * MS, 1), (29 * MS, 2)], 1: [NO_WAIT] * 2,
                                      2: [NO_WAIT]}


def test_calls_without_a_kernel_of_their_own_shift_nothing():
    ranks, a, b = two()
    a.emit(MS, 2 * MS, a.call("ncclAllReduce", size=0))
    a.all_reduce(10 * MS, None)
    b.all_reduce(11 * MS, 12 * MS)
    for member in a, b:
        member.group([member.call("ncclAllGather")] * 2, (20 * MS, 21 * MS), (22 * MS, 23 * MS))
    step([a, b], 30 * MS)
    assert kernels(merged(ranks)) == {0: [UNKNOWN] * 2 + [(3 * MS, 1)],
                                      1: [UNKNOWN] * 3 + [NO_WAIT]}


def test_a_member_that_was_not_recorded_leaves_only_messages_known():
    ranks = job(3, SECOND)
    a, b, c = world(ranks)
    step([a, b, c], 10 * MS)
    a.alone(20 * MS, 26 * MS, a.recv(1))
    b.alone(25 * MS, 26 * MS, b.send(0))
    a.group([a.recv(1), a.recv(2)], (30 * MS, 40 * MS))
    b.alone(35 * MS, 36 * MS, b.send(0))
    assert kernels(merged(ranks[:2])) == {0: [UNKNOWN, (5 * MS, 1), UNKNOWN],
                                          1: [UNKNOWN, NO_WAIT, NO_WAIT]}


@pytest.mark.parametrize("name, size, start", [
    ("ncclAllGather", 1024, 20), ("ncclAllReduce", 8, 20), ("ncclAllReduce", 1024, 23)])
def test_a_pair_that_cannot_be_true_ends_the_matching(name, size, start):
    ranks, a, b = two()
    step([a, b], 10 * MS)
    a.all_reduce(19 * MS, 22 * MS)
    b.alone(start * MS, 24 * MS, b.call(name, size))
    step([a, b], 30 * MS)
    timeline = merged(ranks)
    assert kernels(timeline) == {0: [(3 * MS, 1), UNKNOWN, UNKNOWN], 1: [NO_WAIT, UNKNOWN, UNKNOWN]}
    assert len(groups(timeline)) == 1


def test_nothing_is_matched_after_lost_records():
    ranks, a, b = two()
    step([a, b], 10 * MS)
    ranks[1].holes.append((20 * MS, 21 * MS, 2))
    step([a, b], 30 * MS)
    assert kernels(merged(ranks)) == {0: [(3 * MS, 1), UNKNOWN], 1: [NO_WAIT, UNKNOWN]}


@pytest.mark.parametrize("recorded", [4, 3])
def test_a_split_is_numbered_by_key_if_all_of_its_parent_was_recorded(recorded):
    ranks = job(4, SECOND)
    a, b, c, d = [member.split(MS, 100 + member.place // 2, key=-member.place)
                  for member in world(ranks)]
    step([a, b], 10 * MS)
    step([c, d], 10 * MS, late=0)
    a.alone(20 * MS, 26 * MS, a.recv(0))
    b.alone(25 * MS, 26 * MS, b.send(1))
    assert kernels(merged(ranks[:recorded])) == (
        {0: [(3 * MS, 1), (5 * MS, 1)], 1: [NO_WAIT] * 2, 2: [NO_WAIT], 3: [(3 * MS, 2)]}
        if recorded == 4 else {0: [UNKNOWN] * 2, 1: [UNKNOWN] * 2, 2: [UNKNOWN]})


@pytest.mark.parametrize("made", [1, 2])
def test_without_ids_only_a_single_communicator_is_matched(made):
    ranks = job(2, SECOND)
    for i in range(made):
        members = communicator(ranks, None, i * MS)
    step(members, 10 * MS)
    assert kernels(merged(ranks))[0] == [(3 * MS, 1) if made == 1 else UNKNOWN]


def test_threads_take_turns_on_a_communicator():
    ranks, a, b = two()
    worker = Member(ranks[0], WORLD_ID, 0, 2, thread=1)
    for i, member in enumerate([a, worker, a]):
        step([member, b], (i + 1) * 10 * MS, delay=(i + 1) * MS)
    assert kernels(merged(ranks))[0] == [(MS, 1), (2 * MS, 1), (3 * MS, 1)]


def test_a_rank_with_two_gpus_in_one_group_or_a_thread_each():
    ranks = job(2, SECOND)
    a, b, c, d = [Member(ranks[i // 2], 9, i, 4, gpu=i % 2, thread=int(i == 3))
                  .describe(i * MS, has_id=i > 1) for i in range(4)]
    for time in 10 * MS, 20 * MS:
        a.group([a.call("ncclAllReduce")] * 2, (time, time + 6 * MS, 0),
                (time + MS, time + 6 * MS, 1))
        c.all_reduce(time + 2 * MS, time + 6 * MS)
        d.all_reduce(time + 5 * MS, time + 6 * MS, called=time)
    assert kernels(merged(ranks)) == {0: [(5 * MS, 1), (4 * MS, 1)] * 2,
                                      1: [(3 * MS, 1), NO_WAIT] * 2}


@pytest.mark.parametrize("comms", [1, 2])
def test_replays_are_matched_if_one_communicator_was_captured(comms):
    ranks, a, b = two()
    for i, members in enumerate([(a, b), communicator(ranks, 3, MS) if comms == 2 else (a, b)]):
        for member in members:
            member.all_reduce((5 + i) * MS, None)
    a.replay((10 * MS, 13 * MS), (14 * MS, 19 * MS))
    b.replay((12 * MS, 13 * MS), (18 * MS, 19 * MS))
    step([a, b], 30 * MS)
    replayed = [(2 * MS, 1), (4 * MS, 1)] if comms == 1 else [UNKNOWN] * 2
    assert kernels(merged(ranks))[0] == [*replayed, (3 * MS, 1)]


def test_calls_outside_the_capture_keep_their_places():
    ranks = job(2, SECOND)
    a, b = [Member(rank, 9, rank.rank, 2) for rank in ranks]
    for member, start, skipped in (a, 5 * MS, 70), (b, 15 * MS, 71):
        member.rank.attributes["capture_start_ns"] = member.rank.clock(start)
        member.skip(0, Skip.MEMBER, 2, member.place)
        member.skip(start - 1, Skip.COLLECTIVE, skipped)
    a.skip(MS, Skip.SEND, 4, 1)
    b.skip(MS, Skip.RECV, 3, 0)
    a.all_reduce(10 * MS, 14 * MS)
    step([a, b], 20 * MS)
    b.alone(30 * MS, 31 * MS, b.recv(0))
    b.alone(32 * MS, 41 * MS, b.recv(0))
    a.alone(40 * MS, 41 * MS, a.send(1))
    assert kernels(merged(ranks)) == {0: [UNKNOWN, (3 * MS, 1), NO_WAIT],
                                      1: [NO_WAIT, UNKNOWN, (8 * MS, 0)]}


def test_a_group_that_ends_outside_the_capture_does_not_take_the_next_kernel():
    ranks, a, b = two()
    a.emit(MS, 2 * MS, Call("ncclGroupStart", None))
    a.emit(3 * MS, 4 * MS, a.call("ncclAllReduce"))
    add_rows(ranks[0], "capture_gaps", start_ns=ranks[0].clock(5 * MS), duration_ns=5 * MS)
    b.all_reduce(6 * MS, 8 * MS)
    step([a, b], 20 * MS)
    assert kernels(merged(ranks)) == {0: [(3 * MS, 1)], 1: [UNKNOWN, NO_WAIT]}


def two_hosts():
    ranks, a, b = two()
    ranks[1].host = "other"
    ranks[1].clock = lambda time: 5 * 10**12 + time + time // 20_000
    ranks[1].realtime = lambda time: ranks[0].realtime(time) + 7 * MS
    return ranks, a, b


def test_collectives_put_two_hosts_on_one_clock():
    ranks, *members = two_hosts()
    chance, latency = random.Random(1), 20 * US
    delays = [chance.randrange(MS, 5 * MS) for _ in range(98)]
    for i, delay in enumerate(delays):
        time = (i + 1) * 10 * MS
        members[i % 2].all_reduce(time, time + delay + latency)
        members[1 - i % 2].all_reduce(time + delay, time + delay + latency)
    timeline = merged(ranks)
    sync = stats(timeline, "clock_sync")[1]
    assert sync["method"] == "messages"
    assert abs(sync["offset_ns"] - 4 * 10**12) <= sync["error_ns"] < 3 * latency
    found = kernels(timeline, ("start_ns", "wait_ns", "wait_error_ns", "late_rank"))
    for i, delay in enumerate(delays):
        (start, wait, error, late), other = found[i % 2][i], found[1 - i % 2][i]
        assert abs(wait - delay) <= error <= sync["error_ns"]
        assert (start + wait, late) == (other[0], 1 - i % 2) and other[1:] == (0, 0, -1)


def test_gpu_times_that_are_a_little_off_do_not_spoil_what_mpi_says_of_the_clocks():
    ranks, a, b = two_hosts()
    for i, time in enumerate(range(10 * MS, SECOND - 10 * MS, 10 * MS)):
        for rank in ranks:
            rank.collective(time, time + 2 * US, i)
        a.all_reduce(time + MS, time + 2 * MS)
        b.all_reduce(time + 2 * MS + 20 * US, time + 3 * MS)
    timeline = merged(ranks)
    sync = stats(timeline, "clock_sync")[1]
    assert abs(sync["offset_ns"] - 4 * 10**12) <= sync["error_ns"] < 10 * US
    assert set(kernels(timeline)[0]) == {UNKNOWN}


def test_broadcasts_from_one_root_bound_the_clock_from_one_side_only():
    ranks, *members = two_hosts()
    for time in range(10 * MS, SECOND, 100 * MS):
        for member in members:
            member.alone(time, time + 20 * MS, member.call("ncclBroadcast", root=0))
    timeline = merged(ranks)
    assert stats(timeline, "clock_sync")[1]["method"] == "realtime"
    assert set(kernels(timeline, ("wait_error_ns",))[0]) == {(-1,)}


def blocked(ranks, ended="signal 9"):
    for rank in ranks:
        rank.attributes.update(ended=ended, gpu_complete=0)
    timeline = File(merged(ranks))
    found = {row.rank: row for row in timeline.rows("blocked")}
    for row in found.values():
        row.waits_for, row.note = timeline.strings[row.waits_for], timeline.strings[row.note]
    return found


@pytest.mark.parametrize("spoilt_by", [None, "exit", "loss", "capture"])
def test_a_killed_job_shows_who_never_called_a_collective(spoilt_by):
    ranks = job(3, SECOND)
    a, b, c = world(ranks)
    step([a, b, c], 10 * MS)
    for time in 20 * MS, 30 * MS:
        a.all_reduce(None, None, called=time)
    b.emit(25 * MS, None, b.call("ncclAllReduce"))
    if spoilt_by == "loss":
        ranks[2].holes.append((50 * MS, 60 * MS, 1))
    if spoilt_by == "capture":
        ranks[2].attributes["capture_end_ns"] = ranks[2].clock(50 * MS)
    found = blocked(ranks, "exit 0" if spoilt_by == "exit" else "signal 9")
    assert {rank: (row.start_ns, row.duration_ns, row.name, row.waits_for, row.state,
                   row.is_certain) for rank, row in found.items()} == ({} if spoilt_by else {
                       0: (20 * MS, 980 * MS, "ncclAllReduce", "2", ABSENT, 1),
                       1: (25 * MS, 975 * MS, "ncclAllReduce", "2", ABSENT, 1)})


def test_a_killed_job_shows_different_collectives_in_one_place():
    ranks, a, b = two()
    step([a, b], 10 * MS)
    a.all_reduce(20 * MS, None)
    b.alone(20 * MS, None, b.call("ncclBroadcast", 8, root=1))
    note = ("collective number 2 is ncclAllReduce of 1024 bytes on rank 0 but ncclBroadcast of "
            "8 bytes with root 1 on rank 1")
    assert {rank: (row.waits_for, row.state, row.note) for rank, row in blocked(ranks).items()} == {
        0: ("1", MISMATCH, note), 1: ("0", MISMATCH, note)}


def test_a_host_that_was_only_ahead_when_it_was_killed_is_not_blocked():
    ranks, a, b = two()
    for member, time in (a, 20 * MS), (b, 20 * MS), (a, 30 * MS):
        member.all_reduce(time, None)
    assert blocked(ranks) == {}
