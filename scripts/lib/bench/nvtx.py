"""What recording adds to an NVTX range."""
from typing import Callable, Dict, List

from . import tracers
from .setting import Bench
from .turns import take_turns
from .usage import Word

# The writer sets the pace of a long loop. A burst fits into the ring, and costs the program's part.
LOOP, BURST, NSYS_LOOP = 1_000_000, 5_000, 100_000
AT_START = 100_000  # as in nvtx_loop.c


def measure(bench: Bench) -> None:
    """an NVTX push and pop beside nsys"""
    program, sheet = bench.built("tests/bench/nvtx_loop"), bench.sheet
    sheet.heading("ranges with nothing in them")
    loop, burst, nsys_loop = map(bench.scaled, (LOOP, BURST, NSYS_LOOP))
    ways: Dict[str, Callable[[int], List[Word]]] = {
        "bare": lambda _: [program, loop],
        "gtwrap": lambda copy: [*tracers.gtwrap("nvtx", f"loop{copy}"), program, loop],
        "in a burst": lambda copy: [*tracers.gtwrap("nvtx", f"burst{copy}"), program, burst]}
    if bench.nsys:
        ways["nsys"] = lambda copy: [*tracers.nsys(bench, "nvtx", f"n{copy}"), program, nsys_loop]
    time, outputs, turns = take_turns(ways, bench.rounds(9))

    def ranges(at_a_turn: int) -> int:
        return AT_START + turns * tracers.with_warm_up(at_a_turn)

    for copy in range(len(outputs["gtwrap"])):
        tracers.check_trace(f"loop{copy}", ranges(loop))
        tracers.check_trace(f"burst{copy}", ranges(burst))

    added = {way: time[way] - time["bare"] for way in ways}
    sheet.show(f"added, gtwrap, {loop:,} in a row", added["gtwrap"], "ns")
    sheet.show(f"added, gtwrap, {burst:,} in a row", added["in a burst"], "ns")
    if not bench.nsys:
        sheet.skip("against nsys", tracers.NO_NSYS)
        return
    tracers.check_nsys(bench, "n0", "nvtx_sum", ranges(nsys_loop))
    sheet.show("added, nsys", added["nsys"], "ns")
    for name, way in (("in a loop", "gtwrap"), ("in a burst", "in a burst")):
        sheet.judge(f"added time {name}, nsys over gtwrap", added["nsys"] / added[way], "x",
                    at_least=10)
