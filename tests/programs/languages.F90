! languages.c in Fortran: with mpif.h, or as -DUSE_MPI or -DUSE_MPI_F08 says.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define FIELD(status, name) status%name
#else
#define HANDLE(kind) integer
#define FIELD(status, name) status(name)
#endif
#define WORLD MPI_COMM_WORLD
#define INT MPI_INTEGER
#define IGNORE MPI_STATUS_IGNORE
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

program languages
#if defined USE_MPI_F08
    use mpi_f08
#elif defined USE_MPI
    use mpi
#endif
    implicit none
#if !defined USE_MPI_F08 && !defined USE_MPI
    include 'mpif.h'
#endif
    integer, parameter :: room = 100
    integer :: me, other, i, e, attached(1000)
    integer, volatile :: out(0:room - 1), in(0:room - 1)
    logical :: flag
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Comm) :: copy, later, reversed, line

    call MPI_Init(e)
    call MPI_Comm_rank(WORLD, me, e)
    other = 1 - me
    out = [(1000 * me + i, i = 0, room - 1)]
    call MPI_Buffer_attach(attached, 4000, e)
    call blocking_sends
    call posted_sends
    call exchanges
    call odd_messages
    call communicators
    call collectives
    call one_sided
    call files
    call MPI_Comm_free(copy, e)
    call MPI_Comm_free(later, e)
    call MPI_Comm_free(reversed, e)
    call MPI_Comm_free(line, e)
    call MPI_Finalize(e)
    if (me == 0) print '(a)', 'done'

contains

    subroutine post_receive(tag)
        integer :: tag
        call MPI_Irecv(in, room, INT, other, tag, WORLD, requests(1), e)
    end subroutine

    subroutine blocking_sends
#ifdef USE_MPI_F08
        type(MPI_Status) :: status
#else
        integer :: status(MPI_STATUS_SIZE)
#endif
        integer :: place, count
        call post_receive(1)
        call MPI_Barrier(WORLD, e)
        call MPI_Rsend(out, 1 + me, INT, other, 1, WORLD, e)
        call MPI_Wait(requests(1), status, e)
        call MPI_Get_count(status, INT, count, e)
        CHECK(FIELD(status, MPI_SOURCE) == other .and. FIELD(status, MPI_TAG) == 1)
        CHECK(count == 1 + other)

        call MPI_Irecv(in, room, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests(1), e)
        call MPI_Send(out, 3 + me, INT, other, 2, WORLD, e)
        call MPI_Wait(requests(1), IGNORE, e)

        call MPI_Irecv(in, room, INT, other, 3, WORLD, requests(2), e)
        call MPI_Ssend(out, 5 + me, INT, other, 3, WORLD, e)
        call MPI_Waitany(2, requests, place, IGNORE, e)
        CHECK(requests(2) == MPI_REQUEST_NULL) ! MPICH 4.0's mpi_f08 counts `place` from 0

        call MPI_Bsend(out, 7 + me, INT, other, 4, WORLD, e)
        call MPI_Recv(in, room, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE, e)
    end subroutine

    subroutine posted_sends
        HANDLE(MPI_Message) :: message
        integer :: places(2), count
        call MPI_Isend(out, 9 + me, INT, other, 5, WORLD, requests(2), e)
        call MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, IGNORE, e)
        call MPI_Recv(in, room, INT, other, 5, WORLD, IGNORE, e)
        call MPI_Wait(requests(2), IGNORE, e)

        call MPI_Issend(out, 11 + me, INT, other, 6, WORLD, requests(2), e)
        call MPI_Mprobe(other, MPI_ANY_TAG, WORLD, message, IGNORE, e)
        call MPI_Mrecv(in, room, INT, message, IGNORE, e)
        call MPI_Wait(requests(2), IGNORE, e)

        call MPI_Ibsend(out, 13 + me, INT, other, 7, WORLD, requests(2), e)
        flag = .false.
        do while (.not. flag)
            call MPI_Improbe(other, 7, WORLD, flag, message, IGNORE, e)
        end do
        call MPI_Imrecv(in, room, INT, message, requests(1), e)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)

        call post_receive(8)
        call MPI_Barrier(WORLD, e)
        call MPI_Irsend(out, 15 + me, INT, other, 8, WORLD, requests(2), e)
        call MPI_Wait(requests(2), IGNORE, e)
        call MPI_Waitsome(2, requests, count, places, MPI_STATUSES_IGNORE, e)
        CHECK(count == 1)
    end subroutine

    subroutine exchanges
        call MPI_Sendrecv(out, 17 + me, INT, other, 9, in, room, INT, other, 9, WORLD, IGNORE, e)
        call MPI_Sendrecv_replace(in, 19, INT, other, 10, other, 10, WORLD, IGNORE, e)
        CHECK(in(1) == out(1))

        call MPI_Recv_init(in, room, INT, other, 11, WORLD, requests(1), e)
        call MPI_Send_init(out, 21 + me, INT, other, 11, WORLD, requests(2), e)
        call MPI_Startall(2, requests, e)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
        call MPI_Start(requests(1), e)
        call MPI_Start(requests(2), e)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
        call MPI_Request_free(requests(1), e)
        call MPI_Request_free(requests(2), e)
    end subroutine

    subroutine odd_messages
        HANDLE(MPI_Datatype) :: pairs, five
        call MPI_Type_vector(3, 2, 4, INT, pairs, e)
        call MPI_Type_contiguous(5, INT, five, e)
        call MPI_Type_commit(pairs, e)
        call MPI_Type_commit(five, e)
        call MPI_Irecv(in, 10, five, other, 12, WORLD, requests(1), e)
        call MPI_Isend(out, 2, pairs, other, 12, WORLD, requests(2), e)
        call MPI_Type_free(pairs, e)
        call MPI_Type_free(five, e)
        flag = .false.
        do while (.not. flag)
            call MPI_Test(requests(1), flag, IGNORE, e)
        end do
        call MPI_Wait(requests(2), IGNORE, e)
        CHECK(in(2) == 1000 * other + 4)

        call post_receive(13)
#ifdef USE_MPI_F08
        call MPI_Send(out(0:44:2), 23, INT, other, 13, WORLD)
#else
        call MPI_Send(out, 23, INT, other, 13, WORLD, e)
#endif
        flag = .false.
        do while (.not. flag)
            call MPI_Testall(2, requests, flag, MPI_STATUSES_IGNORE, e)
        end do
#ifdef USE_MPI_F08
        CHECK(in(22) == 1000 * other + 44)
#endif

        call MPI_Send(out, 50, INT, MPI_PROC_NULL, 14, WORLD, e)
        call MPI_Recv(in, room, INT, MPI_PROC_NULL, 14, WORLD, IGNORE, e)

        call post_receive(15)
        call MPI_Cancel(requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
    end subroutine

    subroutine communicators
        call MPI_Comm_dup(WORLD, copy, e)
        call MPI_Comm_idup(WORLD, later, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
        call MPI_Comm_split(WORLD, 0, other, reversed, e)
        call MPI_Cart_create(WORLD, 1, [2], [.false.], .false., line, e)
        call MPI_Comm_set_name(copy, 'copy', e)
        call MPI_Comm_set_name(later, 'later', e)
        call MPI_Comm_set_name(reversed, 'reversed', e)
        call MPI_Comm_set_name(line, 'line', e)
        call MPI_Sendrecv(out, 25 + me, INT, other, 16, in, room, INT, other, 16, later, IGNORE, e)
        call MPI_Sendrecv(out, 27 + me, INT, me, 17, in, room, INT, me, 17, reversed, IGNORE, e)
    end subroutine

    subroutine collectives
        integer, parameter :: places(2) = [0, 50]
        HANDLE(MPI_Datatype) :: types(2)
        call MPI_Bcast(in, 2, INT, 0, copy, e)
        call MPI_Reduce(out, in, 3, INT, MPI_SUM, 1, copy, e)
        in(0) = 1 + me
        call MPI_Allreduce(MPI_IN_PLACE, in, 4, INT, MPI_SUM, copy, e)
        CHECK(in(0) == 3)
        if (me == 0) then
            call MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, INT, 0, copy, e)
        else
            call MPI_Gather(out, 5, INT, in, 0, MPI_DATATYPE_NULL, 0, copy, e)
        end if
        call MPI_Gatherv(out, 6 + me, INT, in, [6, 7], places, INT, 1, copy, e)
        call MPI_Scatter(out, 8, INT, in, 8, INT, 1, copy, e)
        call MPI_Scatterv(out, [9, 10], places, INT, in, 9 + me, INT, 0, copy, e)
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 11, INT, copy, e)
        call MPI_Allgatherv(out, 12 + me, INT, in, [12, 13], places, INT, copy, e)
        call MPI_Alltoall(out, 14, INT, in, 14, INT, copy, e)
        call MPI_Alltoallv(out, [1, 3] + me, places, INT, in, [1, 2] + 2 * me, places, INT, copy, e)
        types = [INT, MPI_DOUBLE_PRECISION]
        call MPI_Alltoallw(out, [5, 5], [0, 200], types, &
                           in, [5, 5], [0, 200], [types(1 + me), types(1 + me)], copy, e)
        call MPI_Reduce_scatter_block(out, in, 15, INT, MPI_SUM, copy, e)
        call MPI_Scan(out, in, 16, INT, MPI_SUM, copy, e)

        call MPI_Ibarrier(reversed, requests(1), e)
        call MPI_Ibcast(in, 17, INT, 0, reversed, requests(2), e)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
        call MPI_Iallreduce(MPI_IN_PLACE, in, 18, INT, MPI_MAX, reversed, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
        call MPI_Ialltoall(out, 19, INT, in, 19, INT, reversed, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)

        call MPI_Neighbor_allgather(out, 20, INT, in, 20, INT, line, e)
        call MPI_Neighbor_alltoall(out, 21, INT, in, 21, INT, line, e)
        call MPI_Ineighbor_alltoall(out, 22, INT, in, 22, INT, line, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
    end subroutine

    subroutine one_sided
#ifdef USE_MPI_F08
        use, intrinsic :: iso_c_binding, only: c_ptr
        type(c_ptr) :: exposed
#else
        integer(MPI_ADDRESS_KIND) :: exposed
#endif
        integer(MPI_ADDRESS_KIND), parameter :: start = 0, bytes = 4 * room
        HANDLE(MPI_Win) :: window
        call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, WORLD, exposed, window, e)
        call MPI_Win_fence(0, window, e)
        call MPI_Put(out, 23 + me, INT, other, start, 23 + me, INT, window, e)
        call MPI_Win_fence(0, window, e)
        call MPI_Get(in, 25 + me, INT, other, start, 25 + me, INT, window, e)
        call MPI_Win_fence(0, window, e)
        CHECK(in(1) == out(1))
        call MPI_Win_free(window, e)
    end subroutine

    subroutine files
        HANDLE(MPI_File) :: file
        integer(MPI_OFFSET_KIND) :: own
        own = 400 * me
        call MPI_File_open(WORLD, 'data.bin', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, &
                           file, e)
        call MPI_File_write_at(file, own, out, 31 + me, INT, IGNORE, e)
        call MPI_File_write_at_all(file, own + 140, out, 33 + me, INT, IGNORE, e)
        call MPI_File_iwrite_at(file, own + 280, out, 27 + me, INT, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
        call MPI_File_close(file, e)
        call MPI_Barrier(WORLD, e)

        call MPI_File_open(WORLD, 'data.bin', MPI_MODE_RDONLY, MPI_INFO_NULL, file, e)
        call MPI_File_read_at_all(file, 400 - own, in, 35 + me, INT, IGNORE, e)
        CHECK(in(1) == 1000 * other + 1)
        call MPI_File_read_at(file, 680_MPI_OFFSET_KIND, in, room, INT, IGNORE, e)
        call MPI_File_iread_at(file, own, in, 37 + me, INT, requests(1), e)
        call MPI_Wait(requests(1), IGNORE, e)
        call MPI_File_close(file, e)
    end subroutine

end program
