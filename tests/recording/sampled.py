"""What the tests of samples and call sites share."""
import functools
import tempfile

import pytest

import mpis
from tools import PROGRAMS, run

SAMPLING = ("-s", "process-tree")
WITHOUT_PERF = (PROGRAMS / "without_perf",)


@functools.lru_cache(maxsize=None)
def _complaint(*prefix):
    with tempfile.TemporaryDirectory() as folder:
        return run(*prefix, "gtwrap", *SAMPLING, "-o", f"{folder}/trace", "true").stderr


def launcher(sampler):
    """The words before gtwrap for "perf" or "timer"; the test is skipped where that is refused."""
    prefix = WITHOUT_PERF if sampler == "timer" else ()
    said = _complaint(*prefix)
    if ("by timer" not in said) if prefix else ("perf_event_open" in said):
        pytest.skip(said)
    return prefix


def build(source, *flags, mpi="openmpi"):
    return mpis.find(mpi).build(source, "-O2", "-fomit-frame-pointer", *flags)


def line_of(source, comment):
    lines = (mpis.SOURCES / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1)
                if line.endswith((f"/* {comment} */", f"! {comment}"))]
    return number
