"""Time for which capture was off, or whose GPU records were held back, is never idle."""
import h5py
import numpy as np
import pytest

from planted import Cuda, Kind, Op, job, op, write, write_column
from tools import US, gaps, prose, stats


def captured(ranks, **times):
    """Writes the job; rank N captured from the first to the second of rankN, the third to the
    fourth, and so on."""
    edges = {rank.rank: [rank.clock(time) for time in times[f"rank{rank.rank}"]]
             for rank in ranks if f"rank{rank.rank}" in times}
    for number, at in edges.items():
        ranks[number].attributes.update(capture_start_ns=at[0], capture_end_ns=at[-1])
    write(ranks)
    for number, at in edges.items():
        stops, starts = np.array(at[1:-1:2], np.int64), np.array(at[2::2], np.int64)
        with h5py.File(f"run/{number}.h5", "r+") as file:
            write_column(file, "capture_gaps/start_ns", stops)
            write_column(file, "capture_gaps/duration_ns", starts - stops)
    return "run"


def split(row):
    return [row[f"{name}_ns"] for name in ("window", "gpu_busy", "gpu_idle", "gpu_unknown")]


def test_window_is_cut_to_the_capture_and_its_gaps_are_unknown():
    a, b = ranks = job(2, 1000)
    for rank in ranks:
        for start, end in (50, 150), (280, 320), (750, 950):
            rank.kernel(start, end)
    a.range(10, None, "main")
    first, second = gaps(captured(ranks, rank0=(100, 300, 700, 900)))
    assert split(first) == [800, 50 + 40 + 150, 130 + 50, 380]
    assert first["note"].startswith("capture was off") and "records stop" not in first["note"]
    assert split(second) == [900, 340, 560, 0]
    cause, = gaps("run", "--by", "cause", "--ranks", 0)
    assert (cause["range"], cause["idle_ns"]) == ("main", 180)
    assert (first["capture_off_ns"], second["capture_off_ns"]) == (400, 0)
    assert "idle for 45% of the captured time (400 ns)" in overview("--ranks", 0)


def overview(*flags):
    return prose("gtgaps", "run", *flags)


def stepping(rank_0, rank_1):
    """Rank 0 waits for half of each step of 100 us."""
    ranks = job(2, 10000 * US)
    for rank, (start, end) in zip(ranks, (rank_0, rank_1)):
        rank.mpi(0, 10, "MPI_Init", Kind.INIT)
        for step in range(start, end):
            rank.collective((step * 100 + 50 + 50 * rank.rank) * US, (step + 1) * 100 * US, step)
    captured(ranks, **{f"rank{rank}": [step * 100 * US for step in steps]
                       for rank, steps in enumerate((rank_0, rank_1))})
    return overview()


def test_delay_is_no_start_up():
    text = stepping((80, 90), (80, 90))
    assert "for 25% of the window (1.00 ms)" in text
    assert "Start-up" not in text and "different times" not in text


def test_ranks_that_were_captured_at_different_times():
    text = stepping((10, 60), (50, 100))
    assert "between 5% and 25%" in text and "different times" in text and "Start-up" not in text
    assert "different times" not in overview("--from", "5ms", "--to", "6ms")


def test_shared_gpu_is_unknown_while_one_of_its_ranks_is_not_captured():
    a, b = ranks = job(2, 1000)
    a.uuids[0] = b.uuids[0] = "GPU-shared"
    a.kernel(100, 200)
    a.kernel(800, 900)
    b.kernel(450, 500)
    row, = gaps(captured(ranks, rank1=(400, 600)), "--by", "device")
    assert split(row) == [800, 250, 150, 400]


@pytest.mark.parametrize("times, wait, unmatched", [
    ((0, 300), 200, 350), ((0, 50), 0, 550), ((0, 20, 30, 1000), 500, 0)])
def test_partner_that_may_have_come_while_not_captured(times, wait, unmatched):
    a, b = ranks = job(2, 1000)
    a.send(100, 650, 1)
    request = b.irecv(10, 15, 0)
    if times[-1] > 600:
        b.wait(600, 660, request)
    row, = stats(captured(ranks, rank1=times), "mpi_wait_sum", "--ranks", 0)
    assert (row["mpi_wait_ns"], row["mpi_unmatched_ns"]) == (wait, unmatched)


def test_thread_that_an_uncaptured_one_may_have_overtaken_has_an_error():
    errors = []
    for skipped_at in (190, 210):
        a, b = ranks = job(2, 1000)
        a.send(150, 200, 1)
        a.skips.append((skipped_at, 220, 1, op(Op.SEND, 1)))
        b.recv(100, 300, 0)
        errors.append(gaps(write(ranks))[1]["wait_error_ns"])
    assert errors == [150, 0]


def test_gaps_behind_a_kernel_that_was_held_back_are_unknown():
    a, = ranks = job(1, 1000)
    for start in (100, 300, 500, 700):
        a.kernel(start, start + 50, launch=a.cuda(start - 10, start, Cuda.LAUNCH, submits=True))
    a.attributes.update(ended="signal 9", gpu_complete=0, gpu_known_ns=a.clock(400))
    assert split(gaps(write(ranks))[0]) == [650, 200, 200, 250]
