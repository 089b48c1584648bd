"""Compressed debugging information is read piece by piece, and gives the same lines."""
import os
from pathlib import Path

import pytest

import mpis
from needs import needs_libdw
from sampled import line_of
from tools import record, run, stats

pytestmark = needs_libdw
SOURCE = "slow_rank.c"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The program's own unit lies between 14 MB of others, more than gtsymbols holds at once."""
    folder, mpi = tmp_path_factory.mktemp("bulky"), mpis.find("openmpi")
    for name in ("before", "after"):
        members = ",\n".join(f"{name}{'_' * 300}{number}" for number in range(22000))
        (folder / f"{name}.c").write_text(f"enum {{{members}}} {name}(void) {{ return 0; }}\n")
    mpicc = (mpi.command("mpicc"), "-g", "-O2")
    run(*mpicc, "-c", "before.c", cwd=folder)
    run(*mpicc, "-gz=zlib", "before.o", mpis.SOURCES / SOURCE, "after.c", "-o", "app", cwd=folder)
    assert (folder / "app").stat().st_size < 1 << 20
    return folder / "app"


def reductions(program):
    assert record(1, program, "at_once").stderr == ""
    return [(row["function"], row["file"] and Path(row["file"]).name, row["line"], row["calls"])
            for row in stats("run", "mpi_callsite_sum") if row["call"] == "MPI_Allreduce"]


def test_within_the_program(program):
    assert reductions(program) == [("reduce", SOURCE, line_of(SOURCE, "reduces"), 5)]


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
def test_in_a_separate_file(program, strip):
    run("objcopy", "--only-keep-debug", program, "app.debug")
    run("objcopy", strip, "--add-gnu-debuglink=app.debug", program, "app")
    assert os.path.getsize("app.debug") < 1 << 20
    assert reductions("./app") == [("reduce", SOURCE, line_of(SOURCE, "reduces"), 5)]


def test_damage_leaves_the_function(program):
    [header] = [line.split("]")[1].split() for line in run("readelf", "-SW", program).stdout
                .splitlines() if " .debug_info " in line]
    image, start = bytearray(program.read_bytes()), int(header[3], 16) + 24  # past Elf64_Chdr
    image[start:start + 64] = b"\xff" * 64
    Path("app").write_bytes(image)
    Path("app").chmod(0o755)
    [(function, file, _, calls)] = reductions("./app")
    assert function in ("reduce", "main") and (file, calls) == (None, 5)


def test_split_units_are_found_beside_a_program_that_has_moved(program):
    Path("built").mkdir()
    mpicc = mpis.find("openmpi").command("mpicc")
    run(mpicc, "-g", "-O2", "-gsplit-dwarf", "-c", mpis.SOURCES / SOURCE, cwd="built")
    run(mpicc, "-gz=zlib", program.with_name("before.o"), "slow_rank.o", "-o", "app", cwd="built")
    Path("built").rename("moved")
    run("objcopy", "--redefine-sym", "reduce=by_the_symbol", "moved/app")
    assert reductions("moved/app") == [("reduce", SOURCE, line_of(SOURCE, "reduces"), 5)]
