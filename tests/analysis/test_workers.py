"""gtgaps and gtstats on a job of several blocks, with any number of threads."""
import re
import shutil
import statistics

import h5py
import pytest

from synthetic import synthesise
from tools import run, stats


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    synthesise(folder / "run", 7, 56_000, "--ranks-per-host", 2)
    run("gtmerge", "run", "-o", "job.h5", cwd=folder)
    return folder / "job.h5"


def summaries():
    names = re.findall(r"^[ *] (\w+_\w+)", run("gtstats", "--help-reports").stdout, re.MULTILINE)
    assert {"mpi_event_sum", "nvtx_kern_sum"} < set(names)
    return ",".join(name for name in names if not name.endswith("_trace"))


@pytest.mark.parametrize("command", [
    "gtgaps", "gtgaps -f csv --ranks 1-5", "gtgaps -f csv --by cause --range halo",
    "gtgaps -f csv --by gap --top 500", "gtgaps -f csv --by device", "gtstats",
    "gtstats -f csv -r SUMMARIES,cuda_gpu_kern_sum:nvtx-name",
    "gtstats -f json -r SUMMARIES --by-rank --range halo --ranks 2-6"])
def test_output_is_the_same_with_any_number_of_workers(job, command):
    words = (command.replace("SUMMARIES", summaries()) if "-r " in command else command).split()
    alone, *others = [run(*words, job, env={"GTWRAP_THREADS": count}) for count in "125"]
    assert alone.stdout.count("\n") > 5
    assert all((other.stdout, other.stderr) == (alone.stdout, alone.stderr) for other in others)


def test_summary_over_blocks_and_long_table_agree_with_the_trace(job):
    lines = run("gtstats", job, "-r", "mpi_event_trace", "-f", "table").stdout.splitlines()
    assert len(set(map(len, lines))) == 1
    durations = {}
    for line in lines[3:-1]:
        cells = line.split("|")
        durations.setdefault(cells[4].strip(), []).append(int(cells[3]))
    assert {row["Name"]: (row["Instances"], row["Total Time (ns)"], row["Med (ns)"])
            for row in stats(job, "mpi_event_sum")} == {
        name: (len(each), sum(each), statistics.median(each)) for name, each in durations.items()}


@pytest.mark.parametrize("command", ["gtgaps", "gtstats", "gtstats --by-rank"])
def test_damage_that_several_workers_meet_gives_one_line(job, command):
    shutil.copy(job, "damaged.h5")
    with h5py.File("damaged.h5", "r+") as file:
        durations = file["calls/duration_ns"]
        durations[::1000] = 2**62
    done = run(*command.split(), "damaged.h5", env={"GTWRAP_THREADS": "5"}, status=1)
    said, = [line for line in done.stderr.splitlines() if "synthetic" not in line]
    assert said.startswith(f"{command.split()[0]}: damaged.h5 is damaged: table calls has")
    assert said.endswith("an impossible time")
