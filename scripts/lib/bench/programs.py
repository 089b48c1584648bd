"""How much slower the main loops of real programs run."""
import math
import shutil
from functools import partial
from pathlib import Path
from typing import Dict, List

from . import tracers
from .figure import Figure, Rounds, interleave
from .setting import ROOT, Bench, Skip, size
from .slices import Lap, time_laps
from .tracers import CLIENT
from .usage import Word, run

LAPS, LAP_STEPS, LONG_LAMMPS_STEPS, MOST_LAMMPS_RANKS = 5, 20, 10_000, 4
# Ghosts go to both neighbours and their forces come back, each in three calls.
LAMMPS_CALLS_PER_STEP = 12
JACOBI_STEPS, JACOBI_EVENTS_PER_STEP = 80, 23
EVERYTHING = "cuda,nvtx,mpi"


def measure_lammps(bench: Bench) -> None:
    """how much slower LAMMPS runs, and the bytes for an event"""
    if not shutil.which("lmp"):
        raise Skip("lmp is not on PATH")
    ranks = min(MOST_LAMMPS_RANKS, len(bench.cores))
    if ranks < 2:
        raise Skip("it takes two cores")
    sheet, steps = bench.sheet, bench.scaled(LAP_STEPS)
    sheet.heading(f"32,000 atoms on each of {ranks} ranks, bound to a core with its writer")

    def lammps(wrapper: List[Word], laps: int, steps: int) -> List[Word]:
        return [*bench.mpirun(ranks, binding="hwthread"), "--use-hwthread-cpus", *wrapper,
                "lmp", "-in", ROOT / "tests/bench/in.lj", "-log", "none", "-nocite",
                "-var", "ranks", ranks, "-var", "laps", laps, "-var", "steps", steps]

    laps: Dict[str, List[Lap]] = {"bare": [], "gtwrap": []}
    for number in range(math.ceil(bench.rounds(20) / LAPS)):
        ways = [("bare", lammps([], 1 + LAPS, steps)),
                ("gtwrap", lammps(tracers.gtwrap(EVERYTHING, "out"), 1 + LAPS, steps))]
        for way, found in time_laps(dict(ways[::-1 if number % 2 else 1]), 1 + LAPS).items():
            laps[way] += found[1:]  # the first has the rest of the start-up
        tracers.check_trace("out", ranks * (1 + LAPS) * steps * LAMMPS_CALLS_PER_STEP)
    time = Rounds(laps).figures(lambda lap: lap.seconds)
    sheet.show("a step, bare", time["bare"] * 1e3 / steps, "ms")
    shares = Figure(lap.recorder_seconds / ranks / lap.seconds for lap in laps["gtwrap"])
    sheet.show("the writer's share of its core, switches included", shares * 100, "%")
    sheet.judge("slower", (time["gtwrap"] / time["bare"] - 1) * 100, "%", at_most=1)

    # A trace has a fixed part, which would outweigh the few events of so short a run.
    steps = bench.scaled(LONG_LAMMPS_STEPS)
    run(*lammps(tracers.gtwrap(EVERYTHING, "long"), 1, steps), "-var", "cells", 4)
    events = tracers.check_trace("long", ranks * steps * LAMMPS_CALLS_PER_STEP)
    sheet.judge(f"stored for an event, of {events:,}", size(Path("long")) / events, "B", at_most=8)


def measure_jacobi(bench: Bench) -> None:
    """how much slower examples/jacobi runs on a GPU"""
    tracers.need_gpu(bench)
    mebibytes = run("nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits")
    cells = tracers.printed(mebibytes.output, "") * 2 ** 20 / 4 / 16  # two grids of doubles
    side, steps = max(1, int(math.sqrt(cells)) // 4096) * 4096, bench.scaled(JACOBI_STEPS)
    bench.sheet.heading(f"one rank, {side} x {side}: up to a quarter of the GPU's memory")

    def step_us(*wrapper: Word) -> float:
        output = run(*bench.mpirun(1), *wrapper, bench.built("examples/jacobi"), "--size", side,
                     "--steps", steps).output
        if "gtwrap" in wrapper:
            tracers.check_trace("out", steps * JACOBI_EVENTS_PER_STEP)
        elif wrapper:
            tracers.expect(f"kernels that {CLIENT} saw", tracers.printed(output, "kernels"), steps)
        return tracers.printed(output, "rank 0: loop_ns=") / steps / 1e3

    time = interleave({"bare": partial(step_us),
                       CLIENT: partial(step_us, *tracers.bare_client(bench)),
                       "gtwrap": partial(step_us, *tracers.gtwrap(EVERYTHING, "out"))},
                      bench.rounds(3)).figures(float)
    bare = time.pop("bare")
    bench.sheet.show("a step, bare", bare, "us")
    bench.sheet.show_each("added", {way: time[way] - bare for way in time}, "us")
    bench.sheet.judge("slower", (time["gtwrap"] / bare - 1) * 100, "%", at_most=1)
