"""Recording, steering and batch jobs under awkward names and locales, and on poor disks."""
import errno
import os
import re
import shutil
from pathlib import Path

import h5py
import pytest

from recorded import Job, captures, files, one_line, unshare, until
from surroundings import (AWKWARD_NAME, CONTROLS, bare_disk, comma_locale, contents, shell,
                          unprivileged)
from tools import DATA, PROGRAMS, run
from traces import File

TIMELINE = DATA / "format-1" / "timeline.h5"
PATTERN = AWKWARD_NAME.replace("%", "%%")


def test_batch_job_under_an_awkward_name():
    done = shell('gtbatch -- "$1" gtwrap --tmpdir "$1.tmp" -o "$2/t" true "$1"', AWKWARD_NAME,
                 PATTERN, env={"LC_ALL": "C.UTF-8", "SLURM_JOB_ID": "12", "TMPDIR": "."})
    text = (done.stdout + done.stderr).decode()
    assert done.returncode == 0 and not CONTROLS.search(text)
    assert files(AWKWARD_NAME) == ["job.h5", "t.h5"]
    inputs = re.search("For more: gtanalyze (.*)", text)[1]
    assert shell(f"gtstats {inputs}").returncode == 0


def test_batch_job_that_left_no_trace_gets_no_earlier_report():
    os.mkdir("run")
    shutil.copy(TIMELINE, "run/job.h5")
    assert "there is no report" in run("gtbatch", "run", "false", status=1).stderr


def write_mesh(path):
    with h5py.File(path, "w") as file:
        file["mesh"] = [1, 2, 3]


@pytest.mark.parametrize("make, said", [
    (write_mesh, "another program's"), (os.mkfifo, "not a plain file"),
    (os.mkdir, "not a plain file"), (lambda path: os.symlink(path, path), "not a plain file")])
def test_force_spares_what_is_no_trace(make, said):
    make("t.h5")
    before = os.lstat("t.h5")
    one_line(run("gtwrap", "-f", "-o", "t", "true").stderr, said, "t.1.h5")
    assert os.lstat("t.h5").st_ino == before.st_ino and File("t.1.h5").attrs["command"] == "true"


def test_folders_that_take_no_trace():
    os.mkdir("locked", 0o555)
    os.symlink("absent/folder", "dangling")
    os.symlink("loop", "loop")
    os.mkfifo("fifo")
    before, user = contents(), unprivileged()
    for name, cause in [("locked/t", "Permission denied"), ("dangling/t", "No such file"),
                        ("loop/t", "Too many levels"), ("fifo", "pipe or a device")]:
        done = run(*user, "gtwrap", "-o", name, "echo", "ran", status=1)
        one_line(done.stderr, name, cause)
        assert done.stdout == ""
        assert run(*user, "gtwrap", "-o", name, "echo", "ran",
                   env={"SLURM_JOB_ID": "12"}).stdout == "ran\n"
    assert contents() == before


def test_disk_without_locks_or_links():
    disk = bare_disk(errno.ENOLCK)
    flags = "-Y", "--tmpdir", "local", "-o", "run/t"
    with Job(*disk, "gtwrap", *flags, "sh", "-c", "until [ -e go ]; do sleep 0.02; done") as job:
        assert run(*disk, "gtctl", "start", "run").stdout == "capturing: ranks 0\n"
        [trace] = until(lambda: list(Path().glob("local/*/t.h5")), "the trace")
        assert "still being written" in run(*disk, "gtmerge", "--seal", trace, status=1).stderr
        done = shell("gtctl status run >/dev/full", before=disk)
        assert done.returncode == 1 and b"No space left" in done.stderr
        run(*disk, "gtwrap", "-o", "run/t", "true")
        Path("go").touch()
        one_line(job.finish().stderr, "t.h5 exists", "t.1.h5")
    assert files("run") == ["t.1.h5", "t.h5"] and not files("local")
    assert captures("run/t.1.h5")[0]["ended"] == "exit 0"


def test_full_disk_keeps_the_earlier_output():
    mount = "mount -t tmpfs -o size=16k tmpfs disk"
    os.mkdir("disk")
    private = unshare("--mount", trying=mount.split())
    shutil.copy(TIMELINE, "job.h5")
    commands = ["gtmerge job.h5 -o disk/a", "gtview job.h5 -o disk/a",
                "gtexport job.h5 -t arrow -o disk/a", "TMPDIR=disk gtmerge job.h5 -o /dev/null",
                "gtstats job.h5 -r mpi_event_trace -f hdoc -o disk/a"]
    script = "".join(f"{command}; echo $?; " for command in commands)
    done = shell(f"{mount}; touch disk/a; {script} ls -sA disk", before=private)
    assert done.stdout.split() == [b"1"] * len(commands) + [b"total", b"0", b"0", b"a"]
    assert done.stderr.count(b"No space left") == len(done.stderr.splitlines()) == len(commands)


@pytest.mark.parametrize("command", ["gtwrap --help", "gtwrap --version", "gtctl --help",
                                     "gtbatch --help", "gtbatch --version"])
def test_lost_help_is_a_fault(command):
    for redirection in (">/dev/full", ">&-"):
        done = shell(f"{command} {redirection}")
        assert done.returncode == 1 and done.stderr


def test_program_with_a_decimal_comma():
    if not (PROGRAMS / "nvtx_payloads").exists():
        pytest.skip("NVTX's payload extension was not found when the tests were built")
    env = comma_locale()
    run("gtwrap", "-o", "t", "--duration", "60.5", PROGRAMS / "nvtx_payloads", "attributes",
        env=env)
    for style in ("csv", "json"):
        text = run("gtstats", "-r", "nvtx_trace", "-f", style, "t.h5", env=env).stdout
        assert "0.25" in text and "0,25" not in text
