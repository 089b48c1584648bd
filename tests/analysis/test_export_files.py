"""gtexport's output is whole or absent, and replaces only what the user meant it to."""
import os
import pty
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import h5py
import pytest

from exported import EXTENSIONS, FORMATS, export, exported, need_library, of_kind, sql
from planted import job, merged
from test_bad_input import BAD_USAGE, refused
from tools import DATA, ENVIRONMENT, run

every_format = pytest.mark.parametrize("form", FORMATS)
single_files = pytest.mark.parametrize("form", [form for form in FORMATS if form != "otf2"])


@pytest.fixture(autouse=True)
def timeline(in_own_folder):
    shutil.copy(DATA / "format-1" / "timeline.h5", "job.h5")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@every_format
def test_default_name_is_replaced_only_with_force(form):
    need_library(form)
    name = "job-otf2/traces.otf2" if form == "otf2" else f"job.{EXTENSIONS[form]}"
    assert run("gtexport", "job.h5", "-t", form).stderr.endswith(f"gtexport: wrote {name}\n")
    refused("gtexport", "job.h5", "-t", form, saying=[name, "exists", "-f"])
    size = sum(map(len, contents().values()))
    run("gtexport", "job.h5", "-t", form, "-f", "true", "--ranks=1")
    assert sum(map(len, contents().values())) < size


@single_files
def test_pipe_gets_the_same_bytes_as_a_file(form):
    expected = export(form, "job.h5").read_bytes()
    os.mkdir("tmp")
    done = subprocess.run(["gtexport", "job.h5", "-t", form, "-o", "-"], capture_output=True,
                          env={**ENVIRONMENT, "TMPDIR": "tmp"}, check=True)
    assert done.stdout == expected and os.listdir("tmp") == []


@every_format
def test_failed_write_leaves_the_earlier_file(form):
    name = export(form, "job.h5", "--ranks=0").name
    before = contents()
    refused("gtexport", "job.h5", "-o", name, saying=["cannot write", name, "too large"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)))
    assert contents() == before


@single_files
def test_full_device(form):
    need_library(form)
    refused("gtexport", "job.h5", "-t", form, "-o", "/dev/full", saying=["No space left"])


def test_a_link_stays_and_its_file_is_replaced_whole_or_not_at_all():
    Path("kept.txt").write_text("earlier")
    os.symlink("kept.txt", "link.txt")
    refused("gtexport", "job.h5", "-o", "link.txt", saying=["link.txt", "too large"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)))
    assert Path("kept.txt").read_text() == "earlier"
    run("gtexport", "job.h5", "-o", "link.txt")
    assert Path("link.txt").is_symlink() and "MPI_Waitall" in Path("kept.txt").read_text()


@single_files
def test_input_is_never_replaced(form):
    need_library(form)
    os.symlink("job.h5", "link")
    before = contents()
    for name in "job.h5", "link":
        refused("gtexport", "job.h5", "-t", form, "-f", "-o", name, saying=[name, "HDF5"])
    assert contents() == before


@pytest.mark.parametrize("taken", ["run/0.h5", "run", "run.def", "run.otf2"])
def test_archive_takes_no_name_that_something_else_has(taken):
    need_library("otf2")
    Path(taken).parent.mkdir(exist_ok=True)
    shutil.copy("job.h5", taken)
    before = contents()
    refused("gtexport", "job.h5", "-o", "run.otf2", saying=[taken.split("/")[0], "-o"])
    assert contents() == before


@pytest.mark.parametrize("own", ["run/1.def", "run.def"])
def test_only_an_anchor_makes_files_those_of_an_archive(own):
    need_library("otf2")
    Path(own).parent.mkdir(exist_ok=True)
    Path(own).write_text("settings")
    Path("run.otf2").touch()
    before = contents()
    refused("gtexport", "job.h5", "-o", "run.otf2", saying=[own.split("/")[0], "-o"])
    assert contents() == before


def test_replaced_archive_lives_on_in_its_hard_links():
    anchor = export("otf2", "job.h5", "--ranks=0")
    os.link(anchor, "backup")
    before = anchor.read_bytes()
    export("otf2", "job.h5", "--ranks=1")
    assert Path("backup").read_bytes() == before
    assert sorted(os.listdir()) == ["backup", "job.h5", "out", "out.def", "out.otf2"]


def test_journal_of_a_replaced_database_is_not_applied_to_the_new_one():
    path = export("sqlite", "job.h5", "--ranks=0")
    with closing(sqlite3.connect(path, isolation_level=None)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; UPDATE ranks SET rank = 7")
        Path("out.sqlite-journal").write_text("notes")
        export("sqlite", "job.h5", "--ranks=1")
        assert Path("out.sqlite-journal").read_text() == "notes"
        os.remove("out.sqlite-journal")
        assert sql(path, "SELECT rank FROM ranks") == [{"rank": 1}]


def test_closed_pipe_leaves_no_temporary_database():
    need_library("sqlite")
    os.mkdir("tmp")
    run("sh", "-c", "gtexport job.h5 -t sqlite -o - | head -c 0", env={"TMPDIR": "tmp"})
    assert os.listdir("tmp") == []


@every_format
def test_rank_without_events(form):
    found = exported(form, merged(job(3, 100)[1:2]))
    assert [(e.rank, e.kind) for e in found.events] == [(1, "rank")] * (form != "otf2")


def test_window_before_the_first_gpu_operation():
    found = exported("text", "job.h5", "--to=20ms", "--ranks=0")
    assert [e.name for e in of_kind(found, "mpi", "gap")] == ["MPI_Init"]


@every_format
@pytest.mark.parametrize("column, value", [("calls/thread", 99), ("work/kind", 9),
                                           ("ranges/start_ns", 0)])
def test_damage_in_the_last_row(form, column, value):
    need_library(form)
    with h5py.File("job.h5", "r+") as file:
        file[column][-1] = value
    refused("gtexport", "job.h5", "-o", f"out.{EXTENSIONS[form]}", saying=["job.h5"])


@pytest.mark.parametrize("words, says", [
    ("job.h5", "-t"), ("-t text", "no input"), ("job.h5 -t xml", "perfetto"),
    ("job.h5 -o out.dat", "out.dat"), ("job.h5 -o -", "-t"), ("job.h5 -t text --output=", "-o"),
    ("job.h5 -t otf2 -o -", "job.otf2")])
def test_bad_usage(words, says):
    need_library("otf2" if "otf2" in words else "text")
    refused("gtexport", *words.split(), status=BAD_USAGE, saying=[says])


def test_window_beyond_the_job():
    refused("gtexport", "job.h5", "-t", "text", "--from=100s", saying=["leave nothing"])


def test_binary_format_stays_off_a_terminal():
    ours, theirs = pty.openpty()
    done = subprocess.run(["gtexport", "job.h5", "-t", "perfetto", "-o", "-"], env=ENVIRONMENT,
                          stdout=theirs, stderr=subprocess.PIPE, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == BAD_USAGE and b"terminal" in done.stderr


def test_older_timeline_is_said_to_lack_what_otf2_needs():
    need_library("otf2")
    assert "merge the traces again" in run("gtexport", "job.h5", "-o", "a.otf2").stderr
    assert run("gtexport", DATA / "jacobi-h100", "-o", "b.otf2").stderr == ""
