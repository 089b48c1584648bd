"""Clocks with a planted offset and drift, recovered from the job's own traffic."""
import random

import h5py
import pytest

from planted import EPOCH, Op, job, write
from tools import MS, SECOND, US, gaps, run, stats

HOUR = 3600 * SECOND
BOOT = 10 * HOUR


def set_clock(rank, offset, ppm=0, realtime_error=0, change=None):
    """`change` is a time, and the drift from then on."""
    bend, later_ppm = change or (0, ppm)
    rank.host = f"node{rank.rank}"
    rank.clock = lambda t: BOOT + offset + t + round(
        (ppm * t + (later_ppm - ppm) * max(t - bend, 0)) / 10**6)
    rank.realtime = lambda t: EPOCH + t + realtime_error


class Traffic:
    """Messages between ranks, each taking 2 to 6 microseconds."""

    def __init__(self, size, length, seed=0):
        self.ranks, self.length, self.random = job(size, length), length, random.Random(seed)
        self.messages = []
        set_clock(self.ranks[0], 0)

    def message(self, time, sender, receiver, wait=0):
        end = time + self.random.randint(2 * US, 6 * US)
        self.messages.append((self.ranks[sender].send(time, time + US, receiver),
                              self.ranks[receiver].recv(time - wait, end, sender)))

    def exchange(self, links, rounds=200, both_ways=True, wait=0):
        """Each round, a message along every link and back."""
        for begin in range(5 * MS, self.length - 5 * MS, self.length // rounds):
            for n, (a, b) in enumerate(links):
                self.message(begin + 20 * US * n, a, b, wait)
                if both_ways:
                    self.message(begin + 20 * US * n + 10 * US, b, a)

    def merge(self):
        self.stderr = run("gtmerge", write(self.ranks), "-o", "job.h5").stderr
        return stats("job.h5", "clock_sync")

    def merged_times(self):
        """Each planted call's start and end in the timeline."""
        times = {}
        with h5py.File("job.h5") as file:
            starts, lengths = (file[f"calls/{c}"][:].tolist() for c in ("start_ns", "duration_ns"))
            for rank, first in zip(self.ranks, file["ranks/calls_first"][:].tolist()):
                for row, call in enumerate(sorted(rank.calls, key=lambda c: c.start), first):
                    times[call] = starts[row], starts[row] + lengths[row]
        return times

    def check_order(self):
        times = self.merged_times()
        assert min(times[receive][1] - times[send][0] for send, receive in self.messages) >= 0

    def check_truth(self, largest_error):
        """The error must hold at the job's start, and at every call."""
        rows, times = self.merge(), self.merged_times()
        first = self.ranks[0].calls[0]
        origin = times[first][0] - first.start
        for rank, row in zip(self.ranks, rows):
            assert row["method"] == ("same_host" if rank.host == "node0" else "messages")
            assert row["error_ns"] <= largest_error
            assert abs(row["offset_ns"] - (rank.clock(0) - BOOT)) <= row["error_ns"]
            assert max(abs(times[c][0] - origin - c.start) for c in rank.calls) <= row["error_ns"]
        if self.messages:
            self.check_order()
        assert not self.stderr
        return rows


@pytest.mark.parametrize("offset, ppm, realtime_error", [
    (3 * SECOND, 0, 0), (-5 * HOUR, 200, 0), (7 * HOUR, -200, 40 * MS),
    (-2 * SECOND, 13.5, -HOUR), (0, 0, 90 * SECOND)])
def test_offset_and_drift(offset, ppm, realtime_error):
    traffic = Traffic(2, 4 * SECOND)
    set_clock(traffic.ranks[1], offset, ppm, realtime_error)
    traffic.exchange([(0, 1)])
    assert traffic.check_truth(4 * US)[1]["drift_ppm"] == pytest.approx(ppm, abs=2)


@pytest.mark.parametrize("length, share, before, after", [
    (10, 0.5, 50, -50), (10, 0.37, 200, -200), (100, 0.81, -20, 20), (100, 0.4137, 70, -90),
    (100, 0.3, 5, 5.3), (1000, 0.62, 10, 12)])
def test_drift_that_changes(length, share, before, after):
    traffic = Traffic(2, length * SECOND)
    set_clock(traffic.ranks[1], SECOND, before, change=(int(share * length * SECOND), after))
    traffic.exchange([(0, 1)], rounds=2000)
    # Around the bend, the drift may be anything for about as long as two bounds lie apart.
    traffic.check_truth(20 * US + abs(after - before) * 10 * US)


@pytest.mark.parametrize("size, seed", [(5, 0), (5, 4), (5, 10), *((2, n) for n in range(10))])
def test_ring_of_hosts_whose_drifts_all_change(size, seed):
    traffic = Traffic(size, 100 * SECOND, seed)
    rng = traffic.random
    for rank in traffic.ranks[1:]:
        change = rng.randrange(traffic.length), rng.uniform(-200, 200)
        set_clock(rank, rng.randint(-HOUR, HOUR), rng.uniform(-200, 200), change=change)
    traffic.exchange([(n, (n + 1) % size) for n in range(size)], rounds=500)
    traffic.check_truth(10 * MS)


LAYOUTS = {
    "chain": (4, [(0, 3), (3, 1), (1, 2)]),
    "ring": (16, [(n, (n + 1) % 16) for n in range(16)]),
    "grid": (25, [(n, n + 1) for n in range(25) if n % 5 < 4] + [(n, n + 5) for n in range(20)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_hosts_linked_through_others(layout):
    size, links = LAYOUTS[layout]
    traffic = Traffic(size, 2 * SECOND)
    rng = traffic.random
    for rank in traffic.ranks[1:]:
        set_clock(rank, rng.randint(-HOUR, HOUR), rng.uniform(-200, 200), rng.randint(-MS, MS))
    traffic.exchange(links, rounds=60)
    traffic.check_truth(30 * US)


def test_ring_with_traffic_in_one_direction_stays_in_order():
    traffic = Traffic(6, 2 * SECOND)
    rng = traffic.random
    for rank in traffic.ranks[1:]:
        set_clock(rank, rng.randint(-HOUR, HOUR), rng.uniform(-200, 200), rng.randint(-MS, MS))
    traffic.exchange([(n, (n + 1) % 6) for n in range(6)], both_ways=False)
    traffic.merge()
    traffic.check_order()
    assert not traffic.stderr


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("code", [Op.BARRIER, Op.TO_ALL])
def test_collectives_alone(size, code):
    traffic = Traffic(size, SECOND)
    rng = traffic.random
    for rank in traffic.ranks:
        if rank.rank:
            set_clock(rank, rng.randint(-HOUR, HOUR), rng.uniform(-50, 50), 7 * MS)
        for n, time in enumerate(range(MS, SECOND - MS, 10 * MS)):
            rank.collective(time - rng.randint(0, 20 * US), time + rng.randint(US, 3 * US), n, code)
    traffic.check_truth(10 * US)


def test_ranks_of_one_host_are_not_shifted():
    traffic = Traffic(4, SECOND)
    for rank, leader in zip(traffic.ranks, (0, 1, 0, 1)):
        set_clock(rank, leader * HOUR, leader * 30, rank.rank * MS)
        rank.host = f"node{leader}"
    traffic.exchange([(2, 3), (0, 2), (1, 3)])
    rows = traffic.check_truth(4 * US)
    assert [row["offset_ns"] for row in rows] == [0, rows[1]["offset_ns"]] * 2
    assert rows[2]["error_ns"] == 0


@pytest.mark.parametrize("attribute", ["boot_id", "time_namespace"])
def test_same_name_is_not_the_same_clock(attribute):
    traffic = Traffic(2, SECOND)
    set_clock(traffic.ranks[1], 9 * SECOND)
    traffic.ranks[1].host = "node0"
    traffic.ranks[1].attributes[attribute] = "another"
    traffic.exchange([(0, 1)])
    assert traffic.merge()[1]["offset_ns"] == pytest.approx(9 * SECOND, abs=4 * US)


def test_empty_allreduce_says_nothing():
    traffic = Traffic(2, SECOND)
    set_clock(traffic.ranks[1], HOUR, 20)
    traffic.exchange([(0, 1)], rounds=100)
    for rank, time in zip(traffic.ranks, (101 * MS, 109 * MS)):
        rank.collective(time, time + 100, 0, size=0)
    traffic.check_truth(4 * US)


def test_no_traffic():
    traffic = Traffic(2, 2 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 40, realtime_error=3 * MS)
    row = traffic.merge()[1]
    assert (row["method"], row["error_ns"]) == ("realtime", None)
    assert row["offset_ns"] == pytest.approx(HOUR - 3 * MS, abs=US)
    assert row["drift_ppm"] == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize("link", [(0, 1), (1, 0)])
@pytest.mark.parametrize("realtime_error", [-30 * MS, 30 * MS])
def test_one_way_traffic(link, realtime_error):
    traffic = Traffic(2, 2 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 100, realtime_error)
    traffic.exchange([link], both_ways=False, wait=MS)
    row = traffic.merge()[1]
    assert (row["method"], row["error_ns"]) == ("realtime", None)
    assert abs(row["offset_ns"] - HOUR) <= abs(realtime_error) + 5 * US
    traffic.check_order()
    assert gaps("job.h5")[link[1]]["wait_error_ns"] is None


def test_contradictory_traffic():
    traffic = Traffic(2, SECOND)
    a, b = traffic.ranks
    set_clock(b, HOUR, realtime_error=MS)
    for time in range(10 * MS, SECOND, 10 * MS):
        for sender, receiver, at in [(a, b, time), (b, a, time + MS)]:
            sender.send(at, at + US, receiver.rank)
            receiver.recv(at - 300 * US, at - 200 * US, sender.rank)
    row = traffic.merge()[1]
    assert (row["method"], row["error_ns"]) == ("realtime", None)
    assert row["offset_ns"] == pytest.approx(HOUR, abs=2 * MS)
    assert "clock" in traffic.stderr


@pytest.mark.parametrize("seed", range(3))
def test_wait_lies_within_its_error(seed):
    traffic = Traffic(3, 2 * SECOND, seed)
    for rank in traffic.ranks[1:]:
        set_clock(rank, rank.rank * HOUR, traffic.random.uniform(-200, 200), 5 * MS)
    traffic.exchange([(0, 1), (1, 2)], rounds=100)
    late = range(15 * MS, 2 * SECOND - 15 * MS, 20 * MS)
    for time in late:
        traffic.message(time, 1, 2, wait=3 * MS)
    traffic.check_truth(8 * US)
    row = gaps("job.h5")[2]
    assert abs(row["mpi_wait_ns"] - len(late) * 3 * MS) <= row["wait_error_ns"]
    assert 0 < row["wait_error_ns"] <= 2 * len(late) * 12 * US
