"""What sampling costs a program that only computes."""
from functools import partial
from typing import Tuple

from .figure import interleave
from .setting import Bench
from .usage import Word, run


def measure(bench: Bench) -> None:
    """what samples add to arithmetic"""
    work, without_perf = (bench.built(f"tests/programs/{name}")
                          for name in ("fixed_work", "without_perf"))
    wrap, sample = ["gtwrap", "-f", "-o", "sampled"], ["-s", "process-tree"]

    def time_work(*wrapper: Word, has_spare_core: bool = False) -> Tuple[int, int]:
        cores = bench.cores if has_spare_core else bench.cores[-1:]
        nanoseconds, millionths = run(*wrapper, work, cores=cores).output.split()
        return int(nanoseconds), int(millionths)

    bench.sheet.heading("2 s of arithmetic, 20 calls deep")
    rounds = interleave({
        "bare": partial(time_work),
        "no samples, one core": partial(time_work, *wrap),
        "samples, one core": partial(time_work, *wrap, *sample),
        "samples, a spare core": partial(time_work, *wrap, *sample, has_spare_core=True),
        "by timer, one core": partial(time_work, without_perf, *wrap, *sample),
        "1000 Hz, one core": partial(time_work, *wrap, "--sampling-frequency", 1000),
    }, bench.rounds(7))
    times = rounds.figures(lambda result: result[0])
    bare = times.pop("bare")
    bench.sheet.show_each("slower", {way: (times[way] / bare - 1) * 100 for way in times}, "%")
    bench.sheet.show_each("interrupted", rounds.figures(lambda result: result[1] / 1e4), "%")
