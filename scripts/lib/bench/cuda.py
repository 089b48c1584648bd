"""What recording adds to a kernel's launch, alone and within PyTorch."""
import sys
from typing import Callable, Dict, List, Sequence, Tuple

from . import tracers
from .figure import Figure
from .setting import ROOT, Bench, Skip
from .tracers import CLIENT
from .turns import take_turns
from .usage import Failure, Word, run

LAUNCHES, STEPS = 2_000, 10


def compare(bench: Bench, program: Sequence[Word], rounds: int,
            cycles: int) -> Tuple[Dict[str, Figure], float]:
    """The program's figure for each way, and the kernels for each turn, which every tracer saw."""
    ways: Dict[str, Callable[[int], List[Word]]] = {
        "bare": lambda _: [*program],
        CLIENT: lambda _: [*tracers.bare_client(bench), *program],
        "gtwrap": lambda copy: [*tracers.gtwrap("cuda,nvtx", f"g{copy}"), *program]}
    if bench.nsys:
        ways["nsys"] = lambda copy: [*tracers.nsys(bench, "cuda,nvtx", f"n{copy}"), *program]
    else:
        bench.sheet.skip("against nsys", tracers.NO_NSYS)
    figures, outputs, turns = take_turns(ways, bench.rounds(rounds), cycles)

    kernels = int(max(tracers.printed(output, "kernels") for output in outputs[CLIENT]))
    for copy, output in enumerate(outputs[CLIENT]):
        tracers.expect(f"kernels that {CLIENT} saw", tracers.printed(output, "kernels"), kernels)
        tracers.expect(f"calls that {CLIENT} saw", tracers.printed(output, "others"), kernels)
        tracers.check_trace(f"g{copy}", 2 * kernels)
    if bench.nsys:
        tracers.check_nsys(bench, "n0", "cuda_gpu_kern_sum", kernels)
    return figures, kernels / turns


def measure_launch(bench: Bench) -> None:
    """a kernel's launch beside a bare CUPTI client and nsys"""
    tracers.need_gpu(bench)
    sheet, launches = bench.sheet, bench.scaled(LAUNCHES)
    sheet.heading(f"an empty kernel, {launches:,} launches at a turn")
    time, kernels = compare(bench, [bench.built("tests/bench/launch_loop"), launches],
                            rounds=12, cycles=5)
    tracers.expect("kernels that were recorded", kernels, tracers.with_warm_up(launches))
    sheet.show_each("a launch", time, "ns")
    sheet.judge(f"a launch, gtwrap over {CLIENT}", time["gtwrap"] / time[CLIENT], "x", at_most=1.1)
    if bench.nsys:
        sheet.judge("a launch, gtwrap over nsys", time["gtwrap"] / time["nsys"], "x", at_most=1)


def measure_pytorch(bench: Bench) -> None:
    """a launch-bound training step beside a bare CUPTI client and nsys"""
    tracers.need_gpu(bench)
    try:
        run(sys.executable, "-c", "import torch; assert torch.cuda.is_available()")
    except Failure as failure:
        raise Skip(f"{sys.executable} has no PyTorch that can use the GPU") from failure
    sheet, steps = bench.sheet, bench.scaled(STEPS)
    sheet.heading(f"a small transformer, {steps} steps at a turn")
    time, kernels = compare(bench, [sys.executable, ROOT / "tests/bench/torch_step.py", steps],
                            rounds=15, cycles=1)
    tracers.expect("kernels that were recorded", kernels, steps)
    sheet.show("kernels in a step, about", kernels / tracers.with_warm_up(steps), "")
    sheet.show("a step, bare", time["bare"] / 1e3, "us")
    added = {way: (time[way] - time["bare"]) / 1e3 for way in time if way != "bare"}
    sheet.show_each("added", added, "us")
    if bench.nsys:
        sheet.judge("added time, of what nsys adds", added["gtwrap"] / added["nsys"] * 100, "%",
                    at_most=40)
