"""Jobs of the kind that people bring to the default report."""
from planted import Cuda, Kind, job, sizes
from tools import MS, US

STEPS, STEP = 20, 10 * MS


def imbalanced(size=4, late=1, start_up=0, gpus=True, shared=False, kernel="stencil",
               delay="checkpoint", host=None):
    """Each 10 ms: 4 ms of kernels, then one rank spends 5 ms in `delay` while the others wait."""
    ranks = job(size, start_up + STEPS * STEP + 3 * MS)
    for rank in ranks:
        rank.host = host or rank.host
        rank.mpi(0, MS, "MPI_Init", Kind.INIT)
        if shared:
            rank.uuids[0] = "GPU-shared"
        if start_up and gpus:
            rank.kernel(MS, 2 * MS, "initialise")
            rank.range(2 * MS, start_up, "read input")
        for step in range(STEPS):
            at = start_up + MS + step * STEP
            turn = 4 * MS // size if shared else 0
            if gpus:
                launch = rank.cuda(at - 5 * US, at, Cuda.LAUNCH, submits=True)
                begin = at + turn * rank.rank
                rank.kernel(begin, begin + (turn or 4 * MS), kernel, launch)
            if rank.rank == late:
                rank.range(at + 4 * MS, at + 9 * MS, delay)
            entry = at + (9 if rank.rank == late else 4) * MS
            rank.collective(entry, at + 9500 * US, step).ops.append(sizes(8 * size, 8 * size))
        rank.mpi(rank.end - 2 * MS, rank.end, "MPI_Finalize", Kind.FINALIZE)
    return ranks


def ring(size, steps, late, slow_steps, kernels=1):
    """Each 10 ms: 6 ms of kernels, an exchange with both neighbours, and an Allreduce. In
    `slow_steps`, rank `late` first spends 3 ms in "checkpoint", and the step is that much longer.
    Returns the ranks, and when each step begins."""
    starts = [MS + step * STEP + 3 * MS * sum(slow < step for slow in slow_steps)
              for step in range(steps + 1)]
    ranks = job(size, starts[-1] + MS)
    for rank in ranks:
        rank.host = f"node{rank.rank // 4}"
        rank.mpi(0, MS, "MPI_Init", Kind.INIT)
        peers = [(rank.rank + 1) % size, (rank.rank - 1) % size]
        for step, (at, end) in enumerate(zip(starts, starts[1:])):
            for begin in range(at, at + 6 * MS, 6 * MS // kernels):
                launch = rank.launch(begin, begin + US)
                rank.kernel(begin + 2 * US, begin + 6 * MS // kernels, "stencil", launch)
            rank.range(at, at + 6 * MS, "solve")
            now = at + 6 * MS
            if step in slow_steps and rank.rank == late:
                now = rank.range(now, now + 3 * MS, "checkpoint").end
            requests = [post(now + (2 * i + j) * US, now + (2 * i + j + 1) * US, peer, size=4096)
                        for i, post in enumerate([rank.irecv, rank.isend])
                        for j, peer in enumerate(peers)]
            is_held = step in slow_steps and late in peers
            now = rank.wait(now + 4 * US, now + (4 if is_held else 1) * MS, *requests,
                            name="MPI_Waitall").end
            rank.collective(now, end - 2 * MS, step)
        rank.mpi(starts[-1], rank.end, "MPI_Finalize", Kind.FINALIZE)
    return ranks, starts
