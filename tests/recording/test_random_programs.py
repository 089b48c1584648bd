"""In random programs, messages are paired as the serial numbers in their payloads say.

GT_SEEDS=N tries N programs under each MPI.
"""
import os
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import mpis
from random_program import Program
from recorded import timeline
from traces import FOLD, File

SEEDS = int(os.environ.get("GT_SEEDS", 8))
ROUNDS = 40


def logged_times(size):
    """By serial: when the sending call began; who received it, and when that call ended."""
    traces = [File(f"run/{rank}.h5") for rank in range(size)]
    zero = min(trace.attrs["start_ns"] for trace in traces)
    began, ended = {}, {}
    for rank, trace in enumerate(traces):
        log = [line.split() for line in Path(f"log.{rank}").read_text().strip().splitlines()]
        names = {name for name, *_ in log}
        calls = [c for c in trace.rows("mpi_calls") if c.kind != FOLD and c.name in names]
        assert [call.name for call in calls] == [name for name, *_ in log]
        for call, (_, *serials) in zip(calls, log):
            for serial in map(int, serials):
                if serial > 0:
                    began[serial] = call.start_ns - zero
                else:
                    ended[-serial] = (rank, call.start_ns + call.duration_ns - zero)
    return began, ended


def overtaken(sent, ended):
    """How many messages were completed before an earlier one of their channel."""
    latest, count = defaultdict(int), 0
    for serial, send in sent.items():
        channel = (send.comm, send.rank, send.peer, send.tag)
        count += ended[serial][1] < latest[channel]
        latest[channel] = max(latest[channel], ended[serial][1])
    return count


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_messages_are_paired_as_their_payloads_say(name, seed):
    mpi = mpis.find(name)
    size = 2 if name == "mpich" else 3 + seed % 2  # MPICH spins
    program = Program(seed, size, ROUNDS)
    for rank, script in enumerate(program.scripts):
        Path(f"script.{rank}").write_text(script)
    assert mpi.record(size, mpi.build("mpi_script.c")).stderr == ""
    began, ended = logged_times(size)
    assert began.keys() == ended.keys() == program.sent.keys()
    assert overtaken(program.sent, ended) > 0, "the order of completion would do as well"

    true, found = defaultdict(list), defaultdict(list)
    for serial, send in program.sent.items():
        receiver, end_ns = ended[serial]
        true[send.comm].append((began[serial], end_ns, send.rank, receiver, send.tag, send.size, 0))
    for m in timeline().rows("messages"):
        found[m.comm].append((m.start_ns, m.start_ns + m.duration_ns, m.sender, m.receiver, m.tag,
                              m.bytes, m.state))
    wanted, got = Counter(sum(true.values(), [])), Counter(sum(found.values(), []))
    assert (sorted(wanted - got), sorted(got - wanted)) == ([], [])
    # Each communicator has an identity of its own, though handles are reused.
    assert sorted(map(sorted, found.values())) == sorted(map(sorted, true.values()))
    print(len(began), "messages,", overtaken(program.sent, ended), "completed out of order")
