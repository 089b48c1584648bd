"""A program under gtwrap behaves as it does without."""
import ctypes.util
import os
import re
import signal
import subprocess

import h5py
import pytest

from recorded import PYTHON, matrix
from tools import BUILD, ENVIRONMENT, EXAMPLES, MPIRUN, PROGRAMS, run
from traces import File

GTWRAP = ("gtwrap", "-o", "t")


def test_streams():
    text = "line\n" * 100000
    done = run(*GTWRAP, "sh", "-c", "cat; echo complaint >&2", input=text)
    assert (done.stdout, done.stderr) == (text, "complaint\n")


def test_closing_stdout_is_seen_at_once():
    with subprocess.Popen([*GTWRAP, "sh", "-c", "exec >&-; read word; exit $word"], env=ENVIRONMENT,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert run("cat", stdin=child.stdout, timeout=60).stdout == ""
        child.communicate(b"5\n")
    assert child.returncode == 5


@pytest.mark.parametrize("redirections", ["", "<&- 2>&- 7</dev/null"])
def test_descriptors(redirections):
    command = ("sh", "-c", f'exec "$@" {redirections}', "sh")
    listing = ("ls", "/proc/self/fd")
    assert run(*command, *GTWRAP, *listing).stdout == run(*command, *listing).stdout
    assert File("t.h5").attrs["ended"] == "exit 0"


def test_blocked_and_ignored_signals_are_inherited():
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    show = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    assert run(*GTWRAP, *show, preexec_fn=prepare).stdout == run(*show, preexec_fn=prepare).stdout


@pytest.mark.parametrize("status", [0, 1, 42, 127, 255])
def test_exit_status(status):
    assert run(*GTWRAP, "sh", "-c", f"exit {status}", status=status).stderr == ""
    assert File("t.h5").attrs["ended"] == f"exit {status}"


@pytest.mark.parametrize("name", ["TERM", "KILL", "SEGV", "PIPE"])
def test_death_by_signal(name):
    number = signal.Signals["SIG" + name].value
    assert run(*GTWRAP, "sh", "-c", f"ulimit -c 0; kill -{name} $$", status=-number).stderr == ""
    assert File("t.h5").attrs["ended"] == f"signal {number}"


def test_existing_preload_is_kept():
    library = ctypes.util.find_library("z")
    maps = run(*GTWRAP, "cat", "/proc/self/maps", env={"LD_PRELOAD": library}).stdout
    assert "/libz.so" in maps and "/libgtwrap-mpi.so" in maps


def test_preloaded_libraries_need_libc_only():
    def mapped(*command):
        maps = run(*command, "cat", "/proc/self/maps").stdout
        return set(re.findall(r"/(lib[\w+-]+?)(?:-[\d.]+)?\.so", maps))
    added = mapped(*GTWRAP) - mapped()
    if added & {"libasan", "libubsan", "libtsan"}:
        pytest.skip("this build has a sanitizer")
    # Before glibc 2.34, libdl and libpthread were files of their own.
    assert added - {"libdl", "libpthread"} == {"libgtwrap", "libgtwrap-mpi"}


def test_no_library_in_the_job_links_the_commands_way_to_give_up():
    libraries = list((BUILD / "lib" / "gtwrap").glob("libgtwrap*.so"))
    assert libraries
    for library in libraries:
        names = run("nm", library).stdout.split()
        assert any(name.startswith("gt_") for name in names), f"{library} is stripped"
        assert "gt_die" not in names, library


def test_program_that_uses_hdf5():
    code = ("import h5py\n"
            "with h5py.File('own.h5', 'w') as f: f['x'] = range(9)\n"
            "print(sorted({l.split()[-1] for l in open('/proc/self/maps') if 'hdf5' in l}))")
    alone = run(PYTHON, "-c", code)
    os.remove("own.h5")
    wrapped = run(*GTWRAP, PYTHON, "-c", code)
    assert (wrapped.stdout, wrapped.stderr) == (alone.stdout, alone.stderr)
    with h5py.File("own.h5") as own:
        assert own["x"][:].tolist() == list(range(9))


def test_program_that_looks_for_mpi_and_has_none():
    done = run(*GTWRAP, PROGRAMS / "seek_mpi")
    assert (done.stdout, done.stderr) == (run(PROGRAMS / "seek_mpi").stdout, "")
    assert done.stdout.count("weak 0, dlsym 0 0, error 1") == 5
    assert File("t.h5").attrs["collectors"] == ""


def test_ranks_of_a_launcher_beneath_gtwrap_get_a_trace_each():
    done = run("gtwrap", "-o", "run/%r", "sh", "-c", '"$@"', "sh", MPIRUN, "-n", 2,
               EXAMPLES / "jacobi-host", "--size", 8, "--steps", 9)
    assert (done.stderr, sorted(os.listdir("run"))) == ("", ["0.h5", "1.h5"])
    assert matrix() == {(0, 1): (10, 640, 0), (1, 0): (10, 640, 0)}
