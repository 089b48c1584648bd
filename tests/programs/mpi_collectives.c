/* Every collective in every form, on three ranks. An argument that MPI ignores is left invalid, so
 * that a tool which looks at it ends the job. */
#include "forms.h"

#define NO_TYPE MPI_DATATYPE_NULL

enum { ROOT = 1 };

static const count_t counts[] = {1, 2, 3};
static const place_t places[] = {0, 8, 16};
static int out[64], in[64];

static void rooted(bool in_place)
{
    bool is_root = rank == ROOT, keeps = is_root && in_place;
    MPI_Datatype root_type = is_root ? MPI_INT : NO_TYPE, own_type = keeps ? NO_TYPE : MPI_INT;
    const count_t *root_counts = is_root ? counts : NULL;
    const place_t *root_places = is_root ? places : NULL;
    int root_count = is_root ? 5 : 999, own_count = keeps ? 999 : 5;
    count_t own_share = keeps ? 999 : counts[rank];
    void *all = is_root ? in : NULL, *own = keeps ? MPI_IN_PLACE : out;

    FORMS(Bcast, Ibcast, "from_root", ROOT, NOBODY, 56, out, 7, MPI_DOUBLE, ROOT, WORLD);
    FORMS(Scatter, Iscatter, "from_root", ROOT, NOBODY, 20, all, root_count, root_type, own,
          own_count, own_type, ROOT, WORLD);
    FORMS(Scatterv, Iscatterv, "from_root", ROOT, NOBODY, 4 * counts[rank], all, root_counts,
          root_places, root_type, own, own_share, own_type, ROOT, WORLD);
    FORMS(Gather, Igather, "to_root", ROOT, NOBODY, 20, own, own_count, own_type, all, root_count,
          root_type, ROOT, WORLD);
    FORMS(Gatherv, Igatherv, "to_root", ROOT, NOBODY, 4 * counts[rank], own, own_share, own_type,
          all, root_counts, root_places, root_type, ROOT, WORLD);
    FORMS(Reduce, Ireduce, "to_root", ROOT, NOBODY, 24, own, all, 6, MPI_INT, MPI_SUM, ROOT, WORLD);
}

static void among_all(bool in_place)
{
    const void *own = in_place ? MPI_IN_PLACE : out;
    MPI_Datatype type = in_place ? NO_TYPE : MPI_INT, types[] = {MPI_SHORT, MPI_SHORT, MPI_SHORT};
    const count_t shares[] = {rank, rank + 1, rank + 2};
    const count_t *own_shares = in_place ? NULL : shares;
    const place_t *own_places = in_place ? NULL : places;

    FORMS(Allgather, Iallgather, "to_all", NOBODY, NOBODY, 12, own, in_place ? 999 : 3, type, in, 3,
          MPI_INT, WORLD);
    FORMS(Allgatherv, Iallgatherv, "to_all", NOBODY, NOBODY, 4 * counts[rank], own,
          in_place ? 999 : counts[rank], type, in, counts, places, MPI_INT, WORLD);
    FORMS(Alltoall, Ialltoall, "to_all", NOBODY, NOBODY, 24, own, in_place ? 999 : 2, type, in, 2,
          MPI_INT, WORLD);
    FORMS(Alltoallv, Ialltoallv, "collective", NOBODY, NOBODY, 4 * (3 * rank + 3), own, own_shares,
          own_places, type, in, shares, places, MPI_INT, WORLD);
    FORMS(Alltoallw, Ialltoallw, "collective", NOBODY, NOBODY, 2 * (3 * rank + 3), own, own_shares,
          own_places, in_place ? NULL : types, in, shares, places, types, WORLD);
    FORMS(Reduce_scatter, Ireduce_scatter, "collective", NOBODY, NOBODY, 24, own, in, counts,
          MPI_INT, MPI_SUM, WORLD);
    FORMS(Reduce_scatter_block, Ireduce_scatter_block, "to_all", NOBODY, NOBODY, 48, own, in, 4,
          MPI_INT, MPI_SUM, WORLD);
    FORMS(Allreduce, Iallreduce, "to_all", NOBODY, NOBODY, 36, own, in, 9, MPI_INT, MPI_SUM, WORLD);
    FORMS(Allreduce, Iallreduce, "to_all", NOBODY, NOBODY, 0, own, in, 0, MPI_INT, MPI_SUM, WORLD);
    FORMS(Scan, Iscan, "scan", NOBODY, NOBODY, 40, own, in, 10, MPI_INT, MPI_SUM, WORLD);
    FORMS(Exscan, Iexscan, "scan", NOBODY, NOBODY, 44, own, in, 11, MPI_INT, MPI_SUM, WORLD);
}

/* Ranks 0 and 1 face rank 2. Rank 1 is the root, and rank 0 takes no part in that. */
static void between_groups(void)
{
    MPI_Comm side, bridge;
    CALL(Comm_split, WORLD, rank / 2, 0, &side);
    met();
    CALL(Intercomm_create, side, 0, WORLD, rank < 2 ? 2 : 0, 9, &bridge);
    met();
    bool is_far = rank == 2;
    int root = is_far ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Datatype far_type = is_far ? MPI_INT : NO_TYPE, root_type = rank == 1 ? MPI_INT : NO_TYPE;
#define ACROSS(name, bytes, ...)                                                                   \
    (CALL(name, __VA_ARGS__, bridge), did("collective", NOBODY, NOBODY, bytes))
    ACROSS(Bcast, rank ? 12 : 0, out, 3, MPI_INT, root);
    ACROSS(Scatter, is_far ? 20 : 0, out, 5, root_type, in, 5, far_type, root);
    ACROSS(Gather, is_far ? 20 : 0, out, 5, far_type, in, 5, root_type, root);
    ACROSS(Reduce, is_far ? 24 : 0, out, in, 6, MPI_INT, MPI_SUM, root);
    ACROSS(Allgather, is_far ? 8 : 4, out, is_far ? 2 : 1, MPI_INT, in, is_far ? 1 : 2, MPI_INT);
    ACROSS(Alltoall, is_far ? 24 : 12, out, 3, MPI_INT, in, 3, MPI_INT);
    ACROSS(Reduce_scatter_block, 16, out, in, is_far ? 4 : 2, MPI_INT, MPI_SUM);
    CALL(Comm_free, &bridge);
    CALL(Comm_free, &side);
}

static void among_neighbours(MPI_Comm comm, int neighbours, int targets)
{
    static const count_t twos[] = {2, 2};
    static const MPI_Aint offsets[] = {0, 64};
    const MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT};
    met();
#define AROUND(name, bytes, ...)                                                                   \
    FORMS(Neighbor_##name, Ineighbor_##name, "neighbours", NOBODY, neighbours, bytes, __VA_ARGS__, \
          comm)
    AROUND(allgather, targets ? 12 : 0, out, 3, MPI_INT, in, 3, MPI_INT);
    AROUND(allgatherv, targets ? 8 : 0, out, 2, MPI_INT, in, twos, places, MPI_INT);
    AROUND(alltoall, 20 * targets, out, 5, MPI_INT, in, 5, MPI_INT);
    AROUND(alltoallv, 8 * targets, out, twos, places, MPI_INT, in, twos, places, MPI_INT);
    AROUND(alltoallw, 4 * targets, out, twos, offsets, types, in, twos, offsets, types);
    CALL(Comm_free, &comm);
}

/* The ranks stand in a line; in the last, each sends to the next only. */
static void topologies(void)
{
    MPI_Comm comm;
    int degree = rank == 1 ? 2 : 1, before = rank - 1, after = rank + 1, weight = 1;
    CALL(Cart_create, WORLD, 1, &size, (int[]){0}, 0, &comm);
    among_neighbours(comm, degree, degree);
    CALL(Graph_create, WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm);
    among_neighbours(comm, degree, degree);
    CALL(Dist_graph_create_adjacent, WORLD, rank > 0, &before, &weight, rank < 2, &after, &weight,
         MPI_INFO_NULL, 0, &comm);
    among_neighbours(comm, degree, rank < 2);
}

int main(void)
{
    open_ledger(3);
    FORMS(Barrier, Ibarrier, "barrier", NOBODY, NOBODY, 0, WORLD);
    for (int in_place = 0; in_place < 2; in_place++) {
        rooted(in_place);
        among_all(in_place);
    }
    between_groups();
    topologies();
    return close_ledger();
}
