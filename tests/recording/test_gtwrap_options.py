"""gtwrap's command line: the names of traces, the options, and bad input."""
import os
import re
import socket
from pathlib import Path

import pytest

from recorded import Job, captures, files, matrix, nvtx_program, one_line, until
from tools import MPIRUN, PROGRAMS, ROOT, record, run
from traces import File

HOST = socket.gethostname()
SAY_PID = ("sh", "-c", "echo $$")


@pytest.mark.parametrize("flags, name", [
    ((), "gtwrap-{host}-{pid}.h5"),
    (("-o", "%h"), "{host}.h5"),
    (("-o", "a/b/%p"), "a/b/{pid}.h5"),
    (("-o", "%p/t"), "{pid}/t.h5"),
    (("-o", "r%r"), "r0.h5"),
    (("-o", "j%j"), "j4711.h5"),
    (("-o", "%q{CASE}-x"), "two words-x.h5"),
    (("-o", "100%%p"), "100%p.h5"),
    (("-o", "named.h5"), "named.h5"),
    (("--output=long",), "long.h5"),
    (("profile", "--output", "word", "--"), "word.h5"),
])
def test_name(flags, name):
    done = run("gtwrap", *flags, *SAY_PID, env={"CASE": "two words", "SLURM_JOB_ID": "4711"})
    name = name.format(host=HOST, pid=int(done.stdout))
    assert (files(), done.stderr) == ([name], "")
    attrs = File(name).attrs
    assert (attrs["pid"], attrs["host"], attrs["job"]) == (int(done.stdout), HOST, "4711")
    assert (attrs["command"], attrs["ended"]) == ("sh -c 'echo $$'", "exit 0")


@pytest.mark.parametrize("pattern, name", [
    ("same", "same.rank{}.h5"),
    ("%h", HOST + ".rank{}.h5"),
    ("%r", "{}.h5"),
    ("%q{OMPI_COMM_WORLD_RANK}", "{}.h5"),
])
def test_ranks_never_share_a_name(pattern, name):
    done = run(MPIRUN, "-n", 3, "gtwrap", "-f", "-o", f"run/{pattern}", "true")
    names = [name.format(rank) for rank in range(3)]
    assert (files("run"), done.stderr) == (names, "")
    assert [File(f"run/{name}").attrs["rank"] for name in names] == [0, 1, 2]


def test_one_gtwrap_around_a_script_with_mpirun_gives_a_trace_per_rank():
    run("gtwrap", "-o", "run/t", "sh", "-c", '"$@"', "sh", MPIRUN, "-n", 2, PROGRAMS / "mpi_errors")
    assert files("run") == ["t.rank0.h5", "t.rank1.h5"]
    assert matrix() == {(0, 1): (8, 256, 0), (1, 0): (8, 256, 0)}


@pytest.mark.parametrize("flags", [(), ("-f", "false"), ("--force-overwrite=false",)])
def test_existing_file_is_kept(flags):
    Path("t.h5").write_text("precious")
    for free in ("t.1.h5", "t.2.h5"):
        one_line(run("gtwrap", *flags, "-o", "t", "true").stderr, "t.h5 exists", free)
        assert File(free).attrs["command"] == "true"
    assert Path("t.h5").read_text() == "precious"


@pytest.mark.parametrize("flags", [("-f",), ("profile", "-f", "true"), ("--force-overwrite=true",)])
def test_force_replaces(flags):
    Path("t.h5").write_text("old")
    assert run("gtwrap", *flags, "-o", "t", "echo", "-f").stderr == ""
    assert (files(), File("t.h5").attrs["command"]) == (["t.h5"], "echo -f")


def test_force_spares_a_trace_that_is_being_written():
    with Job("gtwrap", "-o", "run/t", "sleep", "100"):
        until(Path("run/t.h5").exists, "the trace")
        one_line(run("gtwrap", "-f", "-o", "run/t", "true").stderr, "in use", "t.1.h5")
    assert [File(f"run/{name}").attrs["command"] for name in files("run")] == ["true", "sleep 100"]


@pytest.mark.parametrize("choice, ran", [
    ("mpi", "mpi"), ("nvtx", "nvtx"), ("mpi,nvtx", "nvtx,mpi"), ("none", "")])
def test_trace_chooses_collectors(choice, ran):
    record(1, nvtx_program(), "before_init", flags=("-t", choice))
    trace = File("run/0.h5")
    assert trace.attrs["requested"] == trace.attrs["collectors"] == ran
    assert bool(trace.rows("nvtx")) == ("nvtx" in ran)
    assert bool(trace.calls()) == ("mpi" in ran)


def test_help_and_version():
    done = run("gtwrap", "--help")
    for word in "--output --force-overwrite --trace --version %h %p %r %j %q{VAR} %%".split():
        assert word in done.stdout
    version = re.search(r"project\(gtwrap VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert run("gtwrap", "--version").stdout == f"gtwrap {version}\n"
    assert (done.stderr, files()) == ("", [])


def test_help_keeps_its_columns():
    lines = run("gtwrap", "--help").stdout.split("Options:\n")[1].split("\n\n")[0].splitlines()
    for line in lines:
        left = re.match(r"  (-.,|   ) --\S+( \S+)?", line)
        rest = line[left.end() if left else 0:]
        assert not rest or len(line) - len(rest.lstrip()) == 29, line


def test_first_free_number():
    Path("r2-%n.h5").write_text("precious")
    for _ in range(2):
        assert run("gtwrap", "-f", "-o", "r%n-%%n", "true").stderr == ""
    assert files() == ["r1-%n.h5", "r2-%n.h5", "r3-%n.h5"]
    assert Path("r2-%n.h5").read_text() == "precious"


def test_options_after_the_program_are_its_own():
    assert run("gtwrap", "printf", "%s|", "--help", "-o", "").stdout == "--help|-o||"


@pytest.mark.parametrize("words, status, says", [
    ((), 2, "no program"),
    (("--nonsense", "touch", "ran"), 2, "--nonsense"),
    (("-o",), 2, "needs a value"),
    (("-t", "mpi,cdua", "touch", "ran"), 2, "cdua"),
    (("-e", "A=1", "-e", "HOME", "touch", "ran"), 2, "'HOME'"),
    (("-e", "=1", "touch", "ran"), 2, "A=B"),
    (("--cuda-um=true", "touch", "ran"), 2, "--cuda-um-cpu-page-faults or"),
    (("--command-file", "absent", "touch", "ran"), 2, "absent"),
    (("--command-file", ".", "touch", "ran"), 2, "Is a directory"),
    (("--command-file", "/dev/zero", "touch", "ran"), 2, "no plain text"),
    (("--force-overwrite=maybe", "touch", "ran"), 2, "maybe"),
    (("-o", "run/%z", "touch", "ran"), 2, "%z"),
    (("-o", "run/x%", "touch", "ran"), 2, "bad pattern"),
    (("-o", "run/%q{OPEN", "touch", "ran"), 2, "braces"),
    (("-o", "run/%q{NOT_SET_ANYWHERE}", "touch", "ran"), 2, "NOT_SET_ANYWHERE"),
    (("-o", "run/", "touch", "ran"), 2, "no file name"),
    (("-o", "plain/t", "touch", "ran"), 1, "plain/t.h5"),
    (("-o", "plain/%p/t", "touch", "ran"), 1, "cannot write"),
    (("-o", "n" * 300, "touch", "ran"), 1, "too long"),
    (("-o", "run/t", "./absent"), 127, "./absent"),
    (("-o", "run/t", "absent-from-the-path"), 127, "absent-from-the-path"),
    (("-o", "run/t", "./plain"), 126, "./plain"),
    (("-o", "run/t", "/"), 126, "cannot run /"),
])
def test_bad_input_gives_one_line_and_leaves_nothing(words, status, says):
    Path("plain").write_text("not a folder, and not a program")
    done = run("gtwrap", *words, status=status)
    one_line(done.stderr, says)
    assert (done.stdout, os.listdir()) == ("", ["plain"])


def test_a_script_and_its_children_share_one_trace():
    Path("script").write_text(f"'{nvtx_program()}' names\n'{nvtx_program()}' names\nexit 3\n")
    Path("script").chmod(0o755)
    run("gtwrap", "-o", "run/t", "./script", status=3)
    assert [row["ended"] for row in captures()] == ["exit 3"]
    assert len({thread.pid for thread in File("run/t.h5").rows("threads")}) == 2
