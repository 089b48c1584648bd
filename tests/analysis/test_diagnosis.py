"""gtanalyze's rules, thresholds and page, on planted jobs. tests/faults.py has real ones."""
import re
import shlex
import subprocess

import pytest

import tools
from planted import Cuda, Kind, Op, Space, Thread, job, op, write
from scenes import imbalanced
from simulated import Simulation, looping
from tools import DATA, ENVIRONMENT, MS, ROOT, US, prose, run, table

RULES = """cuda_memcpy_async cuda_memcpy_sync cuda_memset_sync cuda_api_sync gpu_gaps gpu_time_util
straggler late_sender late_receiver serialised_chain no_overlap host_staging launch_bound
alloc_in_loop small_transfers page_faults gpu_sharing profiler_cost gpu_throttled
bad_placement sleeping_polls""".split()


def findings(ranks, *flags):
    return [(row["rule"], round(row["cost_ns"] / MS), str(row["ranks"]), row["range"])
            for row in table("gtanalyze", write(ranks) if ranks else "run", *flags)]


def with_delays(delays, size=4, name=lambda step: "checkpoint"):
    """`delays(step)` gives milliseconds by rank."""
    def body(run, step):
        run.work("solve", [5 * MS] * size)
        run.work(name(step), [delays(step).get(rank, 0) * MS for rank in range(size)])
        run.collective(10 * US)
    return looping(body, size)


def one_gpu(period, kernel, steps=50, body=lambda rank, at: None):
    rank, = ranks = job(1, (steps + 1) * period)
    for at in range(0, (steps + 1) * period, period):
        rank.kernel(at + 2 * US, at + 2 * US + kernel, "solve", rank.launch(at, at + 2 * US))
        if at < steps * period:
            body(rank, at + 2 * US + kernel)
    return ranks


def test_a_shared_gpu_leads_with_the_device():
    """Each rank is busy for a tenth of the time, and the four together for 80 of 194 ms."""
    assert prose("gtanalyze", write(imbalanced(shared=True))).startswith(
        "The GPU, shared by ranks 0-3, sat idle for 59% of the time. In the window (194 ms)")


def test_the_page_names_the_culprit_the_gain_and_the_next_command():
    text = prose("gtanalyze", write(imbalanced()))
    assert "1. straggler, rank 1: costs up to 95.0 ms (49%)" in text
    assert ("37% of all GPU time was lost in waiting for rank 1, which was in host code in range "
            "'checkpoint'. By a replay, removing that saves about 95.0 ms.") in text
    assert "Try: " in text and "More: gtgaps --by blame run" in text
    header = run("gtanalyze", "run", "-f", "csv").stdout.splitlines()[0]
    assert header == "rule,cost_ns,ranks,range,finding,advice,command,phase,replayed_gain_ns"


def test_a_healthy_job_has_nothing_significant():
    assert findings(with_delays(lambda step: {})) == []
    assert "nothing significant" in prose("gtanalyze", "run")


def test_a_slow_host():
    """The first and the last step have no delay, and so bound the clocks."""
    ranks = with_delays(lambda step: {2 + step % 2: 5, 3 - step % 2: 4.9} if step % 19 else {}, 6)
    for rank in ranks:
        rank.host = f"node{rank.rank // 2}"
    assert findings(ranks) == [("straggler", 90, "2-3", "checkpoint")]
    text = prose("gtanalyze", "run")
    assert "all on host node1" in text and "moves" not in text


def test_a_moving_straggler():
    assert findings(with_delays(lambda step: {step % 4: 5})) == [
        ("straggler", 100, "0-3", "checkpoint")]
    assert "The straggler moves" in prose("gtanalyze", "run")


def test_ranges_that_are_small_alone_are_pooled():
    assert findings(with_delays(lambda step: {1: 5}, name=lambda step: f"step {step}")) == [
        ("straggler", 100, "1", None)]


def test_a_rule_that_is_not_chosen_takes_nothing():
    def body(run, step):
        run.work("pack", [5 * MS, 0])
        run.message(0, 1, 100)
    assert findings(looping(body, 2)) == [("late_sender", 100, "0", "pack")]
    assert findings(None, "-r", "straggler") == [("straggler", 100, "0", "pack")]
    assert findings(None, "-r", "late_receiver") == []


def test_a_symptom_has_only_what_no_cause_explains():
    ranks = imbalanced()
    assert [rule for rule, *_ in findings(ranks)] == ["straggler"]
    assert findings(None, "-r", "gpu_gaps")[0] == ("gpu_gaps", 114, "0,2-3", None)


def test_thresholds():
    ranks = one_gpu(4 * MS, MS, body=lambda rank, at: rank.range(at, at + 3 * MS - 2 * US, "read"))
    assert findings(ranks) == [("gpu_gaps", 150, "0", "read")]
    assert findings(None, "-r", "all,gpu_gaps:gap=5") == [("gpu_time_util", 150, "0", "read")]
    assert findings(None, "-r", "gpu_gaps:gap=2900us")[0][1] == 150
    assert findings(None, "-r", "gpu_time_util:threshold=10:chunks=5") == []
    assert findings(None, "--min-cost", "80%") == findings(None, "--min-cost", "151ms") == []


def test_stalls_are_the_profilers_and_blame_nobody():
    def body(run, step):
        run.work("solve", [5 * MS] * 2)
        run.ranks[1].stall(run.now[1], run.now[1] + 5 * MS)
        run.now[1] += 5 * MS
        run.collective(10 * US)
    assert findings(looping(body, 2)) == [("profiler_cost", 100, "1", None)]


def test_stalls_count_within_a_transfer_but_not_within_a_wait():
    a, b = ranks = job(2, 100 * MS)
    a.collective(10 * MS, 90 * MS, 0)
    b.collective(40 * MS, 90 * MS, 0)
    for start, end in (15, 20), (38, 43), (60, 67):
        a.stall(start * MS, end * MS)
    row, = table("gtanalyze", write(ranks), "-r", "profiler_cost:call=0ns", "--min-cost", "1ms")
    assert (row["cost_ns"], str(row["ranks"])) == ((3 + 7) * MS, "0")


def stalled_ms(ranks, has_gpu, *flags):
    for rank in ranks if has_gpu else []:
        rank.kernel(0, US)
        rank.kernel(100 * MS - US, 100 * MS)
    rows = table("gtanalyze", write(ranks), "-r", "profiler_cost:call=0ns:launch=0ns",
                 "--min-cost", "1ms", *flags)
    return sum(row["cost_ns"] for row in rows) / MS


@pytest.mark.parametrize("has_gpu", [False, True])
@pytest.mark.parametrize("pause, stalled", [(0, 0), (US, 0), (70 * MS, 30)])
def test_stall_among_polls_counts_if_they_are_mostly_pauses(has_gpu, pause, stalled):
    a, b = ranks = job(2, 100 * MS)
    request = a.irecv(5 * MS, 5 * MS + US, 1)
    a.fold(10 * MS, 89 * MS, 10_000, pause)
    a.wait(89 * MS, 90 * MS, request, polled_since=10 * MS)
    b.send(89 * MS, 89 * MS + US, 0)
    a.stall(30 * MS, 60 * MS)
    assert stalled_ms(ranks, has_gpu) == stalled


@pytest.mark.parametrize("has_gpu", [False, True])
def test_stall_counts_in_each_part_of_a_range_that_its_call_spans(has_gpu):
    a, b = ranks = job(2, 100 * MS)
    for rank in ranks:
        rank.collective(10 * MS, 90 * MS, 0)
    for start, end in (10, 20), (40, 80):
        a.range(start * MS, end * MS, "r", thread=1, start_end=True)
    a.stall(15 * MS, 70 * MS)
    assert stalled_ms(ranks, has_gpu, "--range", "r") == 5 + 30


@pytest.mark.parametrize("has_gpu", [False, True])
def test_stall_of_a_thread_that_nobody_waits_for_costs_nothing(has_gpu):
    a, b = ranks = job(2, 100 * MS)
    a.collective(10 * MS, 90 * MS, 0)
    b.collective(89 * MS, 90 * MS, 0)
    a.stall(5 * MS, 95 * MS, thread=1)
    assert stalled_ms(ranks, has_gpu) == 0


def test_stall_of_the_main_thread_ends_where_another_enters_mpi():
    a, b = ranks = job(2, 100 * MS)
    a.stall(5 * MS, 80 * MS)
    a.collective(10 * MS, 90 * MS, 0).thread = 1
    b.collective(89 * MS, 90 * MS, 0)
    assert stalled_ms(ranks, False) == 5


def test_thread_that_listens_in_one_call_hides_no_stall():
    a, b = ranks = job(2, 100 * MS)
    a.recv(2 * MS, 98 * MS, 1).thread = 1
    b.send(97 * MS, 97 * MS + US, 0)
    for rank in ranks:
        rank.collective(10 * MS, 50 * MS, 0)
    a.stall(20 * MS, 27 * MS)
    a.stall(60 * MS, 64 * MS)
    assert stalled_ms(ranks, False) == 7 + 4


def test_many_calls_have_an_estimated_cost():
    rank, = ranks = job(1, 4 * MS)
    for at in range(0, 4 * MS, 2 * US):
        rank.mpi(at, at + 10, "MPI_Comm_rank")
    row, = table("gtanalyze", write(ranks), "-r", "profiler_cost:call=500ns")
    assert row["cost_ns"] == 2000 * 500 and "estimate" in row["finding"]


def test_small_messages_in_a_row():
    def body(run, step):
        run.work("solve", [MS] * 2)
        for _ in range(100):
            run.ranks[0].send(run.now[0], run.now[0] + 10 * US, 1)
            run.ranks[1].recv(run.now[1], run.now[1] + 10 * US, 0)
            run.now = [now + 10 * US for now in run.now]
    assert findings(looping(body, 2, 10))[0] == ("small_transfers", 10, "0-1", "step")


@pytest.mark.parametrize("transfer, cost", [(2, 40), (30, 100)])
def test_no_more_overlaps_than_there_is_computing(transfer, cost):
    def body(run, step):
        run.work("solve", [5 * MS] * 2)
        run.collective(transfer * MS)
    assert findings(looping(body, 2)) == [("no_overlap", cost, "0-1", "step")]


@pytest.mark.parametrize("sent, rule", [(1 << 20, "host_staging"), (4096, "cuda_memcpy_sync")])
def test_staging_takes_a_message_of_the_copys_size(sent, rule):
    def body(rank, at):
        call = rank.launch(at, at + MS, "cudaMemcpy", Cuda.COPY)
        rank.copy(at, at + MS, "Device-to-Host", 1 << 20, launch=call, source=Space.DEVICE,
                  target=Space.PINNED)
        rank.mpi(at + MS, at + MS + US, "MPI_Send", Kind.OTHER, op(Op.SEND, 0, size=sent))
    assert findings(one_gpu(2 * MS + 4 * US, MS, body=body))[0][:2] == (rule, 50)


def test_one_allocation_is_not_a_loop():
    def body(rank, at):
        if at < 2 * MS:
            rank.cuda(at, at + 900 * US, Cuda.ALLOC, "cudaMalloc")
    assert findings(one_gpu(2 * MS, MS, 5, body), "-r", "alloc_in_loop") == []
    assert findings(None, "-r", "alloc_in_loop:count=1") == [("alloc_in_loop", 1, "0", None)]


def test_start_up_is_kept_apart():
    run = Simulation(2)
    run.work("read", [0, 300 * MS])
    run.collective(US)
    for _ in range(20):
        run.work("solve", [5 * MS, 5 * MS])
        run.work("checkpoint", [3 * MS, 0])
        run.collective(US)
    rows = table("gtanalyze", write(run.finish()))
    assert [(row["phase"], row["range"], row["ranks"], round(row["cost_ns"] / MS))
            for row in rows] == [("main", "checkpoint", 0, 60), ("start_up", "read", 1, 300)]
    assert "Start-up took 300 ms more" in prose("gtanalyze", "run")


def test_a_slow_first_step_on_the_gpu_is_warm_up():
    run = Simulation(1)
    for step in range(8):
        for name in "abc":
            run.work("compile", [50 * MS * (step == 0)])
            run.kernel(name, [2 * MS])
    run.synchronise()
    assert findings(run.finish()) == []


def test_suggested_commands_run_whatever_the_names():
    folder = "it's $(a) run\t;"
    ranks = imbalanced(delay="a b")
    for rank in ranks:
        rank.range(0, rank.end, "all `x`")
    write(ranks, folder)
    flags = ["--range", "all `x`", "--min-cost", "0"]
    commands = re.findall(r"More: (.*)", run("gtanalyze", folder, *flags).stdout)
    assert len(commands) > 1
    for command in commands:
        subprocess.run(["bash", "-c", command], env=ENVIRONMENT, check=True, capture_output=True)


def test_every_rule_is_listed_documented_and_suggests_a_valid_command():
    listed = re.findall(r"^([a-z_]+) ", run("gtanalyze", "--help-rules").stdout, re.M)
    assert sorted(listed) == sorted(RULES)
    manual = (ROOT / "docs/gtanalyze.md").read_text()
    folder = DATA / "format-1/unfinished"
    for rule in RULES:
        assert f"`{rule}`" in manual
    for command in {re.search(r'"(gt(gaps|stats|analyze) [^"]*)"', path.read_text())[1]
                    for path in (ROOT / f"analysis/gtanalyze/rules/{rule}.c" for rule in RULES)}:
        run(*shlex.split(command), folder)


def test_a_killed_job_and_poor_clocks_are_said():
    ranks = imbalanced(gpus=False)
    ranks[2].attributes["ended"] = "signal 9"
    ranks[3].host = "other"
    for rank in ranks:
        for call in rank.calls:
            call.ops = [row[:5] + (Op.COLLECTIVE,) + row[6:] for row in call.ops[:1]]
    assert findings(ranks)[0][::2] == ("straggler", "1")
    text = prose("gtanalyze", "run")
    assert "killed or is still running (rank 2)" in text and "clocks is unknown" in text


def test_a_listening_thread_holds_nothing_up():
    ranks = with_delays(lambda step: {}, 2)
    for rank in ranks:
        rank.threads = {1: Thread()}
        rank.send(rank.end - 5 * US, rank.end - 4 * US, 1 - rank.rank, tag=9)
        rank.recv(20 * US, rank.end - 4 * US, 1 - rank.rank, tag=9).thread = 1
    assert findings(ranks) == []
    assert table("gtanalyze", "run", "--efficiency")[0]["value"] > 0.99


def test_waiting_while_the_gpu_is_busy_costs_nothing():
    def body(run, step):
        run.kernel("solve", [10 * MS] * 2)
        run.work("log", [0, 5 * MS])
        run.collective(US)
        run.synchronise()
    assert findings(looping(body, 2)) == []


def test_a_rank_that_waited_for_a_missing_one_is_no_culprit():
    run = Simulation(3)
    for rank in run.ranks[1:]:
        rank.comms.append((0xb0b, [1, 2]))
    for _ in range(5):
        run.work("read", [0, 0, 20 * MS])
        run.collective(US, members=[1, 2], comm=2)
        run.message(1, 0, 100)
    assert findings(run.finish()[:2]) == []
    assert "too much is unknown to call it healthy" in prose("gtanalyze", "run")


def test_sleeping_between_polls_is_pointed_out():
    early, late = ranks = job(2, 11 * MS)
    late.send(10 * MS, 10 * MS + US, 0)
    request = early.irecv(0, US, 1)
    early.fold(US, 10 * MS, 100, pause=10 * MS - 101 * US)
    early.wait(10 * MS, 10 * MS + US, request, name="MPI_Test", polled_since=US)
    text = prose("gtanalyze", write(ranks))
    assert "45% of the time passed between polls" in text and "nothing significant" not in text


def test_the_culprit_alone_still_has_its_finding():
    assert findings(with_delays(lambda step: {1: 5}), "--ranks", 1) == [
        ("straggler", 100, "1", "checkpoint")]


def test_a_delay_that_is_part_of_its_range_is_not_replayed():
    row, = table("gtanalyze", write(with_delays(lambda step: {1: 8 * (step > 9)},
                                                name=lambda step: "solve")))
    assert (row["cost_ns"], row["replayed_gain_ns"]) == (80 * MS, None)


def test_a_loss_outside_the_loop_is_no_all_clear():
    run = Simulation(2)
    for _ in range(20):
        run.work("solve", [5 * MS] * 2)
        run.collective(US)
    run.work("output", [300 * MS, 0])
    run.message(0, 1, 100)
    done = tools.run("gtanalyze", write(run.finish()), "--fail-if", "late_sender>0.5", status=3)
    assert "nothing significant" not in done.stdout and "'output'" in done.stdout
