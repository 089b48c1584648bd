"""--what-if, --critical-path and --efficiency, against simulation and arithmetic."""
import pytest

from planted import Cuda, Kind, Op, Thread, job, merged, op, write
from simulated import LATENCY, Simulation, random_program
from tools import DATA, MS, US, prose, run, seed_count, table

SEEDS = range(seed_count(12))
SCENARIOS = {"a=0": dict(factors={"a": 0}),
             "network=0.5": dict(factors={"network": 0.5}),
             "b=2,network=2": dict(factors={"b": 2, "network": 2}),
             "c@0-1=0.25": dict(factors={"c": 0.25}, only={0, 1}),
             "a=1": {}}


def what_if(path, *scenarios, flags=()):
    rows = table("gtanalyze", path, *flags, *(f"--what-if={one}" for one in scenarios))
    assert [row["scenario"] for row in rows] == list(scenarios)
    return [(row["measured_ns"], row["predicted_ns"]) for row in rows]


def path_of(path, *flags):
    return [tuple(row.values()) for row in table("gtanalyze", path, "--critical-path", *flags)]


def efficiency(path, *flags):
    return {row["metric"]: row["value"] for row in table("gtanalyze", path, "--efficiency", *flags)}


@pytest.mark.parametrize("seed", SEEDS)
def test_prediction_equals_a_second_simulation(seed):
    on_gpu = seed % 2
    scenarios = {**SCENARIOS, **({"k=0.5": dict(factors={"k": 0.5})} if on_gpu else {})}
    measured = random_program(seed, on_gpu)
    timeline = merged(measured.finish())
    for changes, (before, after) in zip(scenarios.values(), what_if(timeline, *scenarios)):
        saved = measured.last() - random_program(seed, on_gpu, **changes).last()
        assert before - after == pytest.approx(saved, abs=10)
    path = path_of(timeline)
    assert sum(row[-1] for row in path) == before
    assert not {row[2] for row in path} & {"gpu_comm_wait", "unknown"}


def two_slow_ranks():
    run = Simulation(3)
    for _ in range(2):
        run.work("solve", [10 * MS] * 3)
        run.work("checkpoint", [0, 30 * MS, 0])
        run.work("log", [0, 0, 20 * MS])
        run.collective(MS)
    return write(run.finish())


def test_a_second_slow_rank_caps_the_gain():
    assert what_if(two_slow_ranks(), "checkpoint=0", "log=0", "checkpoint=0,log=0") == [
        (82 * MS, 62 * MS), (82 * MS, 82 * MS), (82 * MS, 22 * MS)]
    assert "would take as long as it did" in prose("gtanalyze", "run", "--what-if", "log=0")


@pytest.mark.parametrize("flags, expected", [
    (["--to", "41.01ms"], (41, 31)), (["--to", "35.01ms"], (35, 30)),
    (["--from", "21.01ms"], (61, 9 + 1 + 31))])
def test_a_window_that_cuts_through_waits(flags, expected):
    assert what_if(two_slow_ranks(), "checkpoint=0", flags=flags) == [
        (expected[0] * MS, expected[1] * MS)]


def test_critical_path_passes_through_messages_and_kernels():
    run = Simulation(2)
    run.kernel("first", [US, US])
    run.work("pack", [5 * MS, 0])
    run.message(0, 1, MS)
    run.kernel("solve", [MS, 7 * MS])
    rows = path_of(write(run.finish()))
    assert rows[:3] == [(1, None, "gpu_busy", "solve", 7 * MS),
                        (0, "pack", "host", None, 5 * MS - 2 * US),
                        (1, None, "mpi_transfer", "MPI_Recv", MS)]
    assert rows[3:] == [(1, None, "queued", "solve", LATENCY)]
    assert path_of("run", "--ranks", 0) == [rows[1]]


def test_critical_path_passes_through_nccl_and_a_synchronisation():
    run = Simulation(2)
    run.kernel("forward", [2 * MS, 9 * MS])
    run.all_reduce_on_gpu(MS)
    run.synchronise()
    run.work("log", [4 * MS, 0])
    run.kernel("update", [2 * MS] * 2)
    path = path_of(write(run.finish()))
    assert [(rank, state, time) for rank, _, state, _, time in path[:4]] == [
        (1, "gpu_busy", 9 * MS), (0, "host", 4 * MS), (0, "gpu_busy", 2 * MS), (0, "gpu_comm", MS)]


def test_a_worker_thread_keeps_step_with_the_main_one():
    rank, = ranks = job(1, 40 * MS)
    rank.threads = {1: Thread(), 2: Thread()}
    for at in (0, 20 * MS):
        rank.range(at + MS, at + 11 * MS, "load")
        rank.range(at, at + 19 * MS, "prefetch", thread=2)
        launch = rank.launch(at + 12 * MS, at + 12 * MS + US, thread=1)
        rank.kernel(at + 12 * MS + 5 * US, at + 14 * MS, launch=launch)
    (measured, loaded), (_, prefetched) = what_if(write(ranks), "load=0", "prefetch=0")
    assert (measured, loaded, prefetched) == (33 * MS, 13 * MS, None)


@pytest.mark.parametrize("has_event, predicted", [(True, 20), (False, 15)])
def test_streams_are_independent_unless_an_event_orders_them(has_event, predicted):
    rank, = ranks = job(1, 20 * MS)
    rank.kernel(0, 5 * MS, "copy_in", rank.launch(0, US), stream=1)
    if has_event:
        rank.cuda(6 * MS, 6 * MS + US, Cuda.SYNC, "cudaStreamWaitEvent")
    rank.kernel(7 * MS, 12 * MS, "solve", rank.launch(7 * MS, 7 * MS + US), stream=2)
    assert what_if(write(ranks), "copy_in=3") == [(12 * MS, predicted * MS)]


def test_a_spin_of_polls_is_a_wait():
    early, late = ranks = job(2, 12 * MS)
    late.range(0, 10 * MS, "pack")
    late.send(10 * MS, 10 * MS + US, 0)
    request = early.irecv(0, US, 1)
    early.fold(US, 10 * MS, 9000)
    early.wait(10 * MS, 10 * MS + US, request, name="MPI_Test", polled_since=US)
    assert what_if(write(ranks), "pack=0.5") == [(12 * MS, 7 * MS)]


@pytest.mark.parametrize("call, predicted", [("MPI_Ssend", 24), ("MPI_Issend", 24),
                                             ("MPI_Send", 20)])
def test_a_synchronous_send_needs_its_receive_however_short(call, predicted):
    """As measured it did not wait. Its receive is then posted at 20, and 4 of work follow it."""
    sender, receiver = ranks = job(2, 15 * MS)
    receiver.range(0, 10 * MS, "pack")
    receiver.recv(10 * MS, 11 * MS + US, 0)
    receiver.range(11 * MS + US, 15 * MS, "rest")
    if call == "MPI_Issend":
        sender.mpi(11 * MS, 11 * MS + 1, call, Kind.POST, op(Op.POST_SEND, 1, serial=1))
        sender.wait(11 * MS + 1, 11 * MS + US, op(Op.SENT, 1, serial=1))
    else:
        sender.mpi(11 * MS, 11 * MS + US, call, Kind.OTHER, op(Op.SEND, 1))
    [(_, found)] = what_if(write(ranks), "pack=2,rest=0")
    assert found == pytest.approx(predicted * MS, abs=2 * US)


def test_pop_metrics():
    """Each rank works for 10 and 30 in turn, but rank 0 for 10 less; a transfer takes 10."""
    run = Simulation(2)
    for times in ([10 * MS, 30 * MS], [20 * MS, 10 * MS]):
        run.work("solve", times)
        run.collective(10 * MS)
    found = efficiency(write(run.finish()))
    assert list(found.values())[:5] == pytest.approx([35 / 70, 35 / 40, 40 / 70, 40 / 50, 50 / 70],
                                                     abs=1e-4)
    assert list(found)[:5] == ["parallel_efficiency", "load_balance", "communication_efficiency",
                               "serialisation_efficiency", "transfer_efficiency"]
    assert set(list(found.values())[5:]) == {None}


@pytest.mark.parametrize("is_shared, expected", [(False, (0.3, 0.75, 0.4 / 0.6, 0.6)),
                                                 (True, (0.6, 1, 0.6 / 0.8, 0.8))])
def test_device_metrics(is_shared, expected):
    a, b = ranks = job(2, 100 * MS)
    a.kernel(0, 40 * MS)
    a.copy(30 * MS, 60 * MS, "Device-to-Host", 1)
    b.kernel(80 * MS, 100 * MS)
    if is_shared:
        b.uuids[0] = a.uuids[0]
    found = efficiency(write(ranks))
    assert found["parallel_efficiency"] is None
    assert [found[f"gpu_{name}"] for name in (
        "parallel_efficiency", "load_balance", "communication_efficiency",
        "orchestration_efficiency")] == pytest.approx(expected, abs=1e-4)


def test_unknown_time_is_neither_useful_nor_idle():
    rank, = ranks = job(1, 100 * MS)
    rank.kernel(0, 30 * MS)
    rank.holes.append((40 * MS, 90 * MS, 5))
    rank.kernel(90 * MS, 100 * MS)
    assert efficiency(write(ranks))["gpu_parallel_efficiency"] == 0.8
    assert "records are missing for 50% of the time" in prose("gtanalyze", "run", "--efficiency")


def test_a_missing_rank_leaves_the_split_unknown():
    run = Simulation(2)
    run.work("solve", [MS, 3 * MS])
    run.collective(MS)
    found = efficiency(write(run.finish()[:1]))
    assert (found["parallel_efficiency"], found["transfer_efficiency"]) == (0.25, None)
    assert "only 1 of the 2 ranks was recorded" in prose("gtanalyze", "run", "--what-if=network=0")


@pytest.mark.parametrize("flag", ["--critical-path", "--what-if=network=0"])
def test_a_timeline_without_dependencies_is_not_replayed(flag):
    done = run("gtanalyze", DATA / "format-1/timeline.h5", flag, status=1)
    assert "merge its traces again" in done.stderr and not done.stdout
