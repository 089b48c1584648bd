"""Reports name the function and line of a program that has no NVTX."""
import shutil
from pathlib import Path

import pytest

import mpis
from needs import needs_libdw
from recorded import captures
from sampled import SAMPLING, build, launcher, line_of
from tools import BUILD, MS, gaps, record, run, stats
from traces import File

pytestmark = needs_libdw
FORMS = {"c": ("slow_rank.c",), "use mpi": ("slow_rank.F90", "-fno-inline"),
         "mpi_f08": ("slow_rank.F90", "-fno-inline", "-DF08")}


def sites():
    return {(row["call"], row["function"], row["file"] and Path(row["file"]).name, row["line"]):
            row["calls"] for row in stats("run", "mpi_callsite_sum")
            if row["call"] in ("MPI_Allreduce", "MPI_Barrier")}


@pytest.mark.parametrize("library, form", [("openmpi", "c"), ("openmpi", "use mpi"),
                                           ("openmpi", "mpi_f08"), ("mpich", "use mpi"),
                                           ("mpich", "mpi_f08")])
def test_mpi_calls_have_their_lines_by_default(library, form):
    source = FORMS[form][0]
    mpis.find(library).record(1, build(*FORMS[form], mpi=library), "at_once")
    main = "main" if form == "c" else "slow_rank"
    assert sites() == {("MPI_Allreduce", "reduce", source, line_of(source, "reduces")): 5,
                       ("MPI_Barrier", main, source, line_of(source, "first barrier")): 1,
                       ("MPI_Barrier", main, source, line_of(source, "second barrier")): 5}


def test_a_stripped_program_has_offsets_and_is_whole():
    program = build("slow_rank.c")
    run("strip", "-o", "app", program)
    assert record(2, "./app", "at_once").stderr == ""
    assert [(row["events"], row["lost"]) for row in captures()] == [(13, 0)] * 2
    [(name, calls)] = [(key[1], calls) for key, calls in sites().items() if "Allreduce" in key[0]]
    assert calls == 10 and name.startswith("app+0x")
    place = run("addr2line", "-e", program, name[len("app+"):]).stdout.split()[0]
    assert place.endswith(f"slow_rank.c:{line_of('slow_rank.c', 'reduces')}")


@pytest.mark.parametrize("source, scopes", [("namesakes.cc", ["main::{lambda", "main::{lambda"]),
                                            ("namesakes.F90", ["ice::step", "ocean::step"])])
def test_namesakes_are_told_apart(source, scopes):
    record(1, build(source))
    names = sorted({function for _, function, _, _ in sites()})
    assert len(names) == 2 and all(map(str.startswith, names, scopes)), names


def reload(turns, ms, *launch):
    libraries = [build("reloads.c", "-shared", "-fPIC", f"-DWORK={name}")
                 for name in ("one", "two")]
    done = mpis.find("openmpi").run(1, *launch, "-o", "run/%r", build("reloads.c", "-ldl"), turns,
                                    ms, *libraries)
    assert len(set(done.stdout.split())) == 1
    assert {function: calls for (_, function, _, _), calls in sites().items()} == dict(
        one=turns, two=turns)


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_library_where_another_was(sampler):
    reload(1, 150, *launcher(sampler), "gtwrap", *SAMPLING)
    shares = {row["function"]: row["total_pct"] for row in stats("run", "cpu_sample_sum")}
    assert 0.6 < shares["one"] / shares["two"] < 1.6


def test_many_libraries_in_turn():
    reload(400, 0, "gtwrap")
    calls = File("run/0.h5").rows("stalls")
    assert sum(row.name == "finding a call site" for row in calls) > 400


def test_names_can_be_left_out():
    record(1, build("slow_rank.c"), "at_once", flags=("--resolve-symbols", "false"))
    assert [function[:12] for _, function, _, _ in sites()] == ["slow_rank+0x"] * 3
    assert "--resolve-symbols" in run("gtstats", "-r", "mpi_callsite_sum", "run").stderr


@pytest.mark.parametrize("stand_in, why", [(None, "libdw"), ("kill -SEGV $$", "failed on"),
                                           ("exec sleep 100", "ended before")])
def test_without_the_look_up_the_rest_is_whole(stand_in, why):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, Path("tree", folder), ignore=shutil.ignore_patterns(
            "gtview", "gtexport", "gtanalyze", "gtstats", "gtgaps", "gtmerge"))
    helper = Path("tree/lib/gtwrap/gtsymbols")
    helper.write_text(f"#!/bin/sh\n{stand_in}\n") if stand_in else helper.unlink()
    run("tree/bin/gtwrap", "-o", "run/0", build("slow_rank.c"), "at_once")
    assert [(row["ended"], row["events"], row["lost"]) for row in captures()] == [("exit 0", 13, 0)]
    assert sorted(sites().values()) == [1, 5, 5]
    assert why in run("gtstats", "-r", "mpi_callsite_sum", "run").stderr


def largest_blame():
    """Less the time that other processes took from the ranks."""
    return max((row for row in gaps("run", "--by", "blame", "--ranks", 0)
                if row["state"] in ("host", "os") and row["detail"] not in (None, "[preempted]")),
               key=lambda row: row["mpi_wait_ns"])


@pytest.mark.parametrize("form, sampler", [("c", "perf"), ("use mpi", "perf"), ("c", "timer")])
def test_blame_names_the_slow_function(form, sampler):
    source = FORMS[form][0]
    mpis.find("openmpi").run(2, *launcher(sampler), "gtwrap", "-o", "run/%r", *SAMPLING,
                             build(*FORMS[form]))
    row = largest_blame()
    assert (row["root_rank"], row["state"], row["detail"]) == (1, "host", "pack_halo")
    assert row["mpi_wait_ns"] > 100 * MS
    assert (Path(row["file"]).name, row["line"]) == (source, line_of(source, "slow"))


@pytest.mark.parametrize("form, call", [("c", "usleep"), ("use mpi", "sleep")])
def test_blame_names_a_sleep(form, call):
    record(2, build(*FORMS[form]), "sleep", flags=("-t", "mpi,osrt"))
    row = largest_blame()
    assert (row["root_rank"], row["state"], row["detail"]) == (1, "os", call)
    if form == "c":
        source = FORMS[form][0]
        assert (Path(row["file"]).name, row["line"]) == (source, line_of(source, "sleeps"))
    assert row["mpi_wait_ns"] > 300 * MS
