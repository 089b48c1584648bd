"""Samples, system calls and call sites from a real GPU run, against the program's own timers."""
from pathlib import Path

import pytest

from jacobi import check_planted_delay, own_timers
from tools import gaps, prose, run, stats, unpack

STEPS = 30
DELAYING = ("pretend_to_checkpoint", "now_ns")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    unpack("host-h100.tar.xz", folder)
    run("gtmerge", folder / "run", "-o", folder / "job.h5")
    return folder / "job.h5", (folder / "output.txt").read_text()


def test_blame_names_the_code_of_the_planted_delay(stored):
    job, output = stored
    check_planted_delay(job, output, slow_rank=1)
    named = [row for row in gaps(job, "--by", "blame", "--ranks", 0) if row["detail"] in DELAYING]
    assert {Path(row["file"]).name for row in named} == {"main.c"}
    assert sum(row["gpu_idle_ns"] for row in named) == pytest.approx(
        own_timers(output)[1]["delay"], rel=0.05)
    assert " at main.c:" in prose("gtanalyze", job)


def test_idle_stacks_are_those_of_the_delay(stored):
    job, output = stored
    rows = stats(job, "cpu_idle_stacks", "--ranks", 1, "--range", "iterate")
    samples = sum(row["samples"] for row in rows if DELAYING[0] in row["stack"])
    assert samples / 250 == pytest.approx(own_timers(output)[1]["delay"] / 1e9, rel=0.05)


def test_each_step_launches_from_the_programs_own_line(stored):
    job, _ = stored
    rows = [row for row in stats(job, "cuda_callsite_sum", "--ranks", 0, "--range", "iterate")
            if row["call"] == "cudaLaunchKernel"]
    assert {Path(row["file"]).name for row in rows} == {"solver_cuda.cu"}
    assert sum(row["calls"] for row in rows) == STEPS


@pytest.mark.parametrize("flags", [(), ("--by-rank",)])
def test_people_see_the_name_of_a_sites_file(stored, flags):
    assert " solver_cuda.cu " in prose("gtstats", stored[0], "-r", "cuda_callsite_sum", *flags)
