"""Random MPI programs that cannot deadlock, as scripts for tests/programs/mpi_script.c.

A program is a series of rounds, each closed by a barrier. A round first plans its messages and
the order in which each rank posts their sends and receives, such that every message finds a
receive however the wildcards race. It then hands out steps to random ranks. A rank may block
only on steps that were handed out already, or that belong to a rank which is not itself blocked,
so no cycle of waiting can form, even if MPI buffers nothing.
"""
import random
from dataclasses import dataclass, field

ANY, COMMS, SLOTS, TAGS = -1, 4, 256, 2
SMALL, LARGE = 8, 100000  # bytes: sent at once, and only when the receive is there
COMPLETE_ONE = ("Wait", "Test")
COMPLETE_MANY = ("Waitall", "Waitany", "Waitsome", "Testall", "Testany", "Testsome")


@dataclass(eq=False)
class Comm:
    """One communicator, from its creation to its end."""
    slot: int
    members: list


@dataclass(eq=False)
class Side:
    """A send, or with serial 0 a receive."""
    rank: int
    comm: Comm
    peer: int  # a world rank
    tag: int
    serial: int = 0
    size: int = 0
    partners: list = field(default_factory=list)  # those that it may be matched with
    slot: int = None
    is_persistent: bool = False
    has_begun: bool = False  # a receive begins when it has a buffer, so not with Mprobe
    is_ready: bool = False  # it began before a barrier

    def envelope(self):
        peer = ANY if self.peer == ANY else self.comm.members.index(self.peer)
        return self.comm.slot, peer, self.tag


class Rank:
    def __init__(self):
        self.steps = []
        self.comms = {}  # by slot
        self.free_slots = list(range(SLOTS))
        self.idle = []  # sides whose persistent request can be started again
        self.sends, self.receives = [], []  # still to post, in order
        self.probed, self.active = [], []
        self.blocked_on = []

    def do(self, word, *args):
        self.steps.append(" ".join(map(str, (word, len(args), *args))))

    def is_blocked(self):
        return not all(side.has_begun for side in self.blocked_on)

    def has_work(self):
        return self.sends or self.receives or self.probed or self.active


class Program:
    """`scripts` has the steps of each rank, and `sent` each message's send by its serial."""

    def __init__(self, seed, size, rounds):
        self.random = random.Random(seed)
        self.ranks = [Rank() for _ in range(size)]
        self.sent = {}
        world = Comm(0, list(range(size)))
        for rank in self.ranks:
            rank.comms[0] = world
        for _ in range(rounds):
            self.remake_comm(self.random.randrange(1, COMMS))
            self.play_round()
        for rank in self.ranks:
            for side in rank.idle:
                rank.do("Request_free", side.slot)
        self.scripts = [rank.steps for rank in self.ranks]

    def chance(self, probability):
        return self.random.random() < probability

    def remake_comm(self, slot):
        for rank in self.ranks:
            for side in [s for s in rank.idle if s.comm.slot == slot or self.chance(0.3)]:
                rank.do("Request_free", side.slot)
                rank.idle.remove(side)
                rank.free_slots.append(side.slot)
            if rank.comms.pop(slot, None):
                rank.do("Comm_free", slot)
        parent, splits = self.random.choice(list(self.ranks[0].comms)), self.chance(0.5)
        for old in dict.fromkeys(rank.comms[parent] for rank in self.ranks):
            order = self.random.sample(old.members, len(old.members)) if splits else old.members
            colours = {member: int(splits and self.chance(0.25)) for member in order}
            made = [Comm(slot, [m for m in order if colours[m] == colour]) for colour in (0, 1)]
            for key, member in enumerate(order):
                rank, colour = self.ranks[member], colours[member]
                rank.comms[slot] = made[colour]
                if splits:
                    rank.do("Comm_split", slot, parent, colour, key)
                else:
                    rank.do("Comm_dup", slot, parent)

    # ---- Planning ----

    def plan_sends(self):
        slots = list(self.ranks[0].comms)
        slots, usual = self.random.choices(slots, k=2), LARGE if self.chance(0.2) else SMALL
        sends = []
        for _ in range(self.random.randrange(4, 12) * len(self.ranks)):
            sender = self.random.randrange(len(self.ranks))
            comm = self.ranks[sender].comms[self.random.choice(slots)]
            others = [m for m in comm.members if m != sender or self.chance(0.2)] or [sender]
            peer, tag = self.random.choice(others), self.random.randrange(TAGS)
            size = self.random.choice((SMALL, LARGE)) if self.chance(0.1) else usual
            send = Side(sender, comm, peer, tag, len(self.sent) + 1, size)
            self.sent[send.serial] = send
            self.ranks[sender].sends.append(send)
            sends.append(send)
        return sends

    def plan_receives(self, left):
        while left:
            aim = self.random.choice(left)
            source = ANY if self.chance(0.25) else aim.rank
            tag = ANY if self.chance(0.25) else aim.tag
            fits = [s for s in left if s.comm is aim.comm and s.peer == aim.peer
                    and source in (ANY, s.rank) and tag in (ANY, s.tag)]
            # One sender's first message wins. Several race, so the pattern must take them all.
            if len({send.rank for send in fits}) == 1:
                fits = fits[:1]
            receives = [Side(aim.peer, aim.comm, source, tag, partners=fits) for _ in fits]
            self.ranks[aim.peer].receives += receives
            for send in fits:
                send.partners = receives
                left.remove(send)

    # ---- Handing out steps ----

    def play_round(self):
        self.plan_receives(self.plan_sends())
        if self.chance(0.5):
            self.post_early()
        while ranks := [rank for rank in self.ranks if rank.has_work() and not rank.is_blocked()]:
            rank = self.random.choice(ranks)
            self.random.choice(
                [self.send] * 3 * bool(rank.sends) + [self.receive] * 3 * bool(rank.receives)
                + [self.take_probed] * bool(rank.probed) + [self.complete] * bool(rank.active)
            )(rank)
        assert not any(rank.has_work() or rank.is_blocked() for rank in self.ranks)
        for rank in self.ranks:
            rank.do("Barrier")

    def post_early(self):
        """Receives posted before any send: some are cancelled, and the rest allow ready sends."""
        for rank in self.ranks:
            doomed = []
            for side in rank.receives[:self.random.randrange(6)]:
                if self.chance(0.3):
                    doomed.append(Side(side.rank, side.comm, side.peer, side.tag))
                    self.post(rank, doomed[-1], "Irecv")
                self.post(rank, rank.receives.pop(0), "Irecv")
                side.is_ready = True
            for side in doomed:
                rank.do("Cancel", side.slot)
            rank.do("Barrier")

    def block(self, rank, *sides):
        """Lets the rank wait for these to complete, if that is safe."""
        missing = [other for side in sides for other in side.partners if not other.has_begun]
        owners = [self.ranks[other.rank] for other in missing]
        if any(owner is rank or owner.is_blocked() for owner in owners):
            return False
        rank.blocked_on = missing
        return True

    def load(self, rank, side):
        """Gives the side a slot, and returns the arguments that describe it."""
        if side.slot is None:
            side.slot = rank.free_slots.pop()
        rank.do("load", side.slot, side.serial)
        return side.slot, *side.envelope(), *([side.size] if side.serial else [])

    def post(self, rank, side, word):
        rank.do(word, *self.load(rank, side))
        side.has_begun = True
        rank.active.append(side)

    def finish(self, rank, *sides):
        for side in sides:
            side.has_begun = True
            if side.is_persistent:
                rank.idle.append(side)
            else:
                rank.free_slots.append(side.slot)

    def send_mode(self, side):
        if all(receive.is_ready for receive in side.partners) and self.chance(0.5):
            return "Rsend"
        return self.random.choice(("Send", "Send", "Ssend", "Bsend"))

    def send(self, rank):
        if self.chance(0.15):
            return self.start(rank, rank.sends)
        side, receives = rank.sends.pop(0), rank.receives
        mode = self.send_mode(side)
        if (self.chance(0.1) and receives and receives[0].comm is side.comm
                and self.block(rank, side, receives[0])):
            receive = receives.pop(0)
            slot, _, source, tag = self.load(rank, receive)
            rank.do("Sendrecv", *self.load(rank, side), slot, source, tag)
            self.finish(rank, side, receive)
        elif self.chance(0.4) and (mode == "Bsend" or self.block(rank, side)):
            rank.do(mode, *self.load(rank, side))
            self.finish(rank, side)
        else:
            self.post(rank, side, f"I{mode.lower()}")

    def receive(self, rank):
        if self.chance(0.15):
            return self.start(rank, rank.receives)
        side = rank.receives.pop(0)
        if not (self.chance(0.4) and self.block(rank, side)):
            return self.post(rank, side, "Irecv")
        args = self.load(rank, side)
        if self.chance(0.5):
            rank.do(self.random.choice(("Mprobe", "Improbe")), *args)
            return rank.probed.append(side)
        if self.chance(0.4):
            rank.do(self.random.choice(("Probe", "Iprobe")), *args)
        rank.do("Recv", *args)
        self.finish(rank, side)

    def take_probed(self, rank):
        side = rank.probed.pop(self.random.randrange(len(rank.probed)))
        if self.chance(0.5):
            rank.do("Mrecv", side.slot)
            self.finish(rank, side)
        else:
            self.post(rank, side, "Imrecv")

    def start(self, rank, queue):
        """Posts the next few through persistent requests, reusing those that fit."""
        sides = queue[:self.random.randrange(1, 5)]
        del queue[:len(sides)]
        for side in sides:
            old = next((old for old in rank.idle if (old.envelope(), old.size)
                        == (side.envelope(), side.size)), None)
            if old:
                rank.idle.remove(old)
                side.slot = old.slot
            args = self.load(rank, side)
            if not old:
                # Open MPI 4.1 garbles a large buffered send when it is started again.
                modes = ["Send", "Ssend"] + ["Bsend"] * (side.size == SMALL)
                rank.do(f"{self.random.choice(modes) if side.serial else 'Recv'}_init", *args)
            side.is_persistent = side.has_begun = True
        rank.do("Start" if len(sides) == 1 else "Startall", *(side.slot for side in sides))
        rank.active += sides

    def complete(self, rank):
        sides = self.random.sample(rank.active, self.random.randint(1, min(4, len(rank.active))))
        if self.block(rank, *sides):
            word = self.random.choice(COMPLETE_ONE if len(sides) == 1 else COMPLETE_MANY)
            rank.do(word, *(side.slot for side in sides))
            rank.active = [side for side in rank.active if side not in sides]
            self.finish(rank, *sides)
