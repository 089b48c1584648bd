"""The reports that look inside kernels, and the advice for ncu: on traces of a real GPU with the
figures of ncu, and on planted ones."""
import json
import shlex
from pathlib import Path

import pytest

import kernels
from kernels import ncu_advice
from planted import Cuda, Frame, job, write
from tools import DATA, MS, gaps, prose, run, stats, unpack


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack("kernels-h200.tar.xz", tmp_path_factory.mktemp("kernels"))


def test_theoretical_occupancy_is_ncus(stored):
    kernels.check_occupancy(stored / "occupancy.h5", stored / "occupancy.csv")
    assert "limited by registers" in prose("gtstats", stored / "occupancy.h5", "-r",
                                           "kernel_launch_sum")


def test_waves_count_a_green_contexts_multiprocessors(stored):
    row, = stats(stored / "green.h5", "kernel_launch_sum")
    assert row["waves"] == 1000 / (16 * 5)


def test_counters_are_ncus(stored):
    kernels.check_metrics(stored / "bounds.h5", stored / "bounds.csv")
    assert "crunch(float*, int) is compute-bound" in prose("gtstats", stored / "bounds.h5")


def test_replay_is_the_profilers_time(stored):
    kernels.check_replay_is_the_profilers(stored / "in_place.h5")


def test_a_shape_that_was_only_replayed_has_no_theoretical_occupancy(stored):
    rows = stats(stored / "in_place.h5", "kernel_launch_sum:base")
    assert {row["grid"] for row in rows if row["occupancy_pct"] is None} == {"3x1x1", "4x1x1"}


def test_a_rank_that_was_refused_the_counters_says_why_and_is_whole(stored):
    traces = [stored / "rivals0.h5", stored / "rivals1.h5"]
    loser, = (trace for trace in traces if not stats(trace, "kernel_metrics_sum"))
    assert "another rank on that GPU" in prose("gtstats", loser, "-r", "kernel_metrics_sum")
    assert sum(row["launches"] for row in stats(loser, "kernel_launch_sum")) == 16
    assert gaps(loser)[0]["gpu_unknown_ns"] == 0
    warnings = run("gtstats", *traces, "-r", "kernel_metrics_sum").stderr
    assert "CUPTI_ERROR_HARDWARE_BUSY" in warnings and "ranks share a GPU" in warnings


def test_call_sites_lie_beyond_the_runtime_and_the_stubs(stored):
    first, second, wait = kernels.check_call_sites(stored / "sites.h5")
    assert (second, wait) == (first + 1, first + 3)


def test_older_traces_give_empty_cells_and_a_reason():
    old = DATA / "cuda-h100/allocations.h5", DATA / "jacobi-h100"
    rows = stats(old[1], "kernel_launch_sum")
    assert rows and {(row["occupancy_pct"], row["waves"], row["limited_by"]) for row in rows} == {
        (None, None, None)}
    assert "lacks the GPU's limits" in run("gtstats", old[1], "-r", "kernel_launch_sum").stderr
    assert "gtwrap --kernel-metrics" in prose("gtstats", old[0], "-r", "kernel_metrics_sum")
    assert "--cudabacktrace" in prose("gtstats", old[0], "-r", "cuda_callsite_sum")


def launch(rank, start, length, name, **more):
    return rank.kernel(start * MS, (start + length) * MS, name,
                       rank.launch(start * MS - 1000, start * MS), **more)


def test_denied_counters_are_explained():
    rank, = ranks = job(1, 100 * MS)
    launch(rank, 10, 5, "solve")
    rank.attributes.update({"requested": "cuda,kernel-metrics",
                            "kernel-metrics_note": "for administrators (ERR_NVGPUCTRPERM)"})
    write(ranks)
    assert "ERR_NVGPUCTRPERM" in prose("gtstats", "run", "-r", "kernel_metrics_sum")
    assert stats("run", "cuda_gpu_kern_sum")[0]["Total Time (ns)"] == 5 * MS


def test_shares_are_weighted_by_time_and_unknown_ones_stay_so():
    rank, = ranks = job(1, 100 * MS)
    rows = [(work.start, work.end - work.start, work.correlation, *shares) for work, shares in [
        (launch(rank, 10, 1, "mixed"), (10.0, 30.0, -1.0, 50.0)),
        (launch(rank, 20, 3, "mixed"), (50.0, 90.0, 80.0, 10.0)),
        (launch(rank, 30, 1, "slow"), (59.0, 58.0, 1.0, 5.0)),
        (launch(rank, 40, 1, "blind"), (-1.0, 99.0, 1.0, 5.0))]]
    launch(rank, 50, 9, "mixed")
    rank.more_tables["kernel_metrics"] = (
        "start_ns duration_ns correlation compute_pct memory_pct dram_pct occupancy_pct", rows)
    write(ranks)
    columns = "launches duration_ns compute_pct memory_pct dram_pct achieved_pct bound".split()
    assert {row["kernel"]: [row[name] for name in columns]
            for row in stats("run", "kernel_metrics_sum")} == {
        "mixed": [2, 2 * MS, 40, 75, None, 20, "memory"], "slow": [1, MS, 59, 58, 1, 5, "latency"],
        "blind": [1, MS, None, 99, 1, 5, None]}


def test_a_call_through_a_library_goes_to_its_caller():
    rank, = ranks = job(1, 100 * MS)
    rank.attributes["cuda_extras"] = 128
    stack = (Frame("main", "main.c", 3), Frame("solve", "solve.c", 17),
             Frame("cublasDgemm_v2", module="/opt/libcublas.so.13"),
             Frame(module="/opt/libcuda.so.1"))
    rank.cuda(MS, 3 * MS, Cuda.SYNC, "cuStreamSynchronize", stack=stack)
    rank.cuda(4 * MS, 5 * MS, Cuda.SYNC, "cuStreamSynchronize")
    write(ranks)
    assert [list(row.values()) for row in stats("run", "cuda_callsite_sum")] == [
        ["cuStreamSynchronize", "solve", "solve.c", 17, 1, 2 * MS],
        ["cuStreamSynchronize", None, None, None, 1, MS]]


def test_inlined_stubs_in_a_namespace_are_passed_over():
    rank, = ranks = job(1, 100 * MS)
    rank.attributes["cuda_extras"] = 128
    stubs = ["sim::relax<sim::Cell>", "sim::__wrapper__device_stub_relax<sim::Cell>"]
    stack = (Frame("solve", "solve.cu", 17), *(Frame(name, "stub.c", 1) for name in stubs),
             Frame("cudaLaunchKernel"))
    rank.kernel(2 * MS, 3 * MS, "void sim::relax<sim::Cell>(int)", rank.launch(0, MS, stack=stack))
    write(ranks)
    assert [(row["function"], row["line"]) for row in stats("run", "cuda_callsite_sum")] == [
        ("solve", 17)]


def words_run(line, **variables):
    """What a shell runs for that line, with a stand-in for each program that prints its words."""
    for name in "ncu", "app":
        Path(name).write_text(f'#!/bin/sh\nprintf "%s\\0" {name} "$@"\n')
        Path(name).chmod(0o755)
    return run("bash", "-c", f"PATH=$PWD:$PATH; {line}", env=variables).stdout.split("\0")[:-1]


NCU = "ncu --set full --clock-control none".split()


def test_advice_names_a_typical_launch_on_the_dearest_rank():
    ranks = job(3, 1000 * MS)
    for rank, lengths in zip(ranks, [(5, 5), (30, 2, 3, 9, 8), (6, 6)]):
        for step, length in enumerate(lengths):
            launch(rank, 10 + 40 * step, length, "void ns::solve<float>(int)", symbol="_Z1s")
        launch(rank, 300, 60 if rank.rank == 0 else 1, "pack(int)", symbol="_Z1p")
        launch(rank, 400, 500, "ncclDevKernel_AllReduce")
        rank.attributes["command"] = "./app 'a b' ''"
    write(ranks)
    line = ncu_advice("run")
    program = ["./app", "a b", ""]
    for variable in "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "RANK":
        assert words_run(line, **{variable: "1"}) == [
            *NCU, *"--kernel-name solve --launch-skip 4 --launch-count 1".split(), *program]
    assert words_run(line, OMPI_COMM_WORLD_RANK="2", SLURM_PROCID="1") == ["app", *program[1:]]
    assert f"\n   {line}\n" in run("gtanalyze", "run", "--from", "0s", "--to", "900ms").stdout
    assert "--kernel-name pack --launch-skip 0" in ncu_advice("run", "--ranks", 0)
    assert "--launch-skip 3" in ncu_advice("run", "--from", "125ms", "--to", "200ms")


def test_advice_tells_namesakes_apart():
    rank, = ranks = job(1, 100 * MS)
    launch(rank, 10, 1, "void f<int>()", symbol="_Z1fIiEvv")
    launch(rank, 20, 5, "void f<float>()", symbol="_Z1fIfEvv")
    write(ranks)
    assert ncu_advice("run").split() == [
        *NCU, *"--kernel-name-base mangled --kernel-name _Z1fIfEvv --launch-skip 0".split(),
        "--launch-count", "1", "./app"]


def test_advice_keeps_text_as_text():
    rank, = ranks = job(1, 100 * MS)
    launch(rank, 10, 1, "it's `a`;$HOME\n.")
    arguments = ["it's", "two\nlines", "$HOME", "a;b"]
    rank.attributes["command"] = "./app " + " ".join(
        "'" + word.replace("'", "'\\''") + "'" for word in arguments)
    write(ranks)
    line = ncu_advice("run")
    words = words_run(line)
    assert "\n" not in line and words[-4:] == arguments
    assert words[words.index("--kernel-name") + 1] == "regex:^it's `a`;\\$HOME\n\\.$"
    assert json.loads(ncu_advice("run", "-f", "json")) == [{"command": line}]


def test_advice_for_torchrun_goes_by_gpu():
    ranks = job(2, 100 * MS)
    for rank in ranks:
        launch(rank, 10, 1 + rank.rank, "gemm", gpu=rank.rank)
        rank.attributes["command"] = "torchrun --nproc-per-node 2 train.py"
    write(ranks)
    assert shlex.split(ncu_advice("run"))[:7] == [*NCU, "--devices", "1"]


def test_no_advice_without_kernels_that_compute():
    rank, = ranks = job(1, 100 * MS)
    launch(rank, 10, 1, "ncclDevKernel_AllReduce")
    rank.memset(20 * MS, 21 * MS, 8)
    write(ranks)
    done = run("gtanalyze", "--ncu", "run", status=1)
    assert done.stdout == "" and "no kernel" in done.stderr
    assert "ncu" not in run("gtanalyze", "run").stdout
