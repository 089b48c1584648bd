"""Threads that post on one channel at once, where MPI leaves the order open."""
import math
import random

import pytest

from planted import Kind, Op, job, merged, op
from tools import US, gaps, seed_count, stats
from traces import File

SEEDS = range(seed_count(12))
UNMATCHED = 2  # as calls/cause


def send(rank, thread, start, end, size=8):
    return rank.mpi(start, end, "MPI_Send", Kind.OTHER, op(Op.SEND, 1, size=size), thread=thread)


def receive(rank, thread, start, end, size=8):
    return rank.mpi(start, end, "MPI_Recv", Kind.WAIT, op(Op.RECV, 0, size=size), thread=thread)


def judged(ranks, most_unmatched=0):
    """Each matched call's wait and error, by rank, thread and start."""
    merged(ranks)
    assert stats("job.h5", "mpi_msg_matrix")[0]["unmatched"] <= most_unmatched
    timeline = File("job.h5")
    calls = timeline.rows("calls")
    return {(rank.rank, call.thread, call.start_ns): (call.wait_ns, call.wait_error_ns)
            for rank in timeline.rows("ranks")
            for call in calls[rank.calls_first:rank.calls_first + rank.calls_count]
            if call.cause != UNMATCHED}


@pytest.mark.parametrize("sizes, waits", [
    ((8, 8), [(200, 300), (490, 300)]), ((16, 8), [(500, 0), (190, 0)])])
def test_two_receives_at_once(sizes, waits):
    """Either may have got the first message, unless its size tells."""
    a, b = ranks = job(2, 1000)
    send(a, 0, 300, 310)
    send(a, 0, 600, 610, sizes[0])
    receive(b, 0, 100, 700, sizes[0])
    receive(b, 1, 110, 700, sizes[1])
    found = judged(ranks)
    assert [found[1, 0, 100], found[1, 1, 110]] == waits
    assert gaps("job.h5")[1]["wait_error_ns"] == sum(error for _, error in waits)


def test_receive_that_ended_first_has_overtaken():
    a, b = ranks = job(2, 1000 * US)
    send(a, 0, 300 * US, 301 * US)
    send(a, 0, 600 * US, 601 * US)
    receive(b, 0, 100 * US, 610 * US)
    receive(b, 1, 110 * US, 310 * US)
    found = judged(ranks)
    assert found[1, 0, 100 * US][0] == 500 * US and found[1, 1, 110 * US] == (190 * US, 0)


def test_threads_that_take_turns_leave_no_doubt():
    a, b = ranks = job(2, 1000)
    for thread, time in enumerate((100, 400)):
        receive(b, thread, time, time + 200)
        send(a, 1 - thread, time + 150, time + 160)
    found = judged(ranks)
    assert found[1, 0, 100] == found[1, 1, 400] == (150, 0)


def simulate(ranks, rng, count):
    """Each call takes its place at a hidden moment. Gives the true pairs."""
    free_at = [[0] * rng.randint(1, 4) for _ in ranks]
    placed, pairs = [0, 0], []
    sizes = rng.choice([[8], [8, 16], range(1, 1000)])
    for _ in range(count):
        turns = []
        for side, threads in enumerate(free_at):
            # The last thread is sometimes off its core, in a call, for hundreds of messages.
            awake = range(len(threads) - (len(threads) > 2 and rng.random() > 0.002))
            thread = min(awake, key=lambda t: threads[t] + rng.randrange(50 * US))
            start = threads[thread] + rng.randint(1, rng.choice([1, 10, 100]) * US)
            placed[side] = max(placed[side], start) + rng.randint(1, 5 * US)
            turns.append((thread, start))
        size = rng.choice(sizes)
        for side, (thread, start) in enumerate(turns):
            lag = 30_000 if thread == 2 == len(free_at[side]) - 1 else 60
            free_at[side][thread] = max(placed[:side + 1]) + rng.randint(1, lag * US)
        pairs.append([post(rank, thread, start, threads[thread], size) for post, rank, threads, (
            thread, start) in zip((send, receive), ranks, free_at, turns)])
    return pairs


@pytest.mark.parametrize("seed", SEEDS)
def test_true_wait_lies_within_the_error(seed):
    ranks = job(2, 10**9)
    pairs = simulate(ranks, random.Random(seed), 1500)
    found = judged(ranks, most_unmatched=3)  # the matcher sees only a few hundred at a time
    for sent, got in pairs:
        late_receiver = got.start - sent.start if got.start < sent.end else 0
        for rank, call, truth in ((0, sent, late_receiver), (1, got, sent.start - got.start)):
            wait, error = found.get((rank, call.thread, call.start), (0, math.inf))
            assert abs(wait - max(truth, 0)) <= error, (rank, call)
