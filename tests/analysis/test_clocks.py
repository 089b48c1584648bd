"""Clocks with a planted offset and drift, recovered from the job's own traffic."""
import random

import h5py
import pytest

from planted import EPOCH, Op, job, write
from tools import MS, SECOND, US, gaps, run, seed_count, stats

HOUR = 3600 * SECOND
BOOT = 10 * HOUR
SEEDS = range(seed_count(2))
SLOWEST = 6 * US  # message


def set_clock(rank, offset, ppm=0, realtime_error=0, change=None):
    """`change` is a time, and the drift from then on."""
    bend, later_ppm = change or (0, ppm)
    rank.host = f"node{rank.rank}"
    rank.clock = lambda t: BOOT + offset + t + round(
        (ppm * t + (later_ppm - ppm) * max(t - bend, 0)) / 10**6)
    rank.realtime = lambda t: EPOCH + t + realtime_error


def correct_realtime(rank, error, begin, ppm=None):
    """CLOCK_REALTIME is off by `error` until NTP steps it right at `begin`, or slews it so."""
    def left(t):
        share = 1 if ppm is None else min((t - begin) * ppm / 10**6 / abs(error), 1)
        return error if t < begin else round(error * (1 - share))
    rank.realtime = lambda t: EPOCH + t + left(t)


def capture(rank, begin, end):
    rank.captured_from = begin
    rank.attributes.update(capture_start_ns=rank.clock(begin), capture_end_ns=rank.clock(end))


def ring(size):
    return [(n, (n + 1) % size) for n in range(size)]


class Traffic:
    """Messages between ranks, each taking 2 to 6 microseconds."""

    def __init__(self, size, length, seed=0):
        self.ranks, self.length, self.random = job(size, length), length, random.Random(seed)
        self.messages = []
        set_clock(self.ranks[0], 0)

    def message(self, time, sender, receiver, wait=0):
        end = time + self.random.randint(2 * US, SLOWEST)
        self.messages.append((self.ranks[sender].send(time, time + US, receiver),
                              self.ranks[receiver].recv(time - wait, end, sender)))

    def scatter_clocks(self, changing=False):
        """Hours apart and up to 200 ppm off, with CLOCK_REALTIME good to a few milliseconds."""
        rng = self.random
        for rank in self.ranks[1:]:
            change = (rng.randrange(self.length // 10, self.length * 9 // 10),
                      rng.uniform(-200, 200)) if changing else None
            set_clock(rank, rng.randint(-5 * HOUR, 5 * HOUR), rng.uniform(-200, 200),
                      rng.randint(-5 * MS, 5 * MS), change)

    def exchange(self, links, rounds=200, both_ways=True, wait=0, span=None, apart=20 * US):
        """Each round, a message along every link and back."""
        first, last = span or (0, self.length)
        for begin in range(first + 5 * MS, last - 5 * MS - apart * len(links),
                           (last - first) // rounds):
            for n, (a, b) in enumerate(links):
                self.message(begin + apart * n, a, b, wait)
                if both_ways:
                    self.message(begin + apart * n + 10 * US, b, a)

    def mark(self, span=None, ranks=None):
        """Calls that bound nothing, to see the clocks between the messages too."""
        first, last = span or (0, self.length)
        for rank in ranks or self.ranks:
            for n in range(41):
                time = first + (last - first - 1) * n // 40
                rank.mpi(time, time + 1, "MPI_Comm_rank", thread=1)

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

    def misplacement(self):
        """For each rank, how far its calls lie from where rank 0's clock would put them."""
        times, common = self.merged_times(), self.ranks[0].clock
        first = self.ranks[0].calls[0]
        origin = times[first][0] - common(first.start)
        return [max(abs(times[c][0] - origin - common(c.start)) for c in rank.calls)
                for rank in self.ranks]

    def check_truth(self, largest_error):
        """The error must hold for the offset, and at every call."""
        rows = self.merge()
        for rank, row, off in zip(self.ranks, rows, self.misplacement()):
            assert row["method"] == ("same_host" if rank.host == "node0" else "messages")
            assert off <= row["error_ns"] <= largest_error
            time = getattr(rank, "captured_from", 0)
            offset = rank.clock(time) - self.ranks[0].clock(time)
            assert abs(row["offset_ns"] - offset) <= row["error_ns"]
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
    traffic.mark()
    # Around the bend, the drift may be either for as long as two chosen bounds lie apart.
    traffic.check_truth(2 * SLOWEST + abs(after - before) * max(length / 256, 0.5) * US)


@pytest.mark.parametrize("both_ways", [True, False])
@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("seed", SEEDS)
def test_ring_of_hosts_whose_drifts_all_change(size, both_ways, seed):
    traffic = Traffic(size, 100 * SECOND, seed)
    traffic.scatter_clocks(changing=True)
    set_clock(traffic.ranks[0], 0, 60, change=(45 * SECOND, -40))
    traffic.exchange(ring(size), rounds=500, both_ways=both_ways)
    traffic.mark()
    traffic.check_truth(400 * US)  # 500 ppm for as long as two rounds lie apart, four times


@pytest.mark.parametrize("seed", SEEDS)
def test_host_that_starts_late(seed):
    traffic = Traffic(2, 10 * SECOND, seed)
    set_clock(traffic.ranks[1], HOUR, 200)
    traffic.ranks[1].start = 8 * SECOND
    traffic.exchange([(0, 1)], span=(8 * SECOND, 10 * SECOND))
    traffic.check_truth(10 * SLOWEST)


# Hosts, links, and the most links between host 0 and another.
LAYOUTS = {
    "chain": (4, [(0, 3), (3, 1), (1, 2)], 3),
    "ring": (16, ring(16), 8),
    "grid": (25, [(n, n + 1) for n in range(25) if n % 5 < 4] + [(n, n + 5) for n in range(20)], 8),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_hosts_linked_through_others(layout):
    size, links, hops = LAYOUTS[layout]
    traffic = Traffic(size, 2 * SECOND)
    traffic.scatter_clocks()
    traffic.exchange(links, rounds=60)
    traffic.mark()
    traffic.check_truth(hops * SLOWEST)


@pytest.mark.parametrize("size, apart", [(3, 20 * US), (3, 6 * MS), (12, MS)])
@pytest.mark.parametrize("seed", SEEDS)
def test_ring_of_one_way_links_bounds_both_sides(size, apart, seed):
    traffic = Traffic(size, 2 * SECOND, seed)
    traffic.scatter_clocks()
    order = traffic.random.sample(range(size), size)
    traffic.exchange([(order[a], order[b]) for a, b in ring(size)], 100, False, apart=apart)
    traffic.mark()
    traffic.check_truth(size * SLOWEST)


def test_one_loose_barrier_does_not_hide_a_ring():
    traffic = Traffic(4, 2 * SECOND)
    traffic.scatter_clocks()
    for rank in traffic.ranks:
        rank.collective(MS, 4 * MS, 0, Op.BARRIER)
    traffic.exchange(ring(4), both_ways=False)
    traffic.check_truth(4 * SLOWEST)


def test_drift_changes_where_a_neighbour_cannot_see_it():
    """Host 1 hears from host 0 only at first, and then from host 2, which knows better."""
    traffic = Traffic(3, 10 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 100, change=(5 * SECOND, -100))
    set_clock(traffic.ranks[2], -HOUR, 30)
    traffic.exchange([(0, 1)], span=(0, 4 * SECOND))
    traffic.exchange([(0, 2), (1, 2)], span=(4 * SECOND, 10 * SECOND))
    traffic.check_truth(10 * SLOWEST)


def test_hosts_tied_to_each_other_but_not_to_the_first():
    traffic = Traffic(3, 2 * SECOND)
    traffic.scatter_clocks()
    traffic.exchange([(1, 2)], rounds=100, wait=MS)
    assert [row["error_ns"] for row in traffic.merge()] == [0, None, None]
    row = gaps("job.h5")[2]
    assert abs(row["mpi_wait_ns"] - 100 * MS) <= row["wait_error_ns"] <= 100 * SLOWEST


@pytest.mark.parametrize("length", [10 * SECOND, 50 * MS])
def test_short_capture_of_a_long_run(length):
    traffic, span = Traffic(3, HOUR), (HOUR // 2, HOUR // 2 + length)
    for rank, ppm in zip(traffic.ranks, (0, 200, -70)):
        set_clock(rank, rank.rank * HOUR, ppm - rank.rank, change=(HOUR // 4, ppm))
        capture(rank, *span)
    traffic.exchange([(0, 1), (1, 2)], span=span)
    traffic.mark(span)
    rows = traffic.check_truth(2 * SLOWEST)
    for row, ppm in zip(rows, (0, 200, -70)):
        assert abs(row["drift_ppm"] - ppm) <= 2 * row["error_ns"] / length * 10**6 + 0.01
    # Times count from the job's start, which is less sure: 2 ppm were missed for 15 minutes.
    assert min(traffic.merged_times().values())[0] == pytest.approx(span[0], abs=2 * MS)


def test_hosts_that_capture_at_different_times():
    """What host 1 does not know of its drift grows on the way to host 2's later capture."""
    traffic = Traffic(3, 1000 * SECOND)
    traffic.scatter_clocks()
    spans = [(a * SECOND, b * SECOND) for a, b in ((100, 102), (100, 122), (120, 122))]
    for rank, span in zip(traffic.ranks, spans):
        capture(rank, *span)
        traffic.mark(span, [rank])
    traffic.exchange([(0, 1)], span=spans[0])
    traffic.exchange([(1, 2)], span=spans[2])
    assert traffic.check_truth(20 * SLOWEST)[2]["error_ns"] > 10 * 2 * 2 * US


@pytest.mark.parametrize("later_ppm", [80, 80.5, -120])
def test_repeated_captures_with_long_pauses(later_ppm):
    traffic = Traffic(2, HOUR)
    set_clock(traffic.ranks[1], HOUR, 80, change=(1530 * SECOND, later_ppm))
    for rank in traffic.ranks:
        capture(rank, 100 * SECOND, 3401 * SECOND)
    for begin in range(100 * SECOND, 3401 * SECOND, 100 * SECOND):
        traffic.exchange([(0, 1)], rounds=20, span=(begin, begin + SECOND))
    traffic.mark((1500 * SECOND, 1600 * SECOND))
    traffic.check_truth(3 * SLOWEST + abs(later_ppm - 80) * 100 * US)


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


# By how much CLOCK_REALTIME is off, when NTP acts, and how fast if it slews.
CORRECTIONS = {
    "step back": (HOUR, 7 * SECOND, None), "step forward": (-700 * MS, 19 * SECOND, None),
    "tiny step": (100 * US, 3 * SECOND, None), "adjtime": (7 * MS, 2 * SECOND, 500),
    "chrony": (-200 * MS, 9 * SECOND, 83333), "slow slew": (300 * US, 7 * SECOND, 50)}


@pytest.mark.parametrize("host", [0, 1])
@pytest.mark.parametrize("kind", CORRECTIONS)
def test_ntp_spoils_neither_place_nor_rate(kind, host):
    traffic = Traffic(2, 20 * SECOND)
    set_clock(traffic.ranks[0], 0, -30)
    set_clock(traffic.ranks[1], HOUR, 70)
    correct_realtime(traffic.ranks[host], *CORRECTIONS[kind])
    traffic.mark()
    row = traffic.merge()[1]
    assert (row["method"], row["error_ns"]) == ("realtime", None)
    assert row["offset_ns"] == pytest.approx(HOUR, abs=US)
    assert row["drift_ppm"] == pytest.approx(100, abs=0.1)
    assert max(traffic.misplacement()) < US


@pytest.mark.parametrize("host", [0, 1])
def test_step_that_makes_realtime_wrong(host):
    traffic = Traffic(2, 2 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 70)
    traffic.ranks[host].realtime = lambda t: EPOCH + t + (HOUR if t > 700 * MS else 0)
    traffic.mark()
    assert traffic.merge()[1]["offset_ns"] == pytest.approx(HOUR, abs=US)
    assert max(traffic.misplacement()) < US


@pytest.mark.parametrize("years", [80, 200])
def test_host_whose_date_is_absurd_still_has_its_figures(years):
    ranks = job(2, SECOND)
    for rank in ranks:
        rank.kernel(MS, 3 * MS)
    ranks[1].host = "other"
    ranks[1].realtime = lambda time: EPOCH + time + years * 365 * 24 * HOUR
    assert [row["gpu_busy_ns"] for row in gaps(write(ranks))] == [2 * MS, 2 * MS]


def test_realtime_follows_a_change_of_drift():
    traffic = Traffic(2, 100 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 150, change=(62 * SECOND, -150))
    traffic.mark()
    traffic.merge()
    assert max(traffic.misplacement()) < 300 * US  # 300 ppm for the second between two knots


@pytest.mark.parametrize("host", [0, 1])
def test_no_error_rests_on_realtime(host):
    """The traffic is too brief to show that one CLOCK_REALTIME is slewed throughout."""
    traffic = Traffic(2, 4 * SECOND)
    set_clock(traffic.ranks[1], HOUR, 20)
    correct_realtime(traffic.ranks[host], SECOND, 0, 100)
    traffic.exchange([(0, 1)], rounds=50, span=(2 * SECOND, 2 * SECOND + 20 * MS))
    traffic.mark()
    traffic.check_truth(2 * MS)


@pytest.mark.parametrize("changing", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_one_way_pipeline_of_hosts_without_ntp(changing, seed):
    traffic = Traffic(12, 20 * SECOND, seed)
    traffic.scatter_clocks(changing)
    for rank in traffic.ranks[1:]:
        lead = EPOCH - rank.clock(0) + traffic.random.randint(-SECOND, SECOND)
        rank.realtime = lambda t, clock=rank.clock, lead=lead: clock(t) + lead
    order = traffic.random.sample(range(12), 12)
    traffic.exchange([*zip(order, order[1:]), (order[0], order[-1])], 50, both_ways=False)
    assert {(row["method"], row["error_ns"]) for row in traffic.merge()[1:]} == {("realtime", None)}
    traffic.check_order()
    assert not traffic.stderr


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


def test_contradictory_ring():
    """Each link is one-way and sound by itself, but a message goes round in less than no time."""
    traffic = Traffic(4, SECOND)
    traffic.scatter_clocks()
    traffic.exchange([(0, 3)])
    for time in range(12 * MS, SECOND - 10 * MS, 10 * MS):
        for a, b in ring(3):
            traffic.ranks[a].send(time + a * MS, time + a * MS + US, b)
            traffic.ranks[b].recv(time + a * MS - 300 * US, time + a * MS - 200 * US, a)
    rows = traffic.merge()
    assert [row["method"] for row in rows] == ["same_host", "realtime", "realtime", "messages"]
    assert max(traffic.misplacement()) < 6 * MS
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
