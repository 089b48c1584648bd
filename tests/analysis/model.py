"""docs/method.md, applied to one nanosecond at a time: slow, but with nothing to get wrong."""
from collections import Counter, namedtuple
from itertools import groupby

from planted import Event, Kind, Op

Wait = namedtuple("Wait", "until late_ranks unmatched")
NO_WAIT = Wait(0, set(), False)
MPI_CAUSES = ["mpi_wait", "mpi_unmatched", "mpi_transfer"]  # the first wins among threads
CUDA_CAUSES = ["cuda_other", "cuda_launch", "cuda_sync", "cuda_copy", "cuda_alloc", "module_load"]
STALL_CAUSES = ["profiler", "module_load"]


def covering(events, time, thread=None):
    return [e for e in events if e.start <= time < e.end and thread in (None, e.thread)]


def innermost(events):
    return max(events, key=lambda event: event.start, default=None)


def visits_of(call):
    """A short fold that is mostly pauses counts as two postings: its first poll and its last."""
    length = call.end - call.start
    if call.polls < 2 or call.pause <= length // 2:
        return [call]
    last = call.end - (length - call.pause) // call.polls
    return [Event(time, time, "poll", kind=Kind.POST) for time in (call.start, last)]


def arrival(call, partner):
    """When the other end of a message let this call go on, or 0; and whether it may have done so
    later, while its calls were being lost."""
    if partner.post.start >= call.end:
        return 0, False
    posted = max(call.start, partner.post.end)
    if partner.done.start <= posted or posted >= call.end:
        return partner.post.start, False
    holes = [Event(start, end, "hole") for start, end, _ in partner.rank.holes]
    visits = [visit for c in partner.rank.calls for visit in visits_of(c)] + holes
    left = max([posted] + [c.end for c in covering(visits, posted) if c.kind != Kind.POST])
    calls = sorted((c for c in visits if posted < c.start < call.end), key=lambda c: c.start)
    calls = [c for c in calls if c.kind != Kind.POST] or calls[-1:]
    if calls and calls[0].start - left > left - posted:
        return calls[0].start, calls[0] in holes
    return partner.post.start, bool(covering(holes, posted))


def waits(job):
    """The Wait of every MPI call that has partners."""
    partners, unsure = {}, set()
    for side in job.sides:
        time, is_unsure = arrival(side.done, side.partner)
        partners.setdefault(side.done, []).append((side.partner.rank, time))
        unsure |= {side.done} if is_unsure else set()
    for code, calls in [*job.collectives, (Op.COLLECTIVE, job.finalizes)]:
        for rank, call in calls.items():
            partners[call] = [
                (other, theirs.start if theirs.start < call.end else 0)
                for other, theirs in calls.items()
                if other is not rank and (code != Op.SCAN or other.rank < rank.rank)]
    result = {}
    for call, arrivals in partners.items():
        known = [(rank.rank, time) for rank, time in arrivals if rank in job.ranks]
        until = max((time for _, time in known), default=0)
        result[call] = Wait(until, {rank for rank, time in known if time == until},
                            len(known) < len(arrivals) or call in unsure)
    for rank in job.ranks:
        for fold in (call for call in rank.calls if call.kind == Kind.FOLD):
            following = [c for c in rank.calls if c.thread == fold.thread
                         and c.start >= fold.end and c.kind == Kind.WAIT]
            result[fold] = result[min(following, key=lambda call: call.start)]
    return result


class Model:
    def __init__(self, job, start=0, end=10**9, range_name=None):
        self.job, self.waits = job, waits(job)
        work = [w for rank in job.ranks for w in rank.work]
        if work:
            first, last = min(w.start for w in work), max(w.end for w in work)
        else:
            calls = [c for rank in job.ranks for c in rank.calls]
            first = min(c.end for c in calls if c.kind == Kind.INIT)
            last = max(c.start for c in calls if c.kind == Kind.FINALIZE)
        self.windows = {
            rank: [t for t in range(max(first, start, rank.start), min(last, end, rank.end))
                   if not range_name
                   or any(range_name in (r.name, label(r)) for r in open_ranges(rank, t))]
            for rank in job.ranks}

    def has_recorded_partner(self, rank):
        partners = {side.partner.rank for side in self.job.sides if side.rank is rank}
        for _, calls in self.job.collectives:
            partners |= set(calls) - {rank}
        return not partners or bool(partners & set(self.job.ranks))

    def mpi_cause(self, call, time):
        wait = self.waits.get(call, NO_WAIT)
        if time < wait.until:
            return "mpi_wait"
        return "mpi_unmatched" if wait.unmatched else "mpi_transfer"

    def mpi_time(self, rank):
        total = Counter()
        for time in self.windows[rank]:
            states = [(self.mpi_cause(c, time), mpi_share(c)) for c in covering(rank.calls, time)]
            if states:
                cause, share = min(states, key=lambda state: MPI_CAUSES.index(state[0]))
                total[cause] += share
        return total

    def users(self, uuid):
        return [(rank, gpu) for rank in self.job.ranks
                for gpu, theirs in rank.uuids.items() if theirs == uuid]

    def causes(self, rank, gpu, time):
        """Yields (cause, range, share, ranks waited for): two of them in a fold with pauses."""
        work = [w for w in rank.work if w.gpu == gpu]
        launches = {call.correlation: call for call in rank.cuda_calls}
        coming = [w for w in work if w.start > time]
        operation = min(coming, key=lambda w: w.start) if coming else max(work, key=lambda w: w.end)
        thread = launches[operation.correlation].thread if operation.correlation in launches else 0
        if not (covering(rank.calls + rank.cuda_calls + rank.stalls, time, thread)
                or open_ranges(rank, time, thread)):
            thread = 0
        where = label(innermost(open_ranges(rank, time, thread)))
        mpi = innermost(covering(rank.calls, time, thread))
        other = innermost(covering(rank.cuda_calls + rank.stalls, time, thread))
        if any(w.correlation in launches and launches[w.correlation].end <= time for w in coming):
            shared = any(running(*user, time) for user in self.users(rank.uuids[gpu]))
            yield "gpu_shared" if shared else "queued", where, 1, set()
        elif mpi:
            cause = self.mpi_cause(mpi, time)
            if cause == "mpi_transfer" and any(STALL_CAUSES[stall.kind] == "profiler"
                                               for stall in covering(rank.stalls, time, thread)):
                cause = "profiler"
            yield cause, where, mpi_share(mpi), self.waits.get(mpi, NO_WAIT).late_ranks
            if mpi.pause:
                yield "host", where, 1 - mpi_share(mpi), set()
        elif other:
            causes = STALL_CAUSES if other in rank.stalls else CUDA_CAUSES
            yield causes[other.kind], where, 1, set()
        else:
            yield "host", where, 1, set()

    def gaps(self, rank, gpu):
        """Each gap as (start, length, time by (cause, range), wait by late rank)."""
        idle = [t for t in self.windows[rank] if state(rank, gpu, t) == "idle"]
        for _, stretch in groupby(enumerate(idle), lambda pair: pair[1] - pair[0]):
            times = [time for _, time in stretch]
            causes, late = Counter(), Counter()
            for time in times:
                for cause, where, share, late_ranks in self.causes(rank, gpu, time):
                    causes[cause, where] += share
                    late.update({r: share for r in late_ranks if cause == "mpi_wait"})
            yield times[0], len(times), causes, late

    def device_time(self, uuid):
        users, total = self.users(uuid), Counter()
        for time in set().union(*(self.windows[rank] for rank, _ in users)):
            states = {state(rank, gpu, time) for rank, gpu in users
                      if rank.start <= time < rank.end}
            if any(rank.attributes["ended"] is None and time >= rank.end for rank, _ in users):
                states.add("unknown")
            total[next(s for s in ("busy", "unknown", "idle") if s in states)] += 1
        return total


def mpi_share(call):
    return 1 - call.pause / (call.end - call.start)


def label(r):
    return r and (f"{r.domain}:{r.name}" if r.domain else r.name)


def open_ranges(rank, time, thread=None):
    def end(r):
        if r.end is not None:
            return r.end
        return min((start for start, end, _ in rank.holes if end > r.start), default=rank.end)

    return [r for r in rank.ranges if r.start <= time < end(r) and thread in (None, r.thread)]


def running(rank, gpu, time):
    return [w for w in covering(rank.work, time) if w.gpu == gpu]


def only_communicates(rank, gpu, time):
    return {w.name.startswith("nccl") for w in running(rank, gpu, time)} == {True}


def state(rank, gpu, time):
    if running(rank, gpu, time):
        return "busy"
    if any(start <= time < end for start, end, _ in rank.holes):
        return "unknown"
    if not rank.attributes["gpu_complete"]:
        reported = {0} | {w.correlation for w in rank.work}
        silent = [call.start for call in rank.cuda_calls if call.correlation not in reported]
        if time >= min([max(w.end for w in rank.work), *silent]):
            return "unknown"
    return "idle"
