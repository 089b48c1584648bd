"""Tables of several blocks, read whole and through the time index."""
import h5py
import pytest

from planted import BLOCK, Cuda, job, merged
from tools import gaps, stats

STEPS, STEP = 2 * BLOCK + 100, 100
END = STEPS * STEP


@pytest.fixture(scope="module")
def timeline(tmp_path_factory):
    """Each step: queued for 5, busy for 40, then rank 0 waits 30 for rank 1, which computes."""
    folder = tmp_path_factory.mktemp("blocks")
    waiter, late = ranks = job(2, END)
    for rank in ranks:
        # These begin in the first block and reach into the last.
        rank.range(0, END, "whole")
        rank.kernel(0, END, "persistent", gpu=1)
    for at in range(0, END, STEP):
        for rank in ranks:
            rank.kernel(at + 10, at + 50, launch=rank.cuda(at, at + 5, Cuda.LAUNCH, submits=True))
            rank.range(at + 50, at + 90, "halo")
        waiter.recv(at + 50, at + 90, 1)
        late.send(at + 80, at + 85, 0)
    return merged(ranks, folder)


def test_tables_span_blocks(timeline):
    with h5py.File(timeline) as file:
        for table in ("calls", "ranges", "work", "queue", "messages", "device_busy"):
            assert len(file[f"{table}/start_ns"]) > 2 * BLOCK


@pytest.mark.parametrize("first, last", [
    (0, STEPS), (BLOCK // 2 - 1, BLOCK // 2 + 1), (BLOCK - 3, 2 * BLOCK + 3), (STEPS - 1, STEPS)])
def test_window(timeline, first, last):
    flags, steps = ["--from", f"{first * STEP}ns", "--to", f"{last * STEP}ns"], last - first
    assert [(row["gpu_busy_ns"] / steps, row["gpu_idle_ns"] / steps, row["mpi_wait_ns"] / steps)
            for row in gaps(timeline, *flags)] == [
        (40, 60, 30), (100, 0, 30), (40, 60, 0), (100, 0, 0)]
    both = {("cuda_launch", "whole"): 5, ("queued", "whole"): 5, ("host", "whole"): 10}
    for rank, own in enumerate([{("mpi_wait", "halo"): 30, ("mpi_transfer", "halo"): 10},
                                {("host", "halo"): 35, ("mpi_transfer", "halo"): 5}]):
        rows = gaps(timeline, "--by", "cause", "--ranks", rank, *flags)
        assert {(r["cause"], r["range"]): r["idle_ns"] / steps for r in rows} == {**both, **own}
    assert sorted(row["gpu_busy_ns"] / steps
                  for row in gaps(timeline, "--by", "device", *flags)) == [40, 40, 100, 100]
    assert stats(timeline, "mpi_msg_matrix", *flags) == [
        dict(sender=1, receiver=0, messages=steps, bytes=8 * steps, unmatched=0)]


def test_range(timeline):
    row = gaps(timeline, "--range", "halo")[0]
    assert (row["window_ns"], row["gpu_idle_ns"], row["idle_in_mpi_wait_ns"]) == (
        40 * STEPS, 40 * STEPS, 30 * STEPS)
