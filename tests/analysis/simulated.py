"""Runs a small SPMD program forward in time, and leaves the ranks' traces.

Running it again with other durations gives the truth for a replay, by a different road: nothing
here looks at a trace.
"""
import random

import nccl_job
from planted import Cuda, Event, Kind, Op, job, op
from tools import US

LAUNCH, LATENCY, WAKE_UP = 4 * US, 6 * US, 2 * US
LARGE = 1 << 20


class Simulation:
    """`factors` scale a range on the ranks in `only`, or a kernel, or "network"."""

    def __init__(self, size, factors=(), only=None):
        self.ranks, self.factors, self.only = job(size, 0), dict(factors), only
        self.everyone = range(size)
        self.now, self.free = [10 * US] * size, [0] * size
        self.position, self.members = 0, None
        for rank in self.ranks:
            rank.mpi(0, self.now[0], "MPI_Init", Kind.INIT)

    def scaled(self, name, time, rank=None):
        applies = rank is None or self.only is None or rank in self.only
        return round(time * (self.factors.get(name, 1) if applies else 1))

    def work(self, name, times):
        for r, time in enumerate(times):
            end = self.now[r] + self.scaled(name, time, r)
            if time:
                self.ranks[r].range(self.now[r], end, name)
            self.now[r] = end

    def collective(self, transfer, members=None, comm=1):
        members = members or self.everyone
        end = max(self.now[r] for r in members) + self.scaled("network", transfer)
        for r in members:
            self.ranks[r].collective(self.now[r], end, self.position, comm=comm)
            self.now[r] = end
        self.position += 1

    def message(self, sender, receiver, transfer, size=8):
        transfer, posted = self.scaled("network", transfer), self.now[sender]
        received = max(posted, self.now[receiver]) + transfer
        sent = received if size == LARGE else posted + transfer // 100
        self.ranks[sender].send(posted, sent, receiver, size=size)
        self.ranks[receiver].recv(self.now[receiver], received, sender, size=size)
        self.now[sender], self.now[receiver] = sent, received

    def shift(self, transfer):
        """A large MPI_Sendrecv round a ring."""
        size, before = len(self.ranks), list(self.now)
        for r, rank in enumerate(self.ranks):
            ready = max(before[r - 1], before[r], before[(r + 1) % size])
            self.now[r] = ready + self.scaled("network", transfer)
            rank.mpi(before[r], self.now[r], "MPI_Sendrecv", Kind.WAIT,
                     op(Op.RECV, (r - 1) % size, 1, LARGE), op(Op.SEND, (r + 1) % size, 1, LARGE))

    def submit(self, r):
        """Returns when the operation starts."""
        self.now[r] += LAUNCH
        return max(self.now[r] - LAUNCH, self.free[r]) + LATENCY

    def kernel(self, name, times):
        for r, time in enumerate(times):
            launch = self.ranks[r].launch(self.now[r], self.now[r] + LAUNCH)
            start = self.submit(r)
            self.free[r] = start + self.scaled(name, time, r)
            self.ranks[r].kernel(start, self.free[r], name, launch)

    def all_reduce_on_gpu(self, transfer):
        self.members = self.members or nccl_job.world(self.ranks)
        called, starts = list(self.now), []
        for r in self.everyone:
            self.now[r] += US
            starts.append(self.submit(r))
        for r in self.everyone:
            self.free[r] = max(starts) + self.scaled("network", transfer)
            self.members[r].all_reduce(starts[r], self.free[r], called=called[r])

    def synchronise(self):
        for r, rank in enumerate(self.ranks):
            end = max(self.now[r], self.free[r]) + WAKE_UP
            rank.cuda(self.now[r], end, Cuda.SYNC, "cudaStreamSynchronize")
            self.now[r] = end

    def finish(self):
        """Returns the ranks."""
        end = max(self.now + self.free) + 10 * US
        for r, rank in enumerate(self.ranks):
            rank.mpi(self.now[r], end, "MPI_Finalize", Kind.FINALIZE)
            rank.end = end
        return self.ranks

    def last(self):
        """The end of the window."""
        return max(self.free) or max(self.now)


def random_program(seed, on_gpu, **changes):
    """Durations are multiples of 400 ns, so that halves and quarters of a hundredth are exact."""
    chance = random.Random(seed)
    size = chance.randint(2, 5)
    run = Simulation(size, **changes)

    def times(most=2000):
        return [400 * chance.randint(100, most * 5 // 2) for _ in range(size)]

    def transfer():
        return 400 * chance.randint(50, 500)

    actions = [lambda: run.work(chance.choice("abc"), times()),
               lambda: run.collective(transfer()),
               lambda: run.shift(transfer()),
               lambda: run.message(*chance.sample(range(size), 2), transfer(), LARGE),
               lambda: run.kernel(chance.choice(["k", "l"]), times()),
               lambda: run.all_reduce_on_gpu(transfer()),
               run.synchronise]
    if on_gpu:
        run.kernel("first", [US] * size)
    for name in "abc":
        run.work(name, times())
    for action in chance.choices(actions, [4, 1, 2, 2] + [3 * on_gpu, on_gpu, on_gpu], k=40):
        action()
    if on_gpu:
        run.kernel("k", times())
    return run


def looping(body, size=4, steps=20):
    """Each step is `body(run, step)` within a range "step", which is the outermost."""
    run = Simulation(size)
    for step in range(steps):
        before = list(run.now)
        body(run, step)
        for rank, start, end in zip(run.ranks, before, run.now):
            rank.ranges.insert(0, Event(start, end, "step"))
    return run.finish()
