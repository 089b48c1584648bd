"""A writer that stalls while messages flow: the loss is counted, and pairing stays exact."""
import numpy as np
import pytest

from recorded import PROFILER, Job, Stream, captures, matrix, process, timeline, until
from tools import SECOND, run
from traces import OPS, File


def ends(trace, *ops):
    """The sizes of these ops, and the starts and ends of their calls."""
    table, calls = trace.tables["mpi_ops"], trace.tables["mpi_calls"]
    chosen = np.isin(table["op"], [OPS.index(op) for op in ops])
    start, duration = (calls[name][table["call"][chosen]] for name in ("start_ns", "duration_ns"))
    return table["bytes"][chosen].tolist(), start.tolist(), (start + duration).tolist()


@pytest.mark.parametrize("receives, stalled", [
    ("blocking", [0]), ("blocking", [1]), ("nonblocking", [1]), ("wildcard", [1]),
    ("wildcard", [0, 1])])
def test_pairing_across_a_hole(receives, stalled):
    with Job.of_ranks(2, Stream.PROGRAM, receives, "finalize") as job:
        writers = [job.reached("stage1", rank).writer() for rank in stalled]
        for writer in writers:
            job.stop(writer)
        Stream.allow(1)
        job.reached("stage2")
        Stream.allow(2)  # the writers come back in mid-flow
        for writer in writers:
            job.resume(writer)
        job.reached("stage3")
        until(lambda: all(row["lost"] for row in captures() if row["rank"] in stalled), "recovery")
        Stream.allow(3, 4)
        done = job.finish()
    assert done.stdout == Stream.OUTPUT and done.stderr.count("lost records") == len(stalled)

    traces = [File(f"run/{rank}.h5") for rank in (0, 1)]
    job = timeline()
    made = [Stream.TOTAL + 6, Stream.TOTAL * (1 if receives == "blocking" else 2) + 6]
    for rank, row in enumerate(captures("job.h5")):
        assert len(traces[rank].tables["mpi_calls"]["name"]) + row["lost"] == made[rank]
        assert row["lost"] > 0 or rank not in stalled
    for rank in stalled:  # the second for which it waited in vain is part of the hole
        assert sum(hole.duration_ns for hole in traces[rank].rows("holes")) >= 0.99 * SECOND
    for report in (("gtgaps",), ("gtstats", "-r", "mpi_wait_sum")):
        shown = run(*report, "job.h5")
        assert "lost" in shown.stdout + shown.stderr

    # Counted from the first message up to the hole, and back from the last one after it, the nth
    # send belongs to the nth receive.
    zero = min(trace.attrs["start_ns"] for trace in traces)
    sent_sizes, sent, _ = ends(traces[0], "send")
    got_sizes, _, got = ends(traces[1], "recv", "recv_done")
    lost_from = [min([h.start_ns for h in t.rows("holes")], default=2**62) for t in traces]
    lost_to = [max([h.start_ns + h.duration_ns for h in t.rows("holes")], default=0)
               for t in traces]
    early = min(sum(time < lost_from[r] for time in times) for r, times in enumerate((sent, got)))
    late = min(sum(time > lost_to[r] for time in times) for r, times in enumerate((sent, got)))
    assert early >= Stream.FEW and late >= Stream.FEW
    assert sent_sizes[-Stream.FEW:] == got_sizes[-Stream.FEW:] == Stream.LAST_SIZES
    true = set(zip(sent[:early], got[:early])) | set(zip(sent[-late:], got[-late:]))
    # Receives that were posted within the hole have no certain place.
    certain = true - set(zip(sent[-late:][:Stream.WINDOW], got[-late:][:Stream.WINDOW]))

    messages = job.tables["messages"]
    start = messages["start_ns"] + zero
    is_matched = messages["state"] == 0
    matched = set(zip(start[is_matched].tolist(),
                      (start + messages["duration_ns"])[is_matched].tolist()))
    assert not certain - matched
    size_sent, size_got = dict(zip(sent, sent_sizes)), dict(zip(got, got_sizes))
    assert all(size_sent[a] == size_got[b] and a <= b for a, b in matched)
    assert len(matched) < Stream.TOTAL


def test_short_stall_is_profiler_time_and_loses_nothing():
    with Job.of_ranks(2, Stream.PROGRAM, "blocking", "finalize") as job:
        sender = job.reached("stage1")
        writer = sender.writer()
        job.stop(writer)
        Stream.allow(1)
        job.reached("go1")
        # MPI spins, so within a stage the program sleeps only for a full ring.
        until(lambda: process(sender.program).state == "S", "the ring to fill")
        job.resume(writer)
        Stream.allow(2, 3, 4)
        job.finish()
    trace = File("run/0.h5")
    if any(hole.duration_ns >= SECOND for hole in trace.rows("holes")):
        pytest.skip("the machine is too busy to wake the writer within a second")
    stalls = [stall for stall in trace.rows("stalls") if stall.name != "the writer had the core"]
    assert stalls and {stall.name for stall in stalls} == {"waiting for the writer"}
    assert matrix()[0, 1][::2] == (Stream.TOTAL, 0)
    calls = timeline().tables["calls"]
    assert stalls[0].duration_ns in calls["duration_ns"][calls["cause"] == PROFILER]
