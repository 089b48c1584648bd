"""Every command on damaged variants of the stored traces and of their timelines.

    python3 tests/analysis/damaged_jobs.py FIRST_SEED COUNT [FOLDER_OF_TRACES...]

prints each seed that goes wrong, and leaves its files in ./damaged/SEED.
"""
import multiprocessing
import os
import random
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import h5py

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import damage  # noqa: E402
from tools import DATA, ENVIRONMENT, run, unpack  # noqa: E402

SECONDS, MEMORY = 60, 4 << 30
LARGEST = 1 << 20
FORMATS = ["column", "column", "csv", "json"]


def gather_jobs(folder, more=()):
    """Each is a list of traces and their timeline."""
    for archive in DATA.glob("*.tar.xz"):
        unpack(archive.name, folder / archive.name)
    groups = {}
    for path in sorted(path for top in [DATA, folder, *more] for path in top.rglob("*.h5")):
        with h5py.File(path) as file:
            if file.attrs["format"] == b"gtwrap-trace" and path.stat().st_size < LARGEST:
                alone = file.attrs.get("size", 2) < 2
                groups.setdefault(path if alone else path.parent, []).append(path)
    jobs = [(traces, folder / f"{n}.timeline") for n, traces in enumerate(groups.values())]
    return [(traces, timeline) for traces, timeline in jobs
            if run("gtmerge", *traces, "-o", timeline, status=None).returncode == 0]


def all_reports():
    listing = run("gtstats", "--help-reports").stdout
    return re.findall(r"^[ *] +([a-z]+_\w+)", listing, re.MULTILINE)


def commands(rng, reports, healthy):
    """Each command once, in one of its modes."""
    narrow = rng.choice([[]] * 5 + [["--ranks", "0"], ["--from", "1ms", "--to", "900ms"]])
    table = [*narrow, "-f", rng.choice(FORMATS)]
    yield ["gtgaps", *table, "--by", rng.choice(["rank", "cause", "gap", "device", "blame"])]
    yield ["gtstats", *table, "-r", ",".join(reports), *rng.choice([[], ["--by-rank"]])]
    yield ["gtanalyze", *table, *rng.choice([
        [], [], ["-r", "all"], ["--critical-path"], ["--efficiency"], ["--steps", "--"], ["--hang"],
        ["--what-if", "network=0.5"], ["--diff", healthy]])]
    yield ["gtview", *narrow, rng.choice(["-oout.html"] * 3 + ["-oout.svg", "--text"])]
    yield ["gtexport", *narrow, "-o", "out." + rng.choice(
        ["pftrace", "json", "otf2", "sqlite", "arrow", "txt"])]
    if rng.random() < 0.05:  # MPI takes as long to start as all the others to finish
        yield ["gtmerge-mpi", "-o", "out.h5"]
    yield ["gtmerge", "-o", "out.h5", *rng.choice([[], ["--seal"]])]


def limit_memory():
    if "GT_ASAN_RUNTIME" not in os.environ:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


def fault_of(command, folder, victim):
    """What is wrong with how the command ends, or None; and its messages."""
    try:
        done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, timeout=SECONDS,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    except subprocess.TimeoutExpired:
        return "hangs", ""
    lines = done.stderr.splitlines()
    damaged = [line for line in lines if " is damaged" in line]
    is_fine = (done.returncode in (0, 1) and (lines or not done.returncode) and
               all(line.startswith(f"{command[0]}: ") for line in lines) and
               len(damaged) <= 1 and all(victim in line for line in damaged) and
               not re.search("out of memory|ended by signal|exited with status", done.stderr))
    return None if is_fine else f"status {done.returncode}: {done.stderr[:1500]}", done.stderr


def try_seed(jobs, reports, top, seed):
    """Returns the kind of damage, how the file was taken, and the faults."""
    rng, folder = random.Random(seed), top / str(seed)
    traces, timeline = rng.choice(jobs)
    is_timeline = rng.random() < 0.55
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "run").mkdir(parents=True)
    os.mkfifo(folder / "pipe")
    copies = [shutil.copyfile(path, folder / "run" / f"in-{n}.h5")
              for n, path in enumerate([timeline] if is_timeline else traces)]
    victim = rng.choice(copies)
    with h5py.File(victim) as file:
        way = rng.choice(damage.OF_UNFINISHED if "unfinished" in file.attrs else damage.OF_FINISHED)
    what = way(victim, rng)
    faults, said = [], ""
    for command in commands(rng, reports, str(timeline)):
        command.append(f"run/{victim.name}" if is_timeline else "run")
        fault, messages = fault_of(command, folder, victim.name)
        said += messages
        if fault:
            words = " ".join(word for word in command if word.count(",") < 9)
            faults.append(f"seed {seed}, {way.__name__} {what}: {words}: {fault}")
    if not faults:
        shutil.rmtree(folder)
    outcome = ("stopped HDF5" if re.search("HDF5 (crashes|never)", said) else
               "refused" if victim.name in said else "read")
    return way.__name__, outcome, faults


def main(first, count, *more):
    top = Path("damaged").resolve()
    shutil.rmtree(top / "jobs", ignore_errors=True)
    jobs = gather_jobs(top / "jobs", [Path(folder).resolve() for folder in more])
    attempt = partial(try_seed, jobs, all_reports(), top)
    outcomes, failed = defaultdict(Counter), 0
    with multiprocessing.Pool(initializer=limit_memory) as pool:
        seeds = range(int(first), int(first) + int(count))
        for way, outcome, faults in pool.imap_unordered(attempt, seeds):
            outcomes[way][outcome] += 1
            failed += bool(faults)
            if faults:
                print(*faults, sep="\n", flush=True)
    for way, counts in sorted(outcomes.items()):
        print(f"{way}:", ", ".join(f"{n} {outcome}" for outcome, n in sorted(counts.items())))
    print(f"{failed} of {count} variants of {len(jobs)} jobs went wrong")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
