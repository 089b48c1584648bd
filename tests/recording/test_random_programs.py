"""In random programs, messages are paired as the serial numbers in their payloads say.

GT_SEEDS=N tries N programs under each MPI.
"""
import os
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import mpis
from random_program import ANY, Program
from recorded import captures, timeline
from traces import FOLD, File
from tools import seed_count

SEEDS = seed_count(4 if os.environ.get("CI") else 8)
ROUNDS = 40


def play(mpi, scripts, flags=None):
    """Runs each rank's steps, with its own flags for gtwrap."""
    words = []
    for rank, steps in enumerate(scripts):
        Path(f"script.{rank}").write_text("\n".join(steps) + "\n")
        words += [":", "-n", 1, "gtwrap", "-o", "run/%r", *(flags[rank] if flags else ()),
                  mpi.build("mpi_script.c")]
    assert mpi.run(*words[2:]).stderr == ""


def unpaused(log, names):
    is_on = True
    for line in log:
        is_on = is_on != (line[0] == "MPI_Pcontrol")
        if is_on and line[0] != "MPI_Pcontrol":
            yield line


def only_stretch(log, names):
    """The one unbroken part of the log that has these calls."""
    logged = [name for name, *_ in log]
    if len(names) < 50 or len(names) == len(log):
        pytest.skip("the machine is too busy for the capture to lie within the run")
    first, = [i for i in range(len(log)) if logged[i:i + len(names)] == names]
    return log[first:first + len(names)]


def logged_times(size, captured=unpaused):
    """By serial: when the sending call began; who received it, and when that call ended."""
    traces = [File(f"run/{rank}.h5") for rank in range(size)]
    zero = min(trace.attrs["start_ns"] for trace in traces)
    began, ended = {}, {}
    for rank, trace in enumerate(traces):
        log = [line.split() for line in Path(f"log.{rank}").read_text().strip().splitlines()]
        names = {name for name, *_ in log}
        calls = [c for c in trace.rows("mpi_calls") if c.kind != FOLD and c.name in names]
        log = list(captured(log, [call.name for call in calls]))
        assert [call.name for call in calls] == [name for name, *_ in log]
        for call, (_, *serials) in zip(calls, log):
            for serial in map(int, serials):
                if serial > 0:
                    began[serial] = call.start_ns - zero
                else:
                    ended[-serial] = (rank, call.start_ns + call.duration_ns - zero)
    return began, ended


def pairs(began, ended):
    """The messages of which both ends were captured, and those that gtmerge paired."""
    true = Counter((began[serial], ended[serial][1], ended[serial][0])
                   for serial in began.keys() & ended.keys())
    return true, Counter((m.start_ns, m.start_ns + m.duration_ns, m.receiver)
                         for m in timeline().rows("messages") if m.state == 0)


def ranks_for(name, seed):
    return 2 if name == "mpich" else 3 + seed % 2  # MPICH spins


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
    size = ranks_for(name, seed)
    program = Program(seed, size, ROUNDS)
    play(mpis.find(name), program.scripts)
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


def with_pauses(steps, chance):
    is_on = True
    for step in steps:
        if chance.random() < (0.005 if is_on else 0.02):
            is_on = not is_on
            yield f"Pcontrol 1 {is_on:d}"
        yield step


@pytest.mark.parametrize("seed", range(SEEDS // 2))
@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_ranks_that_pause_at_random(name, seed):
    size, chance = ranks_for(name, seed), random.Random(seed)
    program = Program(seed, size, ROUNDS)
    play(mpis.find(name), [with_pauses(steps, chance) for steps in program.scripts])
    true, found = pairs(*logged_times(size))
    assert not found - true and not any(row["lost"] for row in captures())
    # A receive that was posted amid uncaptured ones of its channel has no certain place.
    assert len(program.sent) > sum(true.values()) and len(true - found) <= 0.05 * len(true)
    print(sum(found.values()), "paired of", sum(true.values()), "captured of", len(program.sent))


@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_ranks_with_different_delays(name):
    size = ranks_for(name, 1)
    program = Program(1, size, 6 * ROUNDS)
    slowly = [[f"{step}\nsleep 1 {2500000 // len(steps)}" for step in steps]
              for steps in program.scripts]
    play(mpis.find(name), slowly, [("-y", 1.3 - rank / 10, "-d", 1 - rank % 2 / 4)
                                   for rank in range(size)])
    true, found = pairs(*logged_times(size, only_stretch))
    assert true and not found - true and len(true - found) <= 0.05 * len(true)
    print(sum(found.values()), "paired of", sum(true.values()), "captured of", len(program.sent))


def send(serial, tag=0):
    return [f"load 2 0 {serial}", f"Send 5 0 0 1 {tag} 8"]


def receive(word="Recv", slot=0, source=0, tag=0):
    return [f"load 2 {slot} 0", f"{word} 4 {slot} 0 {source} {tag}"]


OFF, ON = ["Pcontrol 1 0"], ["Pcontrol 1 1"]


@pytest.mark.parametrize("source, ending, paired", [
    (0, ["Wait 1 1"], 2), (0, [], 1), (ANY, ["Wait 1 1"], 2), (ANY, OFF + ["Wait 1 1"], 1),
    (ANY, [], 0)])
def test_receive_posted_before_the_capture_keeps_its_place(source, ending, paired):
    play(mpis.find("openmpi"), [send(1) + send(2),
                                OFF + receive("Irecv", 1, source) + ON + receive() + ending])
    true, found = pairs(*logged_times(2))
    assert not found - true and len(found) == paired


def test_more_channels_than_are_counted_at_once():
    tags = range(40000)
    play(mpis.find("openmpi"), [
        [step for tag in tags for step in send(tag + 1, tag)] + send(50000, 7),
        OFF + [step for tag in tags for step in receive(tag=tag)] + ON + receive(tag=7)])
    true, found = pairs(*logged_times(2))
    assert found == true and len(true) == 1
