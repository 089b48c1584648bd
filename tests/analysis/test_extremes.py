"""Jobs beyond the limits of docs/limits.md are refused, and those within them are reported on,
under a cap on memory and processor time that is many times what either takes."""
import os
import resource

import h5py
import pytest

import extremes
from tools import MS, gaps, run, stats

SECONDS, MEMORY = 20, 1 << 30


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if "GT_ASAN_RUNTIME" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


def capped_run(command, path, status=0):
    return run(*command.split(), path, status=status, preexec_fn=capped,
               env={"GTWRAP_THREADS": "2"})


@pytest.mark.parametrize("kind, command, words", [
    (extremes.overlapping_calls, "gtgaps", "over 4096 calls at once"),
    (extremes.nested_ranges, "gtstats -r nvtx_pushpop_trace", "within 4096 or more others"),
    (extremes.gpus, "gtgaps", "over 1,024 GPUs")])
def test_past_a_limit(kind, command, words):
    assert words in capped_run(command, extremes.plant(kind, 4200) + "/0.h5", status=1).stderr


@pytest.mark.parametrize("kind, kernels_ns", [
    (extremes.nested_ranges, 100), (extremes.threads, 100), (extremes.names, 100),
    (extremes.open_wildcards, 0), (extremes.page_faults, 0), (extremes.large_communicators, 0),
    (extremes.deep_stack, 0)])
def test_within_the_limits(kind, kernels_ns):
    n = 20_000
    capped_run("gtmerge", extremes.plant(kind, n))
    capped_run("gtanalyze", "job.h5")
    assert gaps("job.h5")[0]["gpu_busy_ns"] == MS // 2 + 10 * MS + n * kernels_ns


def test_long_name_is_whole():
    rows = stats(extremes.plant(extremes.long_name, 1000), "nvtx_sum")
    assert ":" + "a<b, " * 20_000 in [row["Range"] for row in rows]


def test_times_that_add_up_to_too_much():
    run("gtmerge", extremes.plain_job())
    with h5py.File("job.h5", "r+") as file:
        file["ranks/end_ns"][:] = 2**61
        file["ranks/start_ns"][:] = 0
        file["ranks/gpus_count"][0] = 2
        file["ranks/gpus_count"][1] = 1
    assert "146 years" in capped_run("gtgaps", "job.h5", status=1).stderr
