"""Programs and tools that were not written for us run unchanged, with nothing unmatched."""
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import h5py
import numpy
import pytest

import mpis
import test_languages
from needs import needs_libdw
from recorded import captures, files, matrix
from sampled import SAMPLING, launcher
from tools import gaps, run, stats

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
LAMMPS = ("lmp", "-in", MELT, "-log", "none")
NETPIPE = {"openmpi": "NPopenmpi", "mpich": "NPmpich2"}
MONITORING = {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": "2",
              "OMPI_MCA_pml_monitoring_enable_output": "3",
              "OMPI_MCA_pml_monitoring_filename": "counted"}

# A preloaded AddressSanitizer starts at the first malloc. In these programs that is inside
# libp11-kit's newlocale, where its call of dlerror breaks glibc's locale lock, and exit can hang.
links_p11_kit = pytest.mark.skipif("GT_ASAN_RUNTIME" in os.environ,
                                   reason="AddressSanitizer cannot be preloaded beside libp11-kit")
needs_lammps = pytest.mark.skipif(not shutil.which("lmp") or not MELT.exists(),
                                  reason="needs the packages lammps and lammps-examples")


def monitored():
    """Open MPI's own count of the messages of a run with MONITORING, in the form of matrix()."""
    counted = {}
    for path in Path().glob("counted.*.prof"):
        for line in re.findall(r"(?m)^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", path.read_text()):
            sender, receiver, size, messages = map(int, line)
            counted[sender, receiver] = (messages, size, 0)
    return counted or pytest.skip("this Open MPI has no monitoring component")


def check_all_matched(ranks):
    assert [(row["ended"], row["lost"]) for row in captures()] == [("exit 0", 0)] * ranks
    assert [row["mpi_unmatched_ns"] for row in gaps("run")] == [0] * ranks
    assert not any(unmatched for _, _, unmatched in matrix().values())


def physics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.MULTILINE | re.DOTALL)[0]


@links_p11_kit
@needs_lammps
def test_lammps():
    mpi = mpis.find("openmpi")
    alone = mpi.run(4, *LAMMPS, env=MONITORING, timeout=280)
    wrapped = mpi.record(4, *LAMMPS, timeout=280)
    assert len(physics(alone.stdout).splitlines()) == 7
    assert (physics(wrapped.stdout), wrapped.stderr) == (physics(alone.stdout), "")
    check_all_matched(4)
    assert matrix() == monitored()
    print("messages, bytes, unmatched:", *map(sum, zip(*matrix().values())))


@links_p11_kit
@needs_lammps
@needs_libdw
def test_lammps_with_every_host_collector():
    mpi = mpis.find("openmpi")
    alone = mpi.run(2, *LAMMPS, timeout=280)
    flags = ("-t", "cuda,nvtx,mpi,osrt,openmp", "--cudabacktrace", "all", "--nic-metrics", "true",
             *SAMPLING)
    for sampler in ("perf", "timer"):
        wrapped = mpi.run(2, *launcher(sampler), "gtwrap", "-f", "-o", "run/%r", *flags, *LAMMPS,
                          timeout=280)
        assert physics(wrapped.stdout) == physics(alone.stdout)
        check_all_matched(2)
        assert all({"mpi", "osrt", "sample"} <= set(row["collectors"].split(","))
                   for row in captures())
        # LAMMPS says itself that the pair forces take most of its time.
        own = [row["function"] for row in stats("run", "cpu_sample_sum", "--ranks", 0)
               if "LAMMPS_NS" in row["function"]]
        assert "PairLJCut::compute" in own[0]


@links_p11_kit
@needs_lammps
def test_lammps_on_rank_0_alone():
    mpi = mpis.find("openmpi")
    alone = mpi.run(4, *LAMMPS, env=MONITORING, timeout=280)
    wrapped = mpi.run(4, "gtwrap-rank0", "profile", "-o", "run/%r", *LAMMPS, timeout=280)
    assert (physics(wrapped.stdout), wrapped.stderr) == (physics(alone.stdout), "")
    assert files("run") == ["0.h5"]
    assert [(row["rank"], row["ended"], row["lost"]) for row in captures()] == [(0, "exit 0", 0)]
    [row] = gaps("run")
    assert row["mpi_ns"] >= row["mpi_unmatched_ns"] > 0 and row["mpi_wait_ns"] is None
    sent = {pair: counts[:2] for pair, counts in matrix().items() if pair[0] == 0}
    assert sent == {pair: counts[:2] for pair, counts in monitored().items() if pair[0] == 0}


# -a posts receives ahead, -S sends synchronously, and -z receives from any source. For that
# NetPIPE passes -1, which to MPICH is MPI_PROC_NULL.
@pytest.mark.parametrize("name, options", [
    ("openmpi", ""), ("openmpi", "-a -z"), ("openmpi", "-S -z"), ("mpich", ""), ("mpich", "-a")])
def test_netpipe(name, options):
    mpi, repeats = mpis.find(name), 10
    if not shutil.which(NETPIPE[name]):
        pytest.skip(f"{NETPIPE[name]} is not installed")
    # With -i it checks each payload, and its output holds no times.
    netpipe = (NETPIPE[name], "-i", "-u", 100000, "-n", repeats, "-p", 0, *options.split())
    alone = mpi.run(2, *netpipe, "-o", "alone.out", env=MONITORING)
    wrapped = mpi.record(2, *netpipe, "-o", "wrapped.out")
    sizes = [int(line.split()[0]) for line in Path("alone.out").read_text().splitlines()]
    assert Path("wrapped.out").read_text() == Path("alone.out").read_text()
    assert sorted(wrapped.stderr.split()) == sorted(alone.stderr.split())  # the ranks interleave
    assert wrapped.stderr.count("Integrity check passed") == len(sizes) > 20
    check_all_matched(2)
    print("messages, bytes, unmatched:", *map(sum, zip(*matrix().values())))
    for pair in (0, 1), (1, 0):
        messages, size, _ = matrix()[pair]
        assert messages >= repeats * len(sizes) and size >= repeats * sum(sizes)
    if name == "openmpi":
        assert matrix() == monitored()


def parallel_hdf5_flags():
    query = ("pkg-config", "--cflags", "--libs", "hdf5-openmpi")
    flags = shutil.which(query[0]) and run(*query, status=None).stdout.split()
    return flags or pytest.skip("needs the packages libhdf5-openmpi-dev and pkg-config")


@links_p11_kit
@pytest.mark.parametrize("io", ["ompio", "^ompio"], ids=["ompio", "romio"])
def test_parallel_hdf5(io):
    mpi, ranks, rows, columns = mpis.find("openmpi"), 3, 300, 50
    program = mpi.build("parallel_hdf5.c", *parallel_hdf5_flags())
    done = mpi.record(ranks, program, env={"OMPI_MCA_io": io})
    assert (done.stdout, done.stderr) == ("", "")
    with h5py.File("field.h5", "r") as file:
        assert numpy.array_equal(
            file["field"], numpy.arange(rows * ranks * columns).reshape(rows, ranks * columns))
    check_all_matched(ranks)
    assert matrix() == {}  # what MPI-IO sends on its own behalf is not the program's
    calls = stats("run", "mpi_call_sum")
    for rank in range(ranks):
        moved = {row["call"]: row["bytes"] for row in calls
                 if (row["rank"], row["comm"]) == (rank, "field.h5")}
        assert {"MPI_File_set_view", "MPI_File_sync", "MPI_File_close"} <= moved.keys()
        assert moved["MPI_File_write_at_all"] == 4 * rows * columns
        assert moved["MPI_File_read_at_all"] == 4 * rows * columns


def tool_counts():
    """Takes what tests/programs/pmpi_tool.c counted, by rank and call."""
    counts = Counter()
    for path in Path().glob("counts.*"):
        for call, calls in map(str.split, path.read_text().splitlines()):
            counts[int(path.suffix[1:]), call] += int(calls)
        path.unlink()
    return counts


@pytest.mark.parametrize("names", ["MPI", "MPI+PMPI"])
@pytest.mark.parametrize("name, language, place", [
    ("openmpi", "mpi4py", "preloaded"),
    *((name, language, place) for name in ("openmpi", "mpich") for language, place in (
        ("c", "preloaded"), ("c", "linked"), ("mpif.h", "preloaded"),
        ("use-mpi_f08", "preloaded")))])
def test_second_pmpi_tool(name, language, place, names):
    mpi, flags = mpis.find(name), ["-ldl"] + ["-DBOTH_NAMES"] * (names == "MPI+PMPI")
    if place == "linked":
        env, program = {}, test_languages.program(
            mpi, language, mpis.SOURCES / "pmpi_tool.c", *flags)
    else:
        tool = mpi.build("pmpi_tool.c", "-shared", "-fPIC", "-Wl,--no-as-needed", *flags)
        env, program = {"LD_PRELOAD": str(tool)}, test_languages.program(mpi, language)

    mpi.run(2, *program, env=env)
    alone = tool_counts()
    Path("data.bin").unlink()
    done = mpi.record(2, *program, env=env)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert tool_counts() == alone
    test_languages.check_recording()

    # Fortran bindings may go straight to the PMPI_ names, and so past a tool without them.
    if language in ("c", "mpi4py") or names == "MPI+PMPI":
        assert alone[0, "MPI_Win_fence"] == alone[1, "MPI_Win_fence"] == 3
