"""Ranks in time namespaces, whose clocks differ by a known number of seconds."""
import pytest

from recorded import timeline, unshare
from tools import MPIRUN, MS, PROGRAMS, SECOND, US, run, stats


@pytest.mark.parametrize("shifts, hosts", [((0, 5), "aa"), ((7, 2, 3600), "abc")])
def test_offsets_are_found(shifts, hosts):
    command = []
    for shift, host in zip(shifts, hosts):
        private = unshare("--uts", "--time", "--fork", "--monotonic", str(shift))
        command += [":", "-n", 1, *private, "sh", "-c", 'hostname $0 && exec "$@"', host,
                    "gtwrap", "-o", "run/%r", PROGRAMS / "mpi_clocks"]
    # Between user namespaces, one rank may not read another's memory.
    env = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_mpi_yield_when_idle": "0"}
    trips, pace = run(MPIRUN, *command[1:], env=env).stdout.split()

    # Rank 0's nth send to a rank is that rank's nth receive, and so back: no matching is needed.
    job = timeline()
    calls, sends, receives = job.rows("calls"), [], []
    for rank in job.rows("ranks"):
        own = calls[rank.calls_first:rank.calls_first + rank.calls_count]
        sends.append([call.start_ns for call in own if call.name == "MPI_Send"])
        receives.append([c.start_ns + c.duration_ns for c in own if c.name == "MPI_Recv"])
    peers = [m.receiver for m in sorted(job.rows("messages"), key=lambda m: m.tag) if m.sender == 0]
    assert len(peers) == len(sends[0]) == int(trips)
    answers = [zip(*times) for times in zip(receives, sends)]
    for peer, ping_sent, pong_got in zip(peers, sends[0], receives[0]):
        ping_got, pong_sent = next(answers[peer])
        assert ping_sent <= ping_got <= pong_sent <= pong_got
    assert {message.state for message in job.rows("messages")} == {0}
    first, *others = (call for call in calls if call.name == "MPI_Allreduce")
    assert first.wait_ns == 0 and all(call.start_ns > first.start_ns + 99 * MS for call in others)

    rows = stats("job.h5", "clock_sync")
    print(*rows, sep="\n")
    assert [row["host"] for row in rows] == list(hosts)
    for row, shift in zip(rows, shifts):
        assert abs(row["offset_ns"] - (shift - shifts[0]) * SECOND) <= row["error_ns"]
    assert [row["method"] for row in rows[1:]] == ["messages"] * (len(shifts) - 1)
    # Before its first message and after its last, a clock is trusted only to 10 µs a second.
    is_busy = pace == "slow" or max(rank.end_ns for rank in job.rows("ranks")) > 1.5 * SECOND
    worst = max(row["error_ns"] for row in rows)
    if is_busy and worst >= 20 * US:
        pytest.skip("the machine is too busy for a tight bound; the looser one held")
    assert worst < 20 * US
