/* Every blocking collective, on three ranks. An argument that MPI ignores is left invalid, so
 * that a tool which looks at it ends the job. */
#include "ledger.h"

#define NO_TYPE MPI_DATATYPE_NULL

enum { ROOT = 1 };

static const int counts[] = {1, 2, 3}, places[] = {0, 8, 16};
static int out[64], in[64];

static void rooted(bool in_place)
{
    bool is_root = rank == ROOT, keeps = is_root && in_place;
    MPI_Datatype root_type = is_root ? MPI_INT : NO_TYPE, own_type = keeps ? NO_TYPE : MPI_INT;
    const int *root_counts = is_root ? counts : NULL, *root_places = is_root ? places : NULL;
    int root_count = is_root ? 5 : 999, own_count = keeps ? 999 : 5;
    int own_share = keeps ? 999 : counts[rank];
    void *all = is_root ? in : NULL, *own = keeps ? MPI_IN_PLACE : out;

    CALL(Bcast, out, 7, MPI_DOUBLE, ROOT, WORLD);
    did("from_root", ROOT, NOBODY, 56);
    CALL(Scatter, all, root_count, root_type, own, own_count, own_type, ROOT, WORLD);
    did("from_root", ROOT, NOBODY, 20);
    CALL(Scatterv, all, root_counts, root_places, root_type, own, own_share, own_type, ROOT, WORLD);
    did("from_root", ROOT, NOBODY, 4 * counts[rank]);
    CALL(Gather, own, own_count, own_type, all, root_count, root_type, ROOT, WORLD);
    did("to_root", ROOT, NOBODY, 20);
    CALL(Gatherv, own, own_share, own_type, all, root_counts, root_places, root_type, ROOT, WORLD);
    did("to_root", ROOT, NOBODY, 4 * counts[rank]);
    CALL(Reduce, own, all, 6, MPI_INT, MPI_SUM, ROOT, WORLD);
    did("to_root", ROOT, NOBODY, 24);
}

static void among_all(bool in_place)
{
    const void *own = in_place ? MPI_IN_PLACE : out;
    MPI_Datatype type = in_place ? NO_TYPE : MPI_INT, types[] = {MPI_SHORT, MPI_SHORT, MPI_SHORT};
    const int shares[] = {rank, rank + 1, rank + 2};
    const int *own_shares = in_place ? NULL : shares, *own_places = in_place ? NULL : places;

    CALL(Allgather, own, in_place ? 999 : 3, type, in, 3, MPI_INT, WORLD);
    did("to_all", NOBODY, NOBODY, 12);
    CALL(Allgatherv, own, in_place ? 999 : counts[rank], type, in, counts, places, MPI_INT, WORLD);
    did("to_all", NOBODY, NOBODY, 4 * counts[rank]);
    CALL(Alltoall, own, in_place ? 999 : 2, type, in, 2, MPI_INT, WORLD);
    did("to_all", NOBODY, NOBODY, 24);
    CALL(Alltoallv, own, own_shares, own_places, type, in, shares, places, MPI_INT, WORLD);
    did("collective", NOBODY, NOBODY, 4 * (3 * rank + 3));
    CALL(Alltoallw, own, own_shares, own_places, in_place ? NULL : types, in, shares, places, types,
         WORLD);
    did("collective", NOBODY, NOBODY, 2 * (3 * rank + 3));
    CALL(Reduce_scatter, own, in, counts, MPI_INT, MPI_SUM, WORLD);
    did("collective", NOBODY, NOBODY, 24);
    CALL(Reduce_scatter_block, own, in, 4, MPI_INT, MPI_SUM, WORLD);
    did("to_all", NOBODY, NOBODY, 48);
    CALL(Allreduce, own, in, 9, MPI_INT, MPI_SUM, WORLD);
    did("to_all", NOBODY, NOBODY, 36);
    CALL(Allreduce, own, in, 0, MPI_INT, MPI_SUM, WORLD);
    did("to_all", NOBODY, NOBODY, 0);
    CALL(Scan, own, in, 10, MPI_INT, MPI_SUM, WORLD);
    did("scan", NOBODY, NOBODY, 40);
    CALL(Exscan, own, in, 11, MPI_INT, MPI_SUM, WORLD);
    did("scan", NOBODY, NOBODY, 44);
}

int main(void)
{
    open_ledger(3);
    barrier();
    for (int in_place = 0; in_place < 2; in_place++) {
        rooted(in_place);
        among_all(in_place);
    }
    return close_ledger();
}
