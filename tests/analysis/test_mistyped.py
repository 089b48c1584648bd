"""Slips on a command line: the name that was meant, and numbers that could be misread."""
import shutil
from pathlib import Path

import pytest

from planted import job, write
from tools import ENVIRONMENT, MS, run, table


@pytest.fixture(scope="module")
def timeline(tmp_path_factory):
    rank, = ranks = job(1, 10 * MS)
    rank.range(0, 4 * MS, "checkpoint")
    rank.range(4 * MS, 10 * MS, "halo", domain="solver")
    rank.mark(MS, "checkmark")
    rank.kernel(MS, 2 * MS, "void ns::relax<2>(int)", launch=rank.launch(0, MS))
    rank.kernel(8 * MS, 9 * MS, "void ns::relax<2>(int)", launch=rank.launch(7 * MS, 8 * MS))
    folder = tmp_path_factory.mktemp("mistyped")
    run("gtmerge", write(ranks, folder / "run"), "-o", folder / "job.h5")
    return folder / "job.h5"


def refusal(line, timeline, status=2):
    words = line.split()
    if not shutil.which(words[0], path=ENVIRONMENT["PATH"]):
        pytest.skip("the recorder was not built")
    done = run(*words, timeline, status=status)
    assert done.stderr.count("\n") == 1 and not done.stdout
    return done.stderr


@pytest.mark.parametrize("line, meant", [
    ("gtgaps --fromat=csv", "--format"), ("gtgaps --rank 0", "--ranks"),
    ("gtgaps -from 1", "--from"), ("gtmerge --out x", "--output"),
    ("gtgaps --hlep", "--help"), ("gtstats --by_rank", "--by-rank"),
    ("gtview --overwrite", "--force-overwrite"), ("gtgaps --by blaem", "blame"),
    ("gtgaps -f CSV", "csv"), ("gtstats -f jsno", "json"), ("gtstats --by-rank=ture", "true"),
    ("gtstats -r nvtx_sum,cuda_gpu_kernel_sum", "cuda_gpu_kern_sum"),
    ("gtstats -r gpukrensum", "gpukernsum"), ("gtstats -r matrix", "mpi_msg_matrix"),
    ("gtstats --help-reports clock_snyc", "clock_sync"), ("gtstats -r gpusum:mangeld", "mangled"),
    ("gtstats -f csv:tiem=us", "time=us"),
    ("gtstats --timeunit secnods", "seconds"), ("gtanalyze -r stragler", "straggler"),
    ("gtanalyze -r gpu_gaps:gaps=1", "gap"), ("gtanalyze --fail-if slowdwon>1", "slowdown"),
    ("gtanalyze --fail-if load_balence<0.5", "load_balance"), ("gtexport -t sqllite", "sqlite"),
    ("gtctl strat", "start"), ("gtwrap --trcae=mpi", "--trace"), ("gtwrap -output x", "--output"),
    ("gtwrap -t mpi,cdua", "cuda"), ("gtwrap -c cudaprofilerapi", "cudaProfilerApi"),
    ("gtwrap --kill term", "sigterm"), ("gtwrap --gpu-metrics-devices visible", "cuda-visible"),
    ("gtwrap --export perfeto", "perfetto"), ("gtwrap --mpi-impl open-mpi", "openmpi"),
    ("gtgaps --zebra", None), ("gtgaps -x", None), ("gtgaps -f xml", None),
    ("gtstats -r nvtx_sum:base", None), ("gtanalyze -r weather", None)])
def test_names_of_our_own(timeline, line, meant):
    said = refusal(line, timeline)
    assert f" (did you mean '{meant}'?)" in said if meant else "did you mean" not in said


@pytest.mark.parametrize("line, meant", [
    ("gtgaps --range chekpoint", "checkpoint"), ("gtstats --range Halo", "halo"),
    ("gtview --range solve:halo", "solver:halo"), ("gtanalyze --steps=:checkpiont", "checkpoint"),
    ("gtanalyze --what-if checkpont@0=0", "checkpoint"), ("gtanalyze --what-if relaxx=0", "relax"),
    ("gtanalyze --what-if netwrok=0", "network"),
    ("gtgaps --range checkmar", None), ("gtgaps --range relaxx", None)])
def test_names_in_the_job(timeline, line, meant):
    said = refusal(line, timeline, status=1)
    assert f" (did you mean '{meant}'?)" in said if meant else "did you mean" not in said


@pytest.mark.parametrize("line, says", [
    ("gtanalyze --min-cost 5", "such as 1%"), ("gtanalyze --min-cost nan%", "such as 1%"),
    ("gtanalyze --fail-if straggler>10", "from 0 to 1"),
    ("gtanalyze --fail-if load_balance<-0.1", "from 0 to 1"),
    ("gtanalyze --fail-if straggler>inf", "a condition"),
    ("gtanalyze --diff x --fail-if slowdown>5%", "slowdown>1.05"),
    ("gtanalyze -r all:gap=1", "its own rule"),
    ("gtanalyze -r gpu_time_util:chunks=2000000000", "a million"),
    ("gtview --max-size 0x100000", "--max-size"), ("gtview --max-size 1e30", "--max-size"),
    ("gtgaps --to 9999999999h", "--to"), ("gtgaps --ranks 0-2147483648", "--ranks")])
def test_numbers_that_could_be_misread(timeline, line, says):
    assert says in refusal(line, timeline)


def test_the_widest_list_of_ranks_costs_nothing(timeline):
    assert table("gtgaps", timeline, "--ranks", "0-2147483647") == table("gtgaps", timeline)
    widest, plain = (table("gtanalyze", timeline, "--what-if", f"checkpoint@{ranks}=0")[0]
                     for ranks in ("0-2000000000", "0"))
    assert widest["predicted_ns"] == plain["predicted_ns"] < plain["measured_ns"]


def test_a_switch_takes_its_value_at_the_end_of_the_line(timeline):
    Path("t_nvtx_sum.csv").write_text("old")
    command = ["gtstats", timeline, "-r", "nvtx_sum", "-o", "t", "--force-overwrite"]
    assert "exists" in run(*command, "false", status=1).stderr
    run(*command, "true")
    assert "checkpoint" in Path("t_nvtx_sum.csv").read_text()


def test_units_are_spelt_alike(timeline):
    def header(unit):
        return run("gtstats", timeline, "-r", "nvtx_sum", "-f", f"csv:time={unit}").stdout

    assert "Total Time (sec)" in header("s") == header("sec")
    run("gtanalyze", timeline, "-r", "small_transfers:size=16K,host_staging:size=1MB")


@pytest.mark.parametrize("command", [["gtview"], ["gtexport", "-t", "text"]])
def test_quiet(timeline, command):
    shutil.copy(timeline, "job.h5")
    assert "wrote job." in run(*command, "job.h5").stderr
    assert run(*command, "job.h5", "-f", "-q").stderr == ""
