/* Two ranks that never call MPI_Init, and make their communicators from groups. */
#include "ledger.h"

#ifdef HAS_MPI_4
static void use_up(MPI_Comm *comm, int peer, int tag)
{
    int number = 0;
    met();
    CALL(Sendrecv_replace, &number, 1, MPI_INT, peer, tag, MPI_ANY_SOURCE, tag, *comm,
         MPI_STATUS_IGNORE);
    did("recv", 1 - rank, tag, 4);
    did("send", 1 - rank, tag, 4);
    CALL(Comm_free, comm);
}

int main(void)
{
    MPI_Session sessions[2];
    MPI_Group world, reversed, own, far;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[0]);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[1]);
    MPI_Group_from_session_pset(sessions[1], "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    begin_ledger("Session_init");
    called("Session_init");
    MPI_Group_incl(world, 2, (int[]){1, 0}, &reversed);
    MPI_Group_incl(world, 1, &rank, &own);
    MPI_Group_excl(world, 1, &rank, &far);

    CALL(Comm_create_from_group, world, "a", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    use_up(&comm, 1 - rank, 1);
    CALL(Session_finalize, &sessions[0]);
    CALL(Comm_create_from_group, reversed, "b", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    use_up(&comm, rank, 2);
    CALL(Intercomm_create_from_groups, own, 0, far, 0, "c", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
         &comm);
    use_up(&comm, 0, 3);
    MPI_Group_free(&far);
    MPI_Group_free(&own);
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
    CALL(Session_finalize, &sessions[1]);
    return fclose(ledger);
}
#endif
