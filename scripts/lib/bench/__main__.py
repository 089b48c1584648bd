"""Measures gtwrap beside its peers, and says which targets hold. Compare only within one run.

The exit status is 1 if a command fails, a recording lacks events, or a bound on memory is passed.
GT_BUILD=FOLDER measures that build instead of making one, and GT_NSYS names an nsys that is not
on PATH. The work is done in TMPDIR.
"""
import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict

from . import commands, cuda, footprint, mpi, nvtx, programs, sampling, scale, summary
from .setting import ROOT, Bench, Skip
from .usage import Failure

# The first line of each function's docstring is its help.
PARTS: Dict[str, Callable[[Bench], None]] = {
    "mpi": mpi.measure,
    "pauses": mpi.measure_pauses,
    "nvtx": nvtx.measure,
    "launch": cuda.measure_launch,
    "pytorch": cuda.measure_pytorch,
    "lammps": programs.measure_lammps,
    "jacobi": programs.measure_jacobi,
    "start": footprint.measure_start,
    "memory": footprint.measure_memory,
    "summary": summary.measure,
    "sampling": sampling.measure,
    "commands": commands.measure,
    "rates": scale.measure_rates,
    "growth": scale.measure_growth,
    "large": scale.measure_large,
    "processes": scale.measure_processes,
    "page": commands.measure_pages,
}


def parse_options() -> argparse.Namespace:
    listing = "".join(f"\n  {name:12}{str(part.__doc__).splitlines()[0]}"
                      for name, part in PARTS.items())
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__,
                                     epilog=f"parts:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="what to measure (default: all)")
    parser.add_argument("--rounds", type=int, metavar="N", help="measure each figure N times")
    parser.add_argument("--scale", type=float, default=1, metavar="FACTOR",
                        help="multiply the amount of work by this")
    options = parser.parse_intermixed_args()
    for name in options.parts:
        if name not in PARTS:
            parser.error(f"there is no part {name}; there are {', '.join(PARTS)}")
    if not 0 < options.scale < 1e6 or (options.rounds is not None and options.rounds < 1):
        parser.error("--rounds and --scale take a number above 0")
    return options


def measure(bench: Bench, name: str) -> None:
    """A part that fails does not stop the others."""
    bench.sheet.begin(name)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gtbench-") as folder:
        os.chdir(folder)
        try:
            PARTS[name](bench)
        except Skip as reason:
            bench.sheet.give_up(str(reason))
        except Failure as failure:
            bench.sheet.fail(str(failure))
        finally:
            os.chdir(ROOT)
    bench.sheet.note(f"took {time.monotonic() - start:.0f} s")


def main() -> int:
    options = parse_options()
    build = Path(os.environ.get("GT_BUILD") or ROOT / "build").resolve()
    if not (build / "bin" / "gtwrap").exists():
        sys.exit(f"bench: {build} holds no build of gtwrap; check GT_BUILD")
    os.environ.update(PATH=f"{build / 'bin'}:{os.environ['PATH']}", OMPI_ALLOW_RUN_AS_ROOT="1",
                      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    bench = Bench(build, os.environ.get("GT_MPIRUN") or "mpirun", options.scale, options.rounds)
    bench.describe()
    for name in dict.fromkeys(options.parts or PARTS):
        measure(bench, name)
    bench.sheet.summarise()
    return 1 if bench.sheet.faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
