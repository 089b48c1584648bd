"""Programs with several threads in MPI at once. See tests/programs/mpi_threads.c."""
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from recorded import matrix, timeline, without_stalls
from tools import PROGRAMS, gaps, record
from traces import File


def play(scene):
    assert record(2, PROGRAMS / "mpi_threads", scene).stderr == ""
    for row in gaps("run"):
        assert row["mpi_wait_ns"] <= row["mpi_ns"] <= row["window_ns"]
        assert row["mpi_unmatched_ns"] == 0


@pytest.mark.parametrize("scene, tags, changes_thread", [
    ("apart", range(4), False), ("handed_over", range(2), True)])
def test_requests(scene, tags, changes_thread):
    play(scene)
    each_way = (1000 * len(tags), 1000 * sum(300 + tag for tag in tags), 0)
    assert matrix() == {(0, 1): each_way, (1, 0): each_way}
    for rank in (0, 1):
        ops = [(call.thread, op) for call in File(f"run/{rank}.h5").calls() for op in call.ops]
        posted = {op.serial: (thread, op.tag) for thread, op in ops if op.op.endswith("_post")}
        ended = [(thread, op) for thread, op in ops if op.op.endswith("_done")]
        assert {(posted[op.serial][0] != thread, posted[op.serial][1] == op.tag)
                for thread, op in ended} == {(changes_thread, True)}
        assert Counter((op.op, op.tag, op.bytes) for _, op in ended) == {
            (op, tag, 300 + tag): 1000 for op in ("recv_done", "send_done") for tag in tags}


def test_type_and_communicator_freed_during_a_send():
    play("freed_in_use")
    assert matrix() == {(0, 1): (1, 77, 0)}


def test_true_waits_lie_within_the_error_on_a_shared_channel():
    play("one_channel")
    assert matrix()[0, 1][::2] == (1200, 0)
    job, by_tid = timeline(), defaultdict(list)
    calls, threads = job.rows("calls"), job.rows("threads")
    for rank in job.rows("ranks"):
        for call in without_stalls(calls[rank.calls_first:rank.calls_first + rank.calls_count]):
            by_tid[threads[rank.threads_first + call.thread].tid].append(call)
    checked = []
    for path in Path().glob("truth.*"):
        for receive, line in zip(by_tid[int(path.suffix[1:])], path.read_text().splitlines()):
            tid, number = map(int, line.split())
            send = by_tid[tid][number]
            for own, partner in ((receive, send), (send, receive)):
                true_wait = min(max(partner.start_ns - own.start_ns, 0), own.duration_ns)
                checked.append((abs(own.wait_ns - true_wait), own.wait_error_ns))
    print(f"{sum(off > 0 for off, _ in checked)} of {len(checked)} waits are off, by "
          f"{sum(off for off, _ in checked)} ns; the error is {sum(e for _, e in checked)} ns")
    assert len(checked) == 2400 and [pair for pair in checked if pair[0] > pair[1]] == []
    assert gaps("run")[1]["wait_error_ns"] > 0
