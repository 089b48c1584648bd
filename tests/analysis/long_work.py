"""The commands that can run long, with tiny jobs and tests/programs/interruptions.c preloaded."""
import os
import shutil

import pytest

from exported import EXTENSIONS, need_library
from synthetic import synthesise
from tools import BUILD, DATA, PROGRAMS, run

PRELOAD = ":".join(filter(None, [os.environ.get("GT_ASAN_RUNTIME"),
                                 str(PROGRAMS / "libinterruptions.so")]))

# INPUT is a folder of traces or a timeline.
WRITERS = ["gtmerge INPUT -o out/job.h5",
           "gtstats INPUT -r mpi_event_sum,nvtx_sum -o out/job --force-overwrite",
           "gtview INPUT -o out/job.html", "gtview INPUT -o out/job.svg",
           *(f"gtexport INPUT -t {form} -o out/job.{EXTENSIONS[form]}" for form in EXTENSIONS)]
PRINTERS = ["gtgaps INPUT", "gtgaps INPUT --by blame -f csv", "gtgaps INPUT --by gap -f csv",
            "gtstats INPUT", "gtstats INPUT -r mpi_event_trace -f csv", "gtanalyze INPUT",
            "gtanalyze INPUT --critical-path", "gtview INPUT --text", "gtexport INPUT -t text -o -"]
SEAL = "gtmerge --seal unfinished"


def on_both_inputs(commands):
    return [command.replace("INPUT", name) for command in commands for name in ("run", "job.h5")]


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for traces, timeline, events in (("run", "job.h5", 1500), ("other", "other.h5", 200)):
        synthesise(folder / traces, 2, events, "--ranks-per-host", 1)
        run("gtmerge", traces, "-o", timeline, cwd=folder)
    shutil.copytree(DATA / "format-1/unfinished", folder / "unfinished")
    (folder / "tmp").mkdir()
    return folder


@pytest.fixture(autouse=True)
def in_copy_of_inputs(in_own_folder, inputs, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, "work"))


def words_of(command):
    words = command.split()
    if "-t" in words:
        need_library(words[words.index("-t") + 1])
    if "gtmerge-mpi" in words and not (BUILD / "bin" / "gtmerge-mpi").exists():
        pytest.skip("gtmerge-mpi was not built")
    return words


def shimmed(**settings):
    return dict(settings, LD_PRELOAD=PRELOAD, TMPDIR="tmp", GTWRAP_THREADS="2", TERM="xterm")
