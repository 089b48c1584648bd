"""gtanalyze's --steps, --diff and --fail-if, and its command line."""
import pytest

from planted import job, write
from scenes import imbalanced
from simulated import Simulation, looping
from tools import MS, US, prose, run, table


def slowing(extra, on_gpu=False, steps=40):
    """Steps of 10 ms, to which rank 2 adds `extra(step)`."""
    def body(run, step):
        if on_gpu:
            for name in ("pack", "pack", "solve"):
                run.kernel(name, [MS] * 3)
            run.synchronise()
        run.work("solve", [9 * MS] * 3)
        run.work("io", [0, 0, extra(step) * MS])
        run.collective(MS)
    return looping(body, 3, steps)


@pytest.mark.parametrize("flags", [["--steps", "step", "run"], ["run", "--steps", "step"],
                                   ["--steps=step", "run"], ["--steps", "run"]])
def test_steps(flags):
    write(slowing(lambda step: 25 * (step == 30)))
    rows = table("gtanalyze", *flags)
    assert [row["duration_ns"] for row in rows] == [(35 if step == 30 else 10) * MS
                                                    for step in range(40)]
    assert rows[30] == dict(step=30, start_ns=300 * MS + 10 * US, duration_ns=35 * MS, rank_count=3,
                            slowest_rank=2, slowest_work_ns=35 * MS, mean_work_ns=55 * MS // 3)
    assert "Step 30 took 35.0 ms; rank 2 was the slowest" in prose("gtanalyze", *flags)


def test_a_lasting_slowdown_among_steps_of_several_kernels():
    write(slowing(lambda step: 4 * (step >= 25), on_gpu=True))
    text = prose("gtanalyze", "--steps", "run")
    assert "There are 40 steps, each ending with MPI_Allreduce" in text
    assert "From step 25 on they take 17.0 ms instead of 13.0 ms; rank 2 is the slowest" in text


def test_steps_keep_their_numbers_in_a_window():
    write(slowing(lambda step: 0))
    rows = table("gtanalyze", "run", "--steps", "step", "--from", "100ms", "--to", "130ms")
    assert [row["step"] for row in rows] == [10, 11, 12]


def test_several_calls_in_a_step_and_collectives_only_in_the_set_up():
    run = Simulation(3)
    for _ in range(6):
        run.collective(US)
    for _ in range(20):
        run.work("solve", [10 * MS] * 3)
        for _ in range(3):
            run.shift(10 * US)
    first, *rows = table("gtanalyze", "--steps", write(run.finish()))
    assert [row["duration_ns"] for row in rows] == [10 * MS + 30 * US] * 19


def test_steps_line_up_after_a_hole():
    ranks = slowing(lambda step: 5, steps=10)
    ranks[2].ranges = [one for one in ranks[2].ranges if not 45 * MS < one.start < 90 * MS]
    ranks[2].holes.append((45 * MS + 10 * US, 90 * MS + 10 * US, 9))
    rows = table("gtanalyze", "--steps=step", write(ranks))
    assert [(row["rank_count"], row["slowest_rank"] == 2) for row in rows] == [
        (2, False) if 3 <= step < 6 else (3, True) for step in range(10)]


def test_no_steps():
    rank, = ranks = job(1, MS)
    rank.kernel(0, MS)
    done = run("gtanalyze", "--steps", write(ranks), "-f", "json")
    assert done.stdout == "[]\n" and "--steps RANGE" in done.stderr


@pytest.fixture
def runs():
    return (write(slowing(lambda step: 1, True, 10), "a"),
            write(slowing(lambda step: 4, True, 10), "b"))


def test_diff(runs):
    rows = {(row["kind"], row["name"]): row for row in table("gtanalyze", "--diff", *runs)}
    assert next(iter(rows)) == ("run", "window")
    assert rows["run", "window"]["change_ns"] == 27 * MS  # the window ends with the last kernel
    assert list(rows["range", "io"].values())[2:] == [10 * MS // 3, 40 * MS // 3, 10 * MS, 10 * MS,
                                                      40 * MS]
    assert rows["cause", "mpi_wait"]["change_ns"] == 18 * MS
    assert (rows["kernel", "pack"]["a_ns"], rows["kernel", "pack"]["change_ns"]) == (20 * MS, 0)


def test_what_one_run_did_not_record_is_unknown(runs):
    rows = table("gtanalyze", "--diff", "a", write(slowing(lambda step: 1), "c"))
    assert {(row["b_ns"], row["change_ns"]) for row in rows if row["kind"] == "kernel"} == {
        (None, None)}


@pytest.mark.parametrize("flags, status", [
    (["--fail-if", "gpu_parallel_efficiency<0.8", "a"], 3),
    (["--fail-if", "gpu_parallel_efficiency < 10%", "a", "--efficiency"], 0),
    (["--fail-if", "straggler>0.15", "a"], 0),
    (["--fail-if", "load_balance>1,straggler>=0.15", "b"], 3),
    (["--diff", "a", "b", "--fail-if", "slowdown>1.1"], 3),
    (["--diff", "b", "a", "--fail-if", "slowdown>1"], 0)])
def test_fail_if(runs, flags, status):
    done = run("gtanalyze", *flags, status=status)
    assert done.stdout and ("holds" in done.stderr) == (status == 3)


@pytest.mark.parametrize("condition, cause", [
    ("gpu_load_balance<0.5", "no GPU data"), ("launch_bound>0.1", "no GPU data"),
    ("straggler>0.9", "did not finish")])
def test_an_unknown_figure_does_not_pass(condition, cause):
    ranks = imbalanced(gpus=False)
    ranks[0].attributes["ended"] = "signal 9"
    done = run("gtanalyze", write(ranks), "--fail-if", condition, status=1)
    assert f"cannot tell whether {condition}" in done.stderr and cause in done.stderr


@pytest.mark.parametrize("name, scenario", [
    ("void ns::k<1, 2>(int, float)", "k=0.5"), ("k<a=1, b>(int)", "k<a=1, b>(int)=0.5"),
    ("k@2", "k@2=0.5")])
def test_kernel_names_in_a_scenario(name, scenario):
    rank, = ranks = job(1, 4 * MS)
    rank.kernel(0, 4 * MS, name)
    assert table("gtanalyze", write(ranks), "--what-if", scenario)[0]["predicted_ns"] == 2 * MS


@pytest.mark.parametrize("flags, status, cause", [
    (["-r", "stragler"], 2, "no rule 'stragler'"),
    (["-r", "gpu_gaps:size=1"], 2, "no threshold 'size'"),
    (["-r", "gpu_gaps:gap=soon"], 2, "takes a time"),
    (["--min-cost", "200%"], 2, "--min-cost takes"),
    (["--what-if", "checkpoint"], 2, "NAME=FACTOR"),
    (["--what-if", "checkpoint=-1"], 2, "factors from 0"),
    (["--what-if", "checkpoint=nan"], 2, "factors from 0"),
    (["--what-if", "nothing=0"], 1, "no NVTX range or kernel is named 'nothing'"),
    (["--what-if", "checkpoint@9=0"], 1, "none of the ranks 9"),
    (["--steps", "nothing"], 1, "no NVTX range is named 'nothing'"),
    (["--efficiency", "--hang"], 2, "one at a time"),
    (["--efficiency", "-r", "straggler"], 2, "does not go with"),
    (["--diff"], 2, "two inputs"),
    (["--fail-if", "load_balance"], 2, "in quotes"),
    (["--fail-if", "speed<1"], 2, "not 'speed'"),
    (["--fail-if", "slowdown>1"], 2, "only goes with --diff"),
    (["--from", "1h"], 1, "leave nothing")])
def test_mistakes(module_run, flags, status, cause):
    done = run("gtanalyze", module_run, *flags, status=status)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.fixture(scope="module")
def module_run(tmp_path_factory):
    return write(imbalanced(2), tmp_path_factory.mktemp("mistakes"))
