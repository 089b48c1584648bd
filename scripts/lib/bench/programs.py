"""How much slower real programs run. Each times its own main loop, which leaves start-up out."""
import math
import shutil
from functools import partial
from pathlib import Path
from typing import Dict, Sequence

from . import tracers
from .figure import Figure, interleave
from .setting import ROOT, Bench, Skip, size
from .usage import Word, run

LAMMPS_STEPS, MOST_LAMMPS_RANKS = 60, 4
# In each direction that is split, ghosts go both ways and their forces back, in three calls.
LAMMPS_CALLS_PER_STEP = 12
JACOBI_STEPS, JACOBI_EVENTS_PER_STEP = 150, 19


def compare(bench: Bench, launcher: Sequence[Word], program: Sequence[Word], label: str,
            least_events: int, rounds: int) -> Dict[str, Figure]:
    """The numbers after `label` in the program's output. The last traces stay in out/."""
    def time_loop(*wrapper: Word) -> float:
        output = run(*launcher, *wrapper, *program).output
        if wrapper:
            tracers.check_trace("out", least_events)
        return tracers.printed(output, label)

    ways = {"bare": partial(time_loop),
            "gtwrap": partial(time_loop, *tracers.gtwrap("cuda,nvtx,mpi", "out"))}
    return interleave(ways, rounds).figures(float)


def measure_lammps(bench: Bench) -> None:
    """how much slower LAMMPS runs, and the bytes for an event"""
    if not shutil.which("lmp"):
        raise Skip("lmp is not on PATH")
    ranks = min(MOST_LAMMPS_RANKS, len(bench.cores))
    if ranks < 2:
        raise Skip("it takes two cores")
    sheet, steps = bench.sheet, bench.scaled(LAMMPS_STEPS)
    sheet.heading(f"32,000 atoms on each of {ranks} ranks, bound to a core with its writer")
    launcher = [*bench.mpirun(ranks, binding="hwthread"), "--use-hwthread-cpus"]

    def lammps(steps: int) -> Sequence[Word]:
        return ["lmp", "-in", ROOT / "tests/bench/in.lj", "-log", "none", "-nocite",
                "-var", "ranks", ranks, "-var", "steps", steps]

    least_events = ranks * steps * LAMMPS_CALLS_PER_STEP // 2
    time = compare(bench, launcher, lammps(steps), "Loop time of", least_events, bench.rounds(15))
    sheet.show_each("a step", {way: time[way] * 1e3 / steps for way in time}, "ms")
    sheet.judge("slower", (time["gtwrap"] / time["bare"] - 1) * 100, "%", at_most=1)

    # A trace has a fixed part, which would outweigh the few events of so short a run.
    long_steps = bench.scaled(10_000)
    run(*launcher, *tracers.gtwrap("mpi", "long"), *lammps(long_steps), "-var", "cells", 4)
    events = tracers.check_trace("long", ranks * long_steps * LAMMPS_CALLS_PER_STEP // 2)
    sheet.judge(f"stored for an event, of {events:,}", size(Path("long")) / events, "B", at_most=8)


def measure_jacobi(bench: Bench) -> None:
    """how much slower examples/jacobi runs on a GPU"""
    tracers.need_gpu(bench)
    mebibytes = run("nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits")
    cells = tracers.printed(mebibytes.output, "") * 2 ** 20 / 4 / 16
    side, steps = max(1, int(math.sqrt(cells)) // 4096) * 4096, bench.scaled(JACOBI_STEPS)
    bench.sheet.heading(f"one rank, {side} x {side}: up to a quarter of the GPU's memory")
    time = compare(bench, bench.mpirun(1),
                   [bench.built("examples/jacobi"), "--size", side, "--steps", steps],
                   "rank 0: loop_ns=", steps * JACOBI_EVENTS_PER_STEP, bench.rounds(5))
    bench.sheet.show("a step, bare", time["bare"] / steps / 1e3, "us")
    bench.sheet.show("added to a step", (time["gtwrap"] - time["bare"]) / steps / 1e3, "us")
    bench.sheet.judge("slower", (time["gtwrap"] / time["bare"] - 1) * 100, "%", at_most=1)
