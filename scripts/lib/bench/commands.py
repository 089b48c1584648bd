"""The time and memory of each command on a recorded job, and how quick gtview's page is."""
import importlib.util
import shutil
import sys
from pathlib import Path

from .setting import ROOT, Bench, Skip, size
from .tracers import check_trace
from .usage import run

EVENTS, RANKS, CALLS_PER_ROUND = 10_000_000, 2, 3
MOST_MB = 300
MANY_CORES = {"GTWRAP_THREADS": "128"}
REPORTS = ["gtgaps job.h5", "gtgaps -f csv job.h5", "gtstats job.h5", "gtgaps run",
           "gtgaps --by blame job.h5", "gtanalyze job.h5", "gtanalyze --what-if network=0 job.h5",
           "gtanalyze --critical-path job.h5", "gtview job.h5 -o job.html"]


def record(bench: Bench) -> int:
    """Leaves the traces in run/, and returns the number of events."""
    rounds = bench.scaled(EVENTS) // RANKS // CALLS_PER_ROUND + 1
    run(*bench.mpirun(RANKS), "gtwrap", "-o", "run/%r", bench.built("examples/exchange"), rounds)
    events = check_trace("run", rounds * RANKS * CALLS_PER_ROUND)
    bench.sheet.heading(f"{events:,} events of examples/exchange on {RANKS} ranks")
    return events


def time_command(bench: Bench, command: str) -> float:
    """Returns its megabytes."""
    used = run(*command.split(), memory=True)
    bench.sheet.show(command, used.seconds, "s",
                     f"{used.cpu_seconds:.2f} s of CPU, {used.total_mb:.0f} MB")
    return used.total_mb


def measure(bench: Bench) -> None:
    """each command's time and memory on 10 million events"""
    events = record(bench)
    commands = ["gtmerge run -o job.h5", *REPORTS]
    most = max(time_command(bench, command) for command in commands)
    bench.sheet.show("an event in the traces", size(Path("run")) / events, "B")
    bench.sheet.show("an event in the timeline", size(Path("job.h5")) / events, "B")
    bench.sheet.judge("the most memory", most, "MB", at_most=MOST_MB, binding=True)
    most = max(run(*command.split(), memory=True, env=MANY_CORES).total_mb for command in commands)
    bench.sheet.judge("the same as if on many cores", most, "MB", at_most=MOST_MB, binding=True)


def measure_pages(bench: Bench) -> None:
    """how quickly gtview's page loads and pans in Chromium"""
    if not (shutil.which("chromedriver")
            and all(map(importlib.util.find_spec, ("selenium", "h5py")))):
        raise Skip("it needs Chromium with its driver, Selenium and h5py")
    record(bench)
    run("gtview", "run", "-o", "job.html")
    run(sys.executable, "-B", ROOT / "tests/analysis/noisy_job.py", bench.scaled(4096), 36, "many",
        env={"PYTHONPATH": str(ROOT / "tests")})
    run("gtmerge", "many", "-o", "many.h5")
    bench.sheet.judge("memory for a synthetic job of many ranks",
                      time_command(bench, "gtview many.h5 -o many.html"), "MB", at_most=MOST_MB,
                      binding=True)
    # With all its detail, this page is larger than any that gtview writes by default.
    run("gtview", "many.h5", "--max-size", "1GB", "-o", "unreduced.html")
    for page in ("job.html", "many.html", "unreduced.html"):
        speed = run(sys.executable, "-B", ROOT / "scripts/lib/page_speed.py", page)
        bench.sheet.note(speed.output.strip())
