"""languages.c with mpi4py."""
from array import array

import mpi4py

mpi4py.rc.threads = False  # MPI_Init, not MPI_Init_thread
from mpi4py import MPI  # noqa: E402

WORLD, INT, ROOM = MPI.COMM_WORLD, MPI.INT, 100
me, other = WORLD.rank, 1 - WORLD.rank
outbox, inbox = array("i", range(1000 * me, 1000 * me + ROOM)), array("i", [0] * ROOM)


def out(count):
    return [outbox, count, INT]


def into(count=ROOM):
    return [inbox, count, INT]


def blocking_sends():
    status = MPI.Status()
    receive = WORLD.Irecv(into(), other, 1)
    WORLD.Barrier()
    WORLD.Rsend(out(1 + me), other, 1)
    receive.Wait(status)
    assert (status.source, status.tag, status.Get_count(INT)) == (other, 1, 1 + other)

    receive = WORLD.Irecv(into(), MPI.ANY_SOURCE, MPI.ANY_TAG)
    WORLD.Send(out(3 + me), other, 2)
    receive.Wait()

    receive = WORLD.Irecv(into(), other, 3)
    WORLD.Ssend(out(5 + me), other, 3)
    assert MPI.Request.Waitany([MPI.Request(), receive]) == 1

    WORLD.Bsend(out(7 + me), other, 4)
    WORLD.Recv(into(), MPI.ANY_SOURCE, MPI.ANY_TAG)


def posted_sends():
    send = WORLD.Isend(out(9 + me), other, 5)
    WORLD.Probe(MPI.ANY_SOURCE, 5)
    WORLD.Recv(into(), other, 5)
    send.Wait()

    send = WORLD.Issend(out(11 + me), other, 6)
    WORLD.Mprobe(other, MPI.ANY_TAG).Recv(into())
    send.Wait()

    send = WORLD.Ibsend(out(13 + me), other, 7)
    while (message := WORLD.Improbe(other, 7)) is None:
        pass
    MPI.Request.Waitall([message.Irecv(into()), send])

    receive = WORLD.Irecv(into(), other, 8)
    WORLD.Barrier()
    send = WORLD.Irsend(out(15 + me), other, 8)
    send.Wait()
    assert MPI.Request.Waitsome([receive, send]) == [0]


def exchanges():
    WORLD.Sendrecv(out(17 + me), other, 9, into(), other, 9)
    WORLD.Sendrecv_replace(into(19), other, 10, other, 10)
    assert inbox[1] == outbox[1]

    requests = [WORLD.Recv_init(into(), other, 11), WORLD.Send_init(out(21 + me), other, 11)]
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)
    for request in requests:
        request.Start()
    MPI.Request.Waitall(requests)
    for request in requests:
        request.Free()


def odd_messages():
    pairs, five = INT.Create_vector(3, 2, 4).Commit(), INT.Create_contiguous(5).Commit()
    receive = WORLD.Irecv([inbox, 10, five], other, 12)
    send = WORLD.Isend([outbox, 2, pairs], other, 12)
    pairs.Free()
    five.Free()
    while not receive.Test():
        pass
    send.Wait()
    assert inbox[2] == 1000 * other + 4

    receive = WORLD.Irecv(into(), other, 13)
    WORLD.Send(out(23), other, 13)
    while not MPI.Request.Testall([receive, send]):
        pass

    WORLD.Send(out(50), MPI.PROC_NULL, 14)
    WORLD.Recv(into(), MPI.PROC_NULL, 14)

    receive = WORLD.Irecv(into(), other, 15)
    receive.Cancel()
    receive.Wait()


def communicators():
    copy = WORLD.Dup()
    later, request = WORLD.Idup()
    request.Wait()
    comms = {"copy": copy, "later": later, "reversed": WORLD.Split(0, other),
             "line": WORLD.Create_cart([2], [False])}
    for name, comm in comms.items():
        comm.Set_name(name)
    later.Sendrecv(out(25 + me), other, 16, into(), other, 16)
    comms["reversed"].Sendrecv(out(27 + me), me, 17, into(), me, 17)
    return comms


def collectives(copy, backwards, line):
    places = [0, 50]
    copy.Bcast(into(2), 0)
    copy.Reduce(out(3), into(3), MPI.SUM, 1)
    inbox[0] = 1 + me
    copy.Allreduce(MPI.IN_PLACE, into(4), MPI.SUM)
    assert inbox[0] == 3
    if me == 0:
        copy.Gather(MPI.IN_PLACE, into(5), 0)
    else:
        copy.Gather(out(5), None, 0)
    copy.Gatherv(out(6 + me), [inbox, [6, 7], places, INT], 1)
    copy.Scatter(out(8), into(8), 1)
    copy.Scatterv([outbox, [9, 10], places, INT], into(9 + me), 0)
    copy.Allgather(MPI.IN_PLACE, into(11))
    copy.Allgatherv(out(12 + me), [inbox, [12, 13], places, INT])
    copy.Alltoall(out(14), into(14))
    copy.Alltoallv([outbox, [1 + me, 3 + me], places, INT],
                   [inbox, [1 + 2 * me, 2 + 2 * me], places, INT])
    types = [INT, MPI.DOUBLE]
    copy.Alltoallw([outbox, [5, 5], [0, 200], types], [inbox, [5, 5], [0, 200], [types[me]] * 2])
    copy.Reduce_scatter_block(out(15), into(15), MPI.SUM)
    copy.Scan(out(16), into(16), MPI.SUM)

    MPI.Request.Waitall([backwards.Ibarrier(), backwards.Ibcast(into(17), 0)])
    backwards.Iallreduce(MPI.IN_PLACE, into(18), MPI.MAX).Wait()
    backwards.Ialltoall(out(19), into(19)).Wait()

    line.Neighbor_allgather(out(20), into(20))
    line.Neighbor_alltoall(out(21), into(21))
    line.Ineighbor_alltoall(out(22), into(22)).Wait()


def one_sided():
    window = MPI.Win.Allocate(4 * ROOM, 4, comm=WORLD)
    window.Fence()
    window.Put(out(23 + me), other)
    window.Fence()
    window.Get(into(25 + me), other)
    window.Fence()
    assert inbox[1] == outbox[1]
    window.Free()


def files():
    own = 400 * me
    file = MPI.File.Open(WORLD, "data.bin", MPI.MODE_CREATE | MPI.MODE_RDWR)
    file.Write_at(own, out(31 + me))
    file.Write_at_all(own + 140, out(33 + me))
    file.Iwrite_at(own + 280, out(27 + me)).Wait()
    file.Close()
    WORLD.Barrier()

    file = MPI.File.Open(WORLD, "data.bin", MPI.MODE_RDONLY)
    file.Read_at_all(400 - own, into(35 + me))
    assert inbox[1] == 1000 * other + 1
    file.Read_at(680, into())
    file.Iread_at(own, into(37 + me)).Wait()
    file.Close()


MPI.Attach_buffer(bytearray(4000))
blocking_sends()
posted_sends()
exchanges()
odd_messages()
made = communicators()
collectives(made["copy"], made["reversed"], made["line"])
one_sided()
files()
for each in made.values():
    each.Free()
MPI.Finalize()
if me == 0:
    print("done")
