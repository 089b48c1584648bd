#include "pmpi/data.h"

#include "pmpi/handles.h"

#include <pthread.h>

/* Another thread may free a type while a blocking call still uses it, and we must then not ask
 * about it. So with threads, sizes are kept, and MPI_Type_free leaves the last one behind. */
typedef struct {
    gt_handle handle;
    _Atomic int64_t known; /* the size plus 1, or 0 */
    _Atomic int64_t freed_at, size_when_freed;
} type_facts;

static gt_handles types;
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;

static int64_t ask_size(MPI_Datatype type)
{
    MPI_Count size = -1;
    gt_mpi.Type_size_x(type, &size);
    return size < 0 ? -1 : size;
}

static int64_t size_among_threads(const gt_call *call, MPI_Datatype type)
{
    type_facts *facts = gt_handles_add(&types, GT_KEY(type), sizeof *facts);
    if (!facts)
        return -1;
    int64_t known = facts->known;
    if (!known) {
        pthread_mutex_lock(&asking);
        if (facts->freed_at < call->start)
            facts->known = known = ask_size(type) + 1;
        pthread_mutex_unlock(&asking);
    }
    return facts->freed_at < call->start ? known - 1 : facts->size_when_freed;
}

int64_t gt_bytes(const gt_call *call, int64_t count, MPI_Datatype type)
{
    if (count <= 0 || type == MPI_DATATYPE_NULL)
        return 0;
    int64_t size = gt_mpi_threaded ? size_among_threads(call, type) : ask_size(type), bytes = 0;
    return size < 0 || __builtin_mul_overflow(count, size, &bytes) ? -1 : bytes;
}

/* Within another call MPI may hold a lock of its own, which whoever holds ours is waiting for. */
static void note_freeing(MPI_Datatype type)
{
    type_facts *facts = gt_handles_add(&types, GT_KEY(type), sizeof *facts);
    bool may_wait = !gt_self.mpi_frame;
    if (!facts)
        return;
    if (may_wait)
        pthread_mutex_lock(&asking);
    facts->size_when_freed = facts->known || !may_wait ? facts->known - 1 : ask_size(type);
    facts->freed_at = gt_clock();
    facts->known = 0;
    if (may_wait)
        pthread_mutex_unlock(&asking);
}

int gt_wrap_MPI_Type_free(MPI_Datatype *type)
{
    __auto_type next = GT_NEXT(MPI_Type_free);
    if (gt_mpi_threaded && type && *type && *type != MPI_DATATYPE_NULL)
        note_freeing(*type);
    return next(type);
}

int64_t gt_received_bytes(const MPI_Status *status, int code)
{
    MPI_Count bytes = -1;
    if (code == MPI_SUCCESS)
        gt_mpi.Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes < 0 ? -1 : bytes;
}

/* Where nothing is to be read, the status may be left as it was. */
int64_t gt_bytes_read(int64_t wanted, const MPI_Status *status, int code)
{
    return wanted > 0 ? gt_min(wanted, gt_received_bytes(status, code)) : wanted;
}
