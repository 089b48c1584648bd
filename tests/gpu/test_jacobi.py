"""The example on a real GPU, against its own timers and against Nsight Systems."""
import sqlite3
from collections import Counter

import pytest

from jacobi import check_planted_delay, check_snapshots
from needs import needs_nsys
from tools import EXAMPLES, MPIRUN, NSYS, gaps, record, run
from traces import read_table

pytestmark = pytest.mark.gpu
JACOBI = EXAMPLES / "jacobi"


@pytest.mark.parametrize("ranks", [2, 4])
def test_planted_delay_is_the_wait_of_the_others(ranks):
    done = record(ranks, JACOBI, "--size", 4096, "--steps", 40, "--slow-rank", 1, "--delay-ms", 30)
    assert done.stderr == ""
    run("gtmerge", "run", "-o", "job.h5")
    check_planted_delay("job.h5", done.stdout, slow_rank=1)


def test_snapshots_are_right_whoever_writes_them():
    check_snapshots(JACOBI)


def test_result_is_the_same_as_without_gtwrap():
    bare = run(MPIRUN, "-n", 2, JACOBI).stdout.splitlines()[0]
    assert record(2, JACOBI).stdout.splitlines()[0] == bare


@pytest.mark.parametrize("launcher, ranks", [
    ((), 1), (("sh", "-c", '"$@"', "script", MPIRUN, "-n", 2), 2)])
def test_processes_that_only_look_for_gpus_do_no_harm(launcher, ranks):
    """Here MPI's own processes, which list the machine's devices, are recorded too."""
    assert run("gtwrap", "-o", "run/%r", *launcher, JACOBI, "--steps", 5).stderr == ""
    assert [(row["gpu_unknown_ns"], row["note"]) for row in gaps("run")] == [(0, None)] * ranks
    for rank in range(ranks):
        assert sum(work["kind"] == 0 for work in read_table(f"run/{rank}.h5", "gpu")) == 5 + 2


def test_devices_are_those_of_nvidia_smi():
    record(2, JACOBI, "--steps", 5)
    known = run("nvidia-smi", "-L").stdout
    devices = gaps("run", "--by", "device")
    assert devices and all(f"(UUID: {device['gpu_uuid']})" in known for device in devices)


@needs_nsys
def test_counts_and_kernel_time_are_those_of_nsight_systems():
    program = [JACOBI, "--size", 8192, "--steps", 200]
    run(MPIRUN, "-n", 1, NSYS, "profile", "-t", "cuda", "-s", "none", "-o", "peer", *program)
    run(NSYS, "export", "-t", "sqlite", "-o", "peer.sqlite", "peer.nsys-rep")
    record(1, *program)

    peer = sqlite3.connect("peer.sqlite")
    ours = read_table("run/0.h5", "gpu")
    kernels, copies, memsets = ([row for row in ours if row["kind"] == kind] for kind in range(3))
    count, total = peer.execute(
        "select count(*), sum(end - start) from CUPTI_ACTIVITY_KIND_KERNEL").fetchone()
    our_total = sum(row["duration_ns"] for row in kernels)
    print(f"kernels {len(kernels)} / {count}, {our_total} / {total} ns; copies {len(copies)}")
    assert len(kernels) == count
    assert our_total == pytest.approx(total, rel=0.03)
    for rows, table in (copies, "MEMCPY"), (memsets, "MEMSET"):
        sizes = peer.execute(f"select bytes from CUPTI_ACTIVITY_KIND_{table}")
        assert Counter(row["bytes"] for row in rows) == Counter(size for size, in sizes)
