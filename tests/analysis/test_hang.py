"""gtanalyze --hang on planted jobs, which all end 10 s after they began."""
import csv
import io
import json

import h5py
import numpy as np
import pytest

import planted
from planted import ANY, Kind, Manner, Op, op
from sampled_job import COMPUTE, FILL, PACK
from tools import DATA, MS, SECOND, prose, run, table

END = 10 * SECOND
FINALIZE = 2**63 - 1


def job(size, ended="signal 9"):
    """Without `ended`, the traces stop where the job goes on, as snapshots do."""
    ranks = planted.job(size, END)
    for rank in ranks:
        rank.attributes["ended"] = ended
        rank.comm_names.append((planted.WORLD, "MPI_COMM_WORLD"))
        rank.mpi(0, MS, "MPI_Init", Kind.INIT)
    return ranks


def receive(rank, peer, start=SECOND, **more):
    rank.hang(start, "MPI_Recv", op(Op.RECV, peer), **more)


def barrier(rank, position=0, start=SECOND):
    rank.hang(start, "MPI_Barrier", op(Op.BARRIER, serial=position))


def report(ranks):
    """Each row's waits_for and state, and the text for people."""
    path = planted.merged(ranks)
    return ([(row["waits_for"], row["state"]) for row in table("gtanalyze", "--hang", path)],
            prose("gtanalyze", "--hang", path))


OUTSIDE = (None, "outside_mpi")


def test_columns_of_a_chain():
    a, b, c = ranks = job(3)
    receive(a, 1, 2 * SECOND)
    a.range(MS, None, "step")
    a.range(2 * MS, None, "halo")
    a.range(3 * MS, 4 * MS, "pack")
    b.hang(3 * SECOND, "MPI_Ssend", op(Op.SEND, 2, tag=5))
    c.range(SECOND, None, "checkpoint")
    _, text = report(ranks)
    assert run("gtanalyze", "--hang", "run", "-f", "csv").stdout.splitlines() == [
        "rank,call,waits_for,start_ns,duration_ns,range,comm,state,note,needs,root_rank,thread,"
        "function,file,line,blocked_ns",
        "0,MPI_Recv,1,2000000000,8000000000,halo,MPI_COMM_WORLD,unposted,"
        "no send with tag 0 was posted,all,2,0,,,,",
        "1,MPI_Ssend,2,3000000000,7000000000,,MPI_COMM_WORLD,unposted,"
        "no receive with tag 5 was posted,all,2,0,,,,",
        "2,,,1000000,9999000000,checkpoint,,outside_mpi,signal 9,,,,,,,"]
    assert text.startswith("Rank 2 never posted the other side of rank 1's MPI_Ssend")
    assert "in range 'checkpoint'" in text and "Rank 1 waits for it, with rank 0 waiting" in text
    assert [(row["rank"], row["root_rank"])
            for row in table("gtanalyze", "--hang", "run", "--ranks", 0)] == [(0, 2)]


def test_job_that_ended_normally():
    assert report(job(2, "exit 0")) == (
        [], "The job ended normally: every rank exited with status 0.")
    assert json.loads(run("gtanalyze", "--hang", "run", "-f", "json").stdout) == []


def test_rank_that_exited_early():
    a, b = ranks = job(2)
    a.hang(SECOND, "MPI_Finalize", op(Op.BARRIER, serial=FINALIZE))
    b.attributes["ended"], b.end = "exit 0", 2 * MS
    rows, text = report(ranks)
    assert rows == [(1, "absent"), OUTSIDE]
    assert text.startswith("Rank 1 never reached MPI_Finalize") and "ended with exit 0" in text


def test_healthy_snapshots_are_no_deadlock():
    """Rank 0's trace ends before it gets the message, and rank 1's after it has the next due."""
    a, b = ranks = job(2, None)
    a.end = END - 400 * MS
    receive(a, 1, 2 * SECOND)
    b.send(END - 300 * MS, END - 299 * MS, 0)
    receive(b, 0, END - 200 * MS)
    rows, text = report(ranks)
    assert rows == [(None, "under_way"), (0, "unsure")] and "deadlock" not in text.lower()


@pytest.mark.parametrize("ended, words", [(None, "No sign of a hang"), ("signal 9", "A circle")])
def test_brief_cycle_is_no_deadlock(ended, words):
    ranks = job(2, ended)
    for rank in ranks:
        rank.hang(END - 5 * MS, "MPI_Send", op(Op.SEND, 1 - rank.rank))
    rows, text = report(ranks)
    assert rows == [(1, "unposted"), (0, "unposted")]
    assert text.startswith(words) and "deadlock" not in text.lower()


def test_calls_must_be_open_at_once():
    a, b = ranks = job(2)
    a.end = 4 * SECOND
    receive(a, 1)
    receive(b, 0, 5 * SECOND)
    assert "were not all open at once" in report(ranks)[1]


@pytest.mark.parametrize("is_stuck", [False, True])
def test_wildcard_is_stuck_only_if_all_senders_are(is_stuck):
    a, b, c = ranks = job(3)
    receive(a, ANY)
    receive(b, 0)
    if is_stuck:
        receive(c, 1)
    rows, text = report(ranks)
    state = "deadlock" if is_stuck else "unposted"
    assert rows == [("1-2", state), (0, state), (1, state) if is_stuck else OUTSIDE]
    assert text.startswith("Deadlock: rank 0 waits for 1, 1 for 0" if is_stuck else "Rank 2 never")


def test_wildcard_with_a_sender_that_has_no_trace():
    a, b, _ = job(3)
    receive(a, ANY)
    receive(b, 0)
    rows, text = report([a, b])
    assert rows == [("1-2", "unsure"), (0, "unposted")]
    assert "not all possible senders were recorded" in text and "Deadlock" not in text


def test_wildcard_takes_a_long_send():
    a, b = ranks = job(2)
    receive(a, ANY)
    b.hang(SECOND, "MPI_Send", op(Op.SEND, 0))
    rows, text = report(ranks)
    assert rows[0] == (None, "under_way") and "Deadlock" not in text


def test_wildcard_with_another_tag():
    a, b = ranks = job(2)
    a.hang(SECOND, "MPI_Recv", op(Op.RECV, ANY, tag=1))
    b.hang(SECOND, "MPI_Send", op(Op.SEND, 0, tag=2))
    assert report(ranks)[0] == [(1, "deadlock"), (0, "deadlock")]


def test_waitall_names_only_receives_that_have_no_send():
    a, b, c, d = ranks = job(4)
    a.hang(SECOND, "MPI_Waitall", a.irecv(2 * MS, 3 * MS, 1), a.irecv(4 * MS, 5 * MS, 2),
           a.isend(6 * MS, 7 * MS, 3))
    a.irecv(8 * MS, 9 * MS, 1)
    b.send(MS, 2 * MS, 0)
    assert report(ranks)[0] == [(2, "unposted")] + [OUTSIDE] * 3


def test_short_send_may_not_be_what_holds_a_waitall():
    a, b, c = ranks = job(3)
    a.hang(SECOND, "MPI_Waitall", a.isend(2 * MS, 3 * MS, 1), a.irecv(4 * MS, 5 * MS, 2))
    b.hang(SECOND, "MPI_Recv", op(Op.RECV, 0, tag=9))
    c.isend(2 * MS, 3 * MS, 0)
    rows, text = report(ranks)
    assert rows == [("1-2", "unposted"), (0, "unposted"), OUTSIDE] and "Deadlock" not in text


def test_partner_has_posted_and_is_outside_mpi():
    a, b = ranks = job(2)
    receive(a, 1)
    b.isend(2 * MS, 3 * MS, 0, size=2**24)
    rows, text = report(ranks)
    assert rows == [(1, "no_progress"), OUTSIDE] and text.startswith("Rank 1 has posted, but not")


def test_waitany_needs_only_one():
    a, b, c = ranks = job(3)
    a.hang(SECOND, "MPI_Waitany", a.irecv(2 * MS, 3 * MS, 1), a.irecv(4 * MS, 5 * MS, 2),
           manner=Manner.ANY)
    receive(b, 0)
    assert report(ranks)[0] == [("1-2", "unposted"), (0, "unposted"), OUTSIDE]


@pytest.mark.parametrize("is_stuck", [False, True])
def test_another_thread_may_still_send(is_stuck):
    a, b = ranks = job(2)
    receive(a, 1, thread=1)
    receive(b, 0)
    if is_stuck:
        barrier(a, start=2 * SECOND)
    rows, text = report(ranks)
    if is_stuck:
        assert rows == [(1, "deadlock"), (1, "deadlock"), (0, "deadlock")]
    else:
        assert rows == [(1, "unposted"), (0, "unposted")] and "has other threads" in text


def test_absent_members_are_told_from_unrecorded_ones():
    ranks = job(8)[:5]
    for rank in ranks[:3]:
        barrier(rank)
    rows, text = report(ranks)
    assert rows == [("3-4", "absent")] * 3 + [OUTSIDE] * 2
    assert text.startswith("Ranks 3-4 never reached MPI_Barrier (no trace for ranks 5-7)")


def test_only_rank_0_was_recorded():
    rank = job(4)[0]
    barrier(rank)
    rows, text = report([rank])
    assert rows == [("1-3", "unsure")] and "no trace for ranks 1-3" in text and "never" not in text


@pytest.mark.parametrize("loss", ["capture_gaps", "holes"])
@pytest.mark.parametrize("call", [barrier, lambda rank: receive(rank, 1)], ids=["barrier", "recv"])
def test_unrecorded_calls_leave_doubt(loss, call):
    a, b = ranks = job(2)
    call(a)
    getattr(b, loss).append((2 * MS, END) if loss == "capture_gaps" else (2 * MS, END, 100))
    rows, text = report(ranks)
    assert rows == [(1, "unsure"), OUTSIDE] and "never" not in text and "since" not in text[:150]


def test_messages_that_were_only_counted():
    a, b = ranks = job(2)
    a.capture_gaps.append((2 * MS, 9 * MS))
    a.skips += [(3 * MS, 8 * MS, 2, op(Op.RECV, 1)), (3 * MS, 8 * MS, 1, op(Op.SEND, 1))]
    a.mpi(10 * MS, 11 * MS, "MPI_Comm_free")
    for start in (3 * MS, 5 * MS):
        b.send(start, start + MS, 0)
    b.recv(7 * MS, 8 * MS, 0)
    receive(a, 1)
    receive(b, 0)
    assert report(ranks)[0] == [(1, "deadlock"), (0, "deadlock")]


def test_rooted_collective_waits_for_its_root():
    a, b, c = ranks = job(3)
    receive(a, 1)
    b.hang(SECOND, "MPI_Bcast", op(Op.FROM_ROOT, 0))
    assert report(ranks)[0] == [(1, "deadlock"), (0, "deadlock"), OUTSIDE]


def test_scan_waits_for_lower_ranks():
    ranks = job(3)
    ranks[1].hang(SECOND, "MPI_Scan", op(Op.SCAN))
    assert report(ranks)[0] == [OUTSIDE, (0, "absent"), OUTSIDE]


def test_different_roots():
    ranks = job(2)
    for rank in ranks:
        rank.hang(SECOND, "MPI_Bcast", op(Op.FROM_ROOT, 1 - rank.rank))
    rows, text = report(ranks)
    assert rows == [(1, "mismatch"), (0, "mismatch")]
    assert "MPI_Bcast with root 0 on rank 1 but MPI_Bcast with root 1 on rank 0" in text


def test_large_count_spelling_is_the_same_call():
    ranks = job(2)
    for rank, name in zip(ranks, ("MPI_Allreduce", "MPI_Allreduce_c")):
        rank.hang(SECOND, name, op(Op.TO_ALL))
    assert report(ranks)[0] == [(None, "under_way")] * 2


def test_queued_kernel_does_not_stop_its_host():
    a, b = ranks = job(2)
    a.hang(SECOND, "ncclAllReduce", op(Op.TO_ALL))
    receive(b, 0)
    rows, text = report(ranks)
    assert rows == [(1, "absent"), (0, "unposted")] and "its host may be at work" in text


def test_older_traces_and_timelines():
    a, b = ranks = job(2)
    a.open_calls.append((SECOND, "MPI_Recv"))
    assert "the trace does not say for whom" in report(ranks)[1]
    expected = [(0, "MPI_Recv", None, SECOND), (1, None, None, MS)]
    assert [tuple(row.values())[:4] for row in table("gtanalyze", "--hang", "job.h5")] == expected
    with h5py.File("job.h5", "r+") as timeline:
        del timeline["blocked"]
    assert [tuple(row.values())[:4] for row in table("gtanalyze", "--hang", "job.h5")] == expected
    assert len(table("gtanalyze", "--hang", DATA / "format-1/unfinished")) == 2


def test_big_job_is_summarised():
    """A ring of 20 ranks is in a deadlock, and all others but one wait in a barrier."""
    ranks = job(48)
    for rank in ranks[:20]:
        receive(rank, (rank.rank + 1) % 20)
    for rank in ranks[20:-1]:
        barrier(rank)
    rows, text = report(ranks)
    assert rows == ([((rank + 1) % 20, "deadlock") for rank in range(20)]
                    + [("0-19,47", "deadlock")] * 27 + [OUTSIDE])
    assert "round 20 ranks" in text and "Ranks 20-46 wait for them" in text
    lines = run("gtanalyze", "--hang", "job.h5").stdout.splitlines()
    assert len(lines) < 20 and max(map(len, lines)) <= 100
    assert [line.split()[0] for line in lines[-4:-1]] == ["47", "0-19", "20-46"]


def test_thousands_of_ranks_in_a_timeline():
    """Planting 4,096 traces takes too long, so two ranks' timeline is widened to a chain."""
    size, ranks = 4096, job(2)
    receive(ranks[0], 1)
    with h5py.File(planted.merged(ranks), "r+") as timeline:
        def replace(path, values):
            del timeline[path]
            timeline[path] = values

        for table_name, count in (("ranks", size), ("blocked", size - 1)):
            for column, data in list(timeline[table_name].items()):
                replace(f"{table_name}/{column}", np.repeat(data[-1:], count))
            replace(f"{table_name}/rank", np.arange(count))
        for column in timeline["ranks"]:
            owned, _, part = column.rpartition("_")
            if part in ("first", "count"):
                timeline["ranks"][column][:] = 0
                timeline.pop(owned, None)
        texts, ends = [str(rank).encode() for rank in range(1, size)], timeline["strings/end"][:]
        replace("blocked/waits_for", len(ends) + np.arange(size - 1))
        replace("strings/end", np.append(ends, int(ends[-1]) + np.cumsum(
            [len(text) for text in texts], dtype=np.uint64)))
        replace("text/byte", np.append(timeline["text/byte"][:],
                                       np.frombuffer(b"".join(texts), np.uint8)))
        timeline.pop("index", None)
    rows = table("gtanalyze", "--hang", "job.h5")
    assert [(row["waits_for"], row["root_rank"]) for row in rows] == [
        *((rank, size - 1) for rank in range(1, size)), (None, None)]
    text = run("gtanalyze", "--hang", "job.h5").stdout
    assert "Rank 4094 waits for it, with ranks 0-4093 waiting behind" in " ".join(text.split())
    assert len(text.splitlines()) < 12


HOSTILE = '=1+1,"a"\t\x1b[2J\n<b>%s%n'


@pytest.mark.parametrize("style", ["column", "table", "csv", "tsv", "json", "hdoc"])
def test_hostile_names(style):
    a, b = ranks = job(2)
    barrier(a)
    a.comm_names.append((planted.WORLD, HOSTILE))
    b.range(MS, None, HOSTILE.encode() + b"\xff" + b"x" * 10000)
    text = run("gtanalyze", "--hang", planted.write(ranks), "-f", style).stdout
    assert "\x1b" not in text and (style != "hdoc" or "<b>" not in text)
    if style == "json":
        rows = json.loads(text)
        assert rows[0]["comm"] == HOSTILE and rows[1]["range"].startswith(HOSTILE + "\ufffd")
    if style in ("csv", "tsv"):
        rows = list(csv.reader(io.StringIO(text), delimiter="," if style == "csv" else "\t"))
        assert [len(row) for row in rows] == [16] * 3 and rows[1][6].startswith("'=1+1,")
    if style == "column":
        assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("last, measured, blocked, words", [
    (END, False, None, "It was last sampled in pack_halo at halo.f90:88."),
    (3 * SECOND, True, 7 * SECOND, "It was blocked or asleep for the last 7.00 s"),
    (3 * SECOND, False, 7050 * MS, "It has no sample in its last 7.05 s, and so seems blocked")])
def test_where_in_the_program_each_rank_stood(last, measured, blocked, words):
    waiting, away = ranks = job(2)
    receive(waiting, 1, stack=COMPUTE)
    away.sample(SECOND, 2 * SECOND, *COMPUTE, period=100 * MS)
    away.sample(2 * SECOND, last, *PACK, period=100 * MS)
    away.sample(SECOND, END, *FILL, period=100 * MS, thread=1)
    if measured:
        away.deschedule(last, END, False)
    path = planted.merged(ranks)
    assert [(row["function"], row["line"], row["blocked_ns"])
            for row in table("gtanalyze", "--hang", path)] == [("compute", 40, None),
                                                               ("pack_halo", 88, blocked)]
    text = prose("gtanalyze", "--hang", path)
    assert words in text and "compute at solver.f90:40" in text
