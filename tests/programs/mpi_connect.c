/* Two ranks meet through a port as strangers would, and start a third process. */
#include "ledger.h"

static void connected(MPI_Comm *comm)
{
    met();
    did("unknown", NOBODY, NOBODY, UNKNOWN);
    CALL(Comm_disconnect, comm);
    met();
}

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm comm;
    if (argc > 1) {
        MPI_Init(NULL, NULL);
        MPI_Comm_get_parent(&comm);
        MPI_Comm_disconnect(&comm);
        return MPI_Finalize();
    }
    open_ledger(2);
    if (rank == 0) {
        CALL(Open_port, MPI_INFO_NULL, port);
        CALL(Publish_name, "meeting", MPI_INFO_NULL, port);
        barrier();
        CALL(Comm_accept, port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &comm);
        connected(&comm);
        CALL(Unpublish_name, "meeting", MPI_INFO_NULL, port);
        CALL(Close_port, port);
    } else {
        barrier();
        CALL(Lookup_name, "meeting", MPI_INFO_NULL, port);
        CALL(Comm_connect, port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &comm);
        connected(&comm);
    }
    char *words[] = {"child", NULL};
    CALL(Comm_spawn, argv[0], words, 1, MPI_INFO_NULL, 0, WORLD, &comm, MPI_ERRCODES_IGNORE);
    connected(&comm);
    CALL(Comm_spawn_multiple, 1, argv, (char **[]){words}, (int[]){1}, (MPI_Info[]){MPI_INFO_NULL},
         0, WORLD, &comm, MPI_ERRCODES_IGNORE);
    connected(&comm);
    return close_ledger();
}
