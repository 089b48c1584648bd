"""Finding the program's MPI however it is loaded, and leaving alone what cannot be recorded."""
import os
import shutil
from pathlib import Path

import pytest

import mpis
from recorded import PYTHON, captures, library_of, matrix, needs_mpi4py, one_line, timeline
from tools import BUILD, PROGRAMS, gaps, record, run

EXCHANGED = {(0, 1): (1, 12, 0), (1, 0): (1, 12, 0)}


def by_handle(mpi):
    return mpi.build("mpi_by_handle.c", "-Wl,--as-needed", "-ldl")


def check_unrecorded(done, *words):
    one_line(done.stderr, "MPI is not recorded", *words)
    for row in gaps("run"):
        assert row["mpi_ns"] is None and all(word in row["note"] for word in words)


@pytest.mark.parametrize("name", mpis.ALL)
def test_private_library_called_by_handle(name):
    mpi = mpis.find(name)
    assert "libmpi" not in run("ldd", by_handle(mpi)).stdout
    command = (2, by_handle(mpi), library_of(mpi))
    done = mpi.record(*command)
    assert (done.stdout, done.stderr, matrix()) == (mpi.run(*command).stdout, "", EXCHANGED)


def renamed_mpich(name):
    mpi = mpis.find("mpich")
    return mpi, by_handle(mpi), Path(shutil.copy(library_of(mpi), name)).resolve()


@pytest.mark.parametrize("name", ["libmpi_gnu_123.so.12", "libmpi_cray.so.12.0.0",
                                  "libmpich_intel.so.3"])
def test_names_that_cray_gives_mpich(name):
    mpi, *command = renamed_mpich(name)
    assert (mpi.record(2, *command).stderr, matrix()) == ("", EXCHANGED)


def test_unknown_name_needs_the_flag():
    mpi, *command = renamed_mpich("libvendor.so.1\x1b")
    done = mpi.record(2, *command)
    check_unrecorded(done, "libvendor.so.1", "--mpi-impl mpich")
    assert "\x1b" not in done.stderr
    done = mpi.record(2, *command, flags=["-f", "--mpi-impl", "mpich"])
    assert (done.stderr, matrix()) == ("", EXCHANGED)


@pytest.mark.parametrize("name, asked", [("openmpi", "mpich"), ("mpich", "openmpi")])
def test_wrong_flag_does_no_harm(name, asked):
    mpi = mpis.find(name)
    done = mpi.record(2, mpi.build("mpi_four.c"), flags=[f"--mpi-impl={asked}"])
    check_unrecorded(done, f"not {asked}", "leave out --mpi-impl")


def test_flag_is_checked():
    one_line(run("gtwrap", "--mpi-impl", "lam", "true", status=2).stderr, "lam", "mpich")


def test_library_of_another_abi():
    """MPICH 5 also has a library with the ABI of the MPI 5 standard."""
    mpi = mpis.find("conda-mpich")
    run(mpi.command("mpicc_abi"), "-D_GNU_SOURCE", mpis.SOURCES / "mpi_windows.c", "-o", "program",
        f"-Wl,-rpath,{mpi.prefix / 'lib'}", env=mpi.env)
    for flags in ([], ["-f", "--mpi-impl=mpich"]):
        check_unrecorded(mpi.record(2, "./program", flags=flags), "libmpi_abi", "-t cuda,nvtx")


def test_back_end_that_was_not_built():
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, folder)
    mpi = mpis.find("mpich")
    os.remove("lib/gtwrap/libgtwrap-mpich.so")
    done = mpi.run(2, "bin/gtwrap", "-o", "run/%r", mpi.build("mpi_four.c"))
    check_unrecorded(done, "built without MPICH", "rebuild")


@pytest.fixture(scope="module")
def with_mpich_inside():
    mpi = mpis.find("mpich")
    flags = run("pkg-config", "--static", "--libs", "mpich", status=None).stdout.split()
    if not library_of(mpi).with_name("libmpich.a").exists() or not flags:
        pytest.skip("this MPICH has no static library")
    return mpi, mpi.build("mpi_four.c", "-s", "-Wl,--as-needed", "-l:libmpich.a", *flags)


@pytest.mark.parametrize("through", [(), ("sh", "-c", '"$0"; exit')])
def test_mpi_linked_statically(with_mpich_inside, through):
    mpi, program = with_mpich_inside
    assert "libmpi" not in run("ldd", program).stdout
    check_unrecorded(mpi.record(2, *through, program), "statically", "shared libmpi")


def test_program_with_no_dynamic_loader():
    """No MPI here can be linked so, hence a program that only has MPICH's texts in it."""
    Path("app.c").write_text('#include <stdio.h>\nint main(void) { return !puts("**mpi_init"); }')
    if run("cc", "-static", "app.c", "-o", "app", status=None).returncode:
        pytest.skip("there is no static libc")
    check_unrecorded(record(2, "./app"), "statically")


def test_launcher_is_not_taken_for_a_static_mpi():
    mpi = mpis.find("mpich")
    done = run("gtwrap", "-o", "run/%r", "sh", "-c", '"$@"', "sh", mpi.mpirun, "-n", 2,
               by_handle(mpi), library_of(mpi))
    assert (done.stderr, matrix()) == ("", EXCHANGED)


def test_calls_that_the_library_lacks_stay_absent():
    program = mpis.find("openmpi").build("seek_mpi.c", "-Wl,--no-as-needed", "-ldl")
    alone = run(program).stdout
    assert "MPI_Init: weak 1" in alone and "MPI_Send_c: weak 0, dlsym 0" in alone
    assert run("gtwrap", program).stdout == alone


@needs_mpi4py
@pytest.mark.parametrize("order", ["load(); start()", "start(); load()"])
def test_they_stay_absent_for_a_library_loaded_later(order):
    """As mpi4py's wheels have it, which use MPI 4 if it is there."""
    seeker = mpis.find("openmpi").build("seek_mpi.c", "-shared", "-fPIC", "-Wl,--no-as-needed")
    command = (1, PYTHON, "-c", f"""
import ctypes
def load(): return ctypes.CDLL({str(seeker)!r})
def start(): from mpi4py import MPI
{order}
load().seek()""")
    alone = mpis.find("openmpi").run(*command).stdout
    assert "MPI_Send_c: weak 0" in alone and record(*command).stdout == alone


def test_library_loaded_later_finds_no_mpi_where_there_is_none():
    run("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", mpis.SOURCES / "seek_mpi.c", "-o", "seek.so")
    command = (PYTHON, "-c", "import ctypes; ctypes.CDLL('./seek.so').seek()")
    assert run("gtwrap", *command).stdout == run(*command).stdout


def test_plug_ins_unload_and_call_from_constructors():
    mpi = mpis.find("openmpi")
    libraries = [mpi.build("mpi_plug_in.c", "-shared", "-fPIC", f"-DLIBRARY={n}") for n in (1, 2)]
    mpi.record(1, mpi.build("mpi_plug_in.c", "-ldl"), *libraries, timeout=30)
    assert [call.name for call in timeline().rows("calls")].count("MPI_Barrier") == 2


def test_next_symbol_is_still_the_callers_next():
    """Were gtwrap's dlsym to ask in its own name, a preloaded library would find itself."""
    seeker = mpis.find("openmpi").build("seek_mpi.c", "-shared", "-fPIC", "-Wl,--no-as-needed")
    done = run("gtwrap", PYTHON, "-c", "import ctypes; ctypes.CDLL(None).seek()",
               env={"LD_PRELOAD": str(seeker)})
    assert done.stdout.endswith("next 0\n")


@needs_mpi4py
def test_mpi4py():
    Path("ring.py").write_text("""
from mpi4py import MPI
comm = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank)
for size in (10, 100000):
    request = comm.Isend(bytes(size), (comm.rank + 1) % 3, tag=1)
    comm.Recv(bytearray(size), tag=1)
    request.Wait()
if comm.rank == 0:
    comm.send("pickled", 2, tag=2)
elif comm.rank == 2:
    print(comm.recv(tag=2))
""")
    done = record(3, PYTHON, "ring.py")
    assert (done.stdout, done.stderr) == ("pickled\n", "")
    assert [(row["ended"], row["collectors"]) for row in captures()] == [("exit 0", "mpi")] * 3
    messages = timeline().rows("messages")
    assert sorted((m.sender, m.receiver, m.bytes) for m in messages if m.tag == 1) == [
        (rank, (rank - 1) % 3, size) for rank in range(3) for size in (10, 100000)]
    assert [(m.sender, m.receiver) for m in messages if m.tag == 2] == [(2, 0)]
    assert {message.state for message in messages} == {0}


@needs_mpi4py
@pytest.mark.parametrize("used_first", [False, True])
def test_library_keeps_its_own_stand_in_for_mpi(used_first):
    done = record(2, PYTHON, "-c", f"""
import ctypes
solver = ctypes.CDLL({str(PROGRAMS / "libmpi_stand_in.so")!r})
if {used_first}:
    assert solver.solve() == 2
from mpi4py import MPI
world = MPI.COMM_WORLD
world.Sendrecv_replace(bytearray(5), 1 - world.rank)
assert solver.solve() == 2 + 2 * {used_first}""")
    assert (done.stderr, matrix()) == ("", {(0, 1): (1, 5, 0), (1, 0): (1, 5, 0)})


def test_names_of_libc_stay_the_programs_own():
    """At start-up the stubs read the program's file, to see whether MPI is linked into it."""
    run("cc", "-w", "-rdynamic", "-xc", "-", "-o", "app",
        input="int access, close, open, pread, read, write = 5; int main(void) { return write; }")
    assert run("gtwrap", "./app", status=5).stderr == ""
