"""Runs the built commands as a user would."""
import csv
import io
import os
import re
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GT_BUILD", ROOT / "build")).resolve()
DATA = ROOT / "tests" / "data"
EXAMPLES = BUILD / "examples"
PROGRAMS = BUILD / "tests" / "programs"
MPIRUN = os.environ.get("GT_MPIRUN") or "mpirun"
NSYS = os.environ.get("GT_NSYS") or shutil.which("nsys")
NO_NSYS = "nsys is not on PATH, and GT_NSYS does not name it"
# Paths of other versions of libcupti.so, oldest first, separated by colons.
OTHER_CUPTIS = [path for path in os.environ.get("GT_OTHER_CUPTIS", "").split(":") if path]

US, MS, SECOND = 10**3, 10**6, 10**9

# Open MPI on one small machine, perhaps as root, over shared memory alone.
ENVIRONMENT = dict(
    os.environ,
    PATH=f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}",
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    UCX_TLS="self,sm",
)


def seed_count(usual):
    return int(os.environ.get("GT_SEEDS", usual))


def raw_now():
    """By the clock of a trace."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def unpack(name, folder):
    """An archive of tests/data. Returns the folder."""
    with tarfile.open(DATA / name) as archive:
        archive.extractall(folder)
    return folder


def _words(command, env):
    """AddressSanitizer watches the heap only if its runtime comes before libc, so a program that
    was built without it needs it preloaded. Launchers and compilers are spared."""
    words = [str(word) for word in command]
    if "GT_ASAN_RUNTIME" in env and "gtwrap" in words:
        preload = ":".join(filter(None, [env["GT_ASAN_RUNTIME"], env.get("LD_PRELOAD")]))
        at = words.index("gtwrap")
        words[at:at] = ["/usr/bin/env", f"LD_PRELOAD={preload}"]
    return words


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs to the end and checks the exit status, unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    env = {**ENVIRONMENT, **(env or {})}
    done = subprocess.run(_words(command, env), env=env, timeout=timeout, capture_output=True,
                          encoding="utf-8", **options)
    assert status is None or done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done


def record(ranks, *program, folder="run", flags=(), **options):
    """Runs a program under mpirun and gtwrap, leaving FOLDER/RANK.h5."""
    return run(MPIRUN, "-n", ranks, "gtwrap", "-o", f"{folder}/%r", *flags, *program, **options)


def prose(*command):
    return " ".join(run(*command).stdout.split())


def _typed(cell):
    if re.fullmatch(r"-?\d+", cell):
        return int(cell)
    return float(cell) if re.fullmatch(r"-?\d+\.\d+", cell) else cell or None


def table(*command):
    """A report's rows as dicts: numbers as numbers, and empty cells as None."""
    rows = csv.DictReader(io.StringIO(run(*command, "-f", "csv").stdout))
    return [{name: _typed(cell) for name, cell in row.items()} for row in rows]


def gaps(path, *flags):
    return table("gtgaps", path, *flags)


def stats(path, report, *flags):
    return table("gtstats", path, "-r", report, *flags)
