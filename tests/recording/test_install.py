"""A tree works wherever it is put. scripts/release-check tries the packages and other builds."""
import os
import re
import shutil
from pathlib import Path

import pytest

from jacobi import own_timers
from recorded import files, matrix, one_line
from tools import BUILD, DATA, EXAMPLES, MPIRUN, MS, PROGRAMS, ROOT, gaps, run, table


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


def placed(tree, name):
    """Hard links are quick to make, and the loader sees them as files of the new place."""
    return Path(shutil.copytree(tree, name, copy_function=os.link)).resolve()


def preloaded_from(gtwrap):
    maps = run(gtwrap, "-o", "t", "cat", "/proc/self/maps").stdout
    return set(re.findall(r" (/.*)/lib/gtwrap/libgtwrap", maps))


@pytest.mark.parametrize("name", ["moved;é", "with a space"])
def test_moved_tree_finds_a_planted_wait_through_links(installed, name):
    tree = placed(installed, name)
    for command in ("gtwrap", "gtmerge", "gtgaps"):
        os.symlink(tree / "bin" / command, command)
    assert preloaded_from("./gtwrap") == {str(tree)}
    done = run(MPIRUN, "-n", 2, "./gtwrap", "-o", "run/%r", EXAMPLES / "jacobi-host", "--size", 8,
               "--steps", 2, "--slow-rank", 1, "--delay-ms", 100)
    run("./gtmerge", "run", "-o", "job.h5")
    # A row of 8 doubles in each step, and one to warm up.
    assert (done.stderr, matrix()) == ("", {(0, 1): (3, 192, 0), (1, 0): (3, 192, 0)})
    waited = table("./gtgaps", "job.h5")[0]["mpi_wait_ns"]
    assert waited > max(100 * MS, 0.7 * own_timers(done.stdout)[0]["mpi"])
    assert table("./gtgaps", "job.h5", "--by", "blame")[0]["root_rank"] == 1


def test_copy_of_the_build_tree_uses_its_own_libraries():
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, Path("a copy", folder))
    assert preloaded_from("a copy/bin/gtwrap") == {str(Path("a copy").resolve())}
    done = run(MPIRUN, "-n", 2, "a copy/bin/gtwrap", "-o", "run/%r", PROGRAMS / "mpi_errors")
    assert (done.stderr, matrix()) == ("", {(0, 1): (8, 256, 0), (1, 0): (8, 256, 0)})


def test_nothing_leads_back_to_where_it_came_from(installed):
    """Debugging information may name the sources, so of a binary only the loader's part counts."""
    paths = [path for path in installed.rglob("*") if path.is_file() and path.suffix != ".png"]
    assert {"gtwrap", "libgtwrap.so", "gtbatch", "LICENSE", "install.md"} <= {p.name for p in paths}
    for path in paths:
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = run("readelf", "--dynamic", path).stdout.encode()
        for folder in (ROOT, BUILD, installed):
            assert not re.search(rb"(?<![\w.])" + re.escape(bytes(folder)) + b"/", content), path


@pytest.mark.parametrize("name, mark", [("a:b", "':'"), ("a b;c", "';'")])
def test_place_that_the_loader_cannot_name_is_refused(installed, name, mark):
    tree = placed(installed, name)
    one_line(run(tree / "bin/gtwrap", "touch", "ran", status=1).stderr, str(tree), mark, "move")
    assert not Path("ran").exists()
    traces = DATA / "jacobi-h100"
    assert table(tree / "bin/gtgaps", traces) == gaps(traces)


def test_gtwrap_without_its_libraries_says_so():
    Path("bin").mkdir()
    shutil.copy(BUILD / "bin" / "gtwrap", "bin")
    one_line(run("bin/gtwrap", "touch", "ran", status=1).stderr, "not fully installed")
    assert files() == ["bin/gtwrap"]
