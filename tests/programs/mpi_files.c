/* Every MPI-IO call, on two ranks. */
#include "ledger.h"

#define NO_STATUS MPI_STATUS_IGNORE
#define TOGETHER(name, ...) (CHECK(CALL(name, __VA_ARGS__) == MPI_SUCCESS), met())

static MPI_File file;
static MPI_Request request;
static int data[64];

static void moved(const char *op, int count)
{
    did(op, NOBODY, NOBODY, 4 * count);
}

/* A write has its bytes where it is posted, and a read where it ends. */
static void finish(const char *op, int count, bool is_collective)
{
    bool writes = is_word(op, "write");
    moved(op, writes ? count : 0);
    CALL(Wait, &request, NO_STATUS);
    if (is_collective)
        did("collective_done", NOBODY, NOBODY, 0);
    moved(op, writes ? 0 : count);
}

#define ACCESSES(op)                                                                               \
    CALL(File_seek, file, 0, MPI_SEEK_SET);                                                        \
    TOGETHER(File_seek_shared, file, 0, MPI_SEEK_SET);                                             \
    CALL(File_##op, file, data, 1, MPI_INT, NO_STATUS), moved(#op, 1);                             \
    CALL(File_##op##_at, file, 8, data, 2, MPI_INT, NO_STATUS), moved(#op, 2);                     \
    CALL(File_##op##_shared, file, data, 3, MPI_INT, NO_STATUS), moved(#op, 3);                    \
    TOGETHER(File_##op##_all, file, data, 4, MPI_INT, NO_STATUS), moved(#op, 4);                   \
    TOGETHER(File_##op##_at_all, file, 8, data, 5 * rank, MPI_INT, NO_STATUS),                     \
        moved(#op, 5 * rank);                                                                      \
    TOGETHER(File_##op##_ordered, file, data, 6, MPI_INT, NO_STATUS), moved(#op, 6);               \
    CALL(File_i##op, file, data, 7, MPI_INT, &request), finish(#op, 7, false);                     \
    CALL(File_i##op##_at, file, 8, data, 8, MPI_INT, &request), finish(#op, 8, false);             \
    CALL(File_i##op##_shared, file, data, 9, MPI_INT, &request), finish(#op, 9, false);            \
    TOGETHER(File_i##op##_all, file, data, 10, MPI_INT, &request), finish(#op, 10, true);          \
    TOGETHER(File_i##op##_at_all, file, 8, data, 11, MPI_INT, &request), finish(#op, 11, true)

#define SPLIT(form, count, ...)                                                                    \
    TOGETHER(File_write_##form##_begin, __VA_ARGS__, data, count, MPI_INT), moved("write", count); \
    TOGETHER(File_write_##form##_end, file, data, NO_STATUS);                                      \
    TOGETHER(File_read_##form##_begin, __VA_ARGS__, data, count, MPI_INT);                         \
    TOGETHER(File_read_##form##_end, file, data, NO_STATUS), moved("read", count)

int main(void)
{
    enum { SIZE = 4096 };
    MPI_Offset offset = 0;
    MPI_Info info;
    open_ledger(2);
    MPI_Info_create(&info);
    CHECK(CALL(File_open, WORLD, "absent/file", MPI_MODE_RDONLY, info, &file) != MPI_SUCCESS);
    met();
    TOGETHER(File_open, WORLD, "numbers", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    TOGETHER(File_preallocate, file, SIZE);
    TOGETHER(File_set_size, file, SIZE);
    TOGETHER(File_set_info, file, info);
    TOGETHER(File_set_atomicity, file, 0);
    TOGETHER(File_set_view, file, 0, MPI_BYTE, MPI_BYTE, "native", info);
    ACCESSES(write);
    TOGETHER(File_sync, file);
    ACCESSES(read);
    SPLIT(all, 12, file);
    SPLIT(at_all, 13, file, 8);
    SPLIT(ordered, 14, file);
    CALL(File_get_position_shared, file, &offset);
    CALL(File_get_size, file, &offset);
    CHECK(offset == SIZE);
    CALL(File_read_at, file, SIZE - 8, data, 50, MPI_INT, NO_STATUS), moved("read", 2);
    TOGETHER(File_close, &file);
    barrier();
    if (rank == 0)
        CALL(File_delete, "numbers", info);
    MPI_Info_free(&info);
    return close_ledger();
}
