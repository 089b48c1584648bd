"""cuda_mem_usage on planted traces."""
import random
from itertools import accumulate

import pytest

from planted import Extra, Space, job, write
from tools import MS, run, stats


def rows(*flags):
    return [tuple(row.values()) for row in stats("run", "cuda_mem_usage", *flags)]


def recorded(size=1):
    ranks = job(size, 100 * MS)
    for rank in ranks:
        rank.attributes.update(cuda_extras=int(Extra.ALLOCATIONS), collectors="cuda,nvtx")
    return ranks


def two_blocks():
    """1,000 bytes from 10 ms on, and 500 more from 20 to 30 ms."""
    rank, = recorded()
    rank.allocate(10 * MS, 0xa000, 1000)
    rank.allocate(20 * MS, 0xb000, 500)
    rank.allocate(30 * MS, 0xb000, 500, is_free=True)
    return rank


@pytest.mark.parametrize("seed", range(3))
def test_equals_running_sums(seed):
    chance, ranks, expected = random.Random(seed), recorded(2), []
    places = [(0, Space.DEVICE), (0, Space.MANAGED), (1, Space.DEVICE), (None, Space.PINNED)]
    for rank in ranks:
        for number, (gpu, space) in enumerate(places):
            live, changes = {}, []
            times = sorted(chance.sample(range(1, 100 * MS), 60))
            for time in times:
                address = 16 * number + chance.randrange(1, 9)
                is_free = address in live
                size = live.pop(address) if is_free else live.setdefault(
                    address, chance.randrange(1, 2**36))
                rank.allocate(time, address, size, space, is_free,
                              gpu=chance.randrange(2) if gpu is None else gpu)
                changes.append(-size if is_free else size)
            made, levels = [size for size in changes if size > 0], list(accumulate(changes))
            expected.append((rank.rank, gpu, space.name.lower(), len(made), 60 - len(made),
                             sum(made), max(levels), times[levels.index(max(levels))], levels[-1],
                             None))
    write(ranks)
    assert rows() == expected


@pytest.mark.parametrize("flags, figures", [
    ("--from 15ms", (1, 1, 500, 1500, 20 * MS, 1000)),
    ("--from 25ms --to 28ms", (0, 0, 0, 1500, 25 * MS, 1500)),
    ("--from 40ms", (0, 0, 0, 1000, 40 * MS, 1000)),
    ("--to 20ms", (1, 0, 1000, 1000, 10 * MS, 1000)),
    ("--range step", (0, 0, 0, 1000, 12 * MS, 1000))])
def test_what_came_before_a_window_is_in_use(flags, figures):
    rank = two_blocks()
    rank.range(12 * MS, 14 * MS, "step")
    rank.range(50 * MS, 60 * MS, "step")
    write([rank])
    assert rows(*flags.split()) == [(0, 0, "device", *figures, None)]


@pytest.mark.parametrize("damage, word", [
    (lambda rank: rank.holes.append((5 * MS, 6 * MS, 1)), "lost"),
    (lambda rank: rank.holes.append((5 * MS, 5 * MS, 1)), "lost"),
    (lambda rank: rank.attributes.update(ended="signal 9"), "missing"),
    (lambda rank: rank.allocate(8 * MS, 0xc000, 9, is_free=True), "pair"),
    (lambda rank: rank.allocate(12 * MS, 0xa000, 1000), "pair")])
@pytest.mark.parametrize("flags", [(), ("--from", "15ms")])
def test_missing_records_leave_the_peak_unknown(damage, word, flags):
    rank = two_blocks()
    damage(rank)
    write([rank])
    (*_, peak, when, end, note), = rows(*flags)
    assert (peak, when, end) == (None, None, None)
    assert word in note and "the recorded peak is 1.50 kB" in note


def test_a_kill_after_the_window_takes_nothing_from_it():
    rank = two_blocks()
    rank.attributes.update(ended="signal 9")
    write([rank])
    assert rows("--to", "50ms") == [(0, 0, "device", 2, 1, 1500, 1500, 20 * MS, 1000, None)]


def test_processes_have_their_own_addresses_and_a_free_goes_to_its_gpu():
    rank, = recorded()
    rank.allocate(1 * MS, 0xa000, 100, gpu=1)
    rank.allocate(2 * MS, 0xa000, 50, gpu=1, process=1)
    rank.allocate(3 * MS, 0xa000, 100, is_free=True, gpu=0)
    write([rank])
    (*figures, note), = rows()
    assert figures == [0, 1, "device", 2, 1, 150, 150, 2 * MS, 50] and "processes" in note


def test_finding_and_ranks_that_did_not_record():
    ranks = recorded(3)
    ranks[0].allocate(MS, 1, 2000)
    ranks[1].allocate(2 * MS, 1, 3000, gpu=1)
    ranks[2].attributes["cuda_extras"] = 0
    done = run("gtstats", write(ranks), "-r", "cuda_mem_usage")
    assert done.stdout.startswith(
        "The highest peak is 3.00 kB of device memory, on GPU 1 of rank 1 at 2.00 ms")
    assert "rank 2: it takes gtwrap --cuda-memory-usage" in done.stderr
    assert "--cuda-memory-usage" in run("gtstats", "run", "-r", "cuda_mem_usage", "--ranks",
                                        2).stdout


def test_an_impossible_allocation_is_refused():
    rank, = recorded()
    rank.allocate(MS, 1, 8, space=99)
    done = run("gtstats", write([rank]), "-r", "cuda_mem_usage", status=1)
    assert "has space 99 in row 0" in done.stderr
