/* A back end's beginning and end: installing the wrappers, MPI_Init and MPI_Finalize. */
#include "pmpi/comm.h"
#include "pmpi/request.h"

#include <pthread.h>

_Static_assert(GT_NAMES_MPI + GT_ID_COUNT <= GT_NAMES_CUDA, "every call needs a number");

gt_function gt_next[GT_ID_COUNT];
bool gt_mpi_active, gt_mpi_threaded;

void gt_mpi_lock_slowly(bool lock)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (lock)
        pthread_mutex_lock(&mutex);
    else
        pthread_mutex_unlock(&mutex);
}

GT_EXPORT gt_backend_install gtwrap_backend_install;

void gtwrap_backend_install(gt_function functions[GT_ID_COUNT])
{
    static const gt_function wrappers[GT_ID_COUNT] = {
#define GT_CALL(name, ...) (gt_function) gt_wrap_##name,
#define GT_COLLECTIVE GT_CALL
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
    };
    for (size_t id = 0; id < GT_ID_COUNT; id++) {
        gt_next[id] = functions[id];
        functions[id] = functions[id] ? wrappers[id] : NULL;
    }
}

/* The rank is defined before the call is recorded, so that the call goes to the right trace. */
static int end_init(gt_call *call, int result)
{
    if (result == MPI_SUCCESS) {
        int level = MPI_THREAD_SINGLE;
        PMPI_Query_thread(&level);
        gt_mpi_threaded = level == MPI_THREAD_MULTIPLE;
        gt_comms_start();
        gt_requests_start_up();
        gt_mpi_active = true;
    }
    gt_call_end(call, GT_MPI_INIT, 0);
    return result;
}

int gt_wrap_Init(int *argc, char ***argv)
{
    if (gt_self.in_mpi)
        return GT_NEXT(Init)(argc, argv);
    GT_UNWOUND gt_call call;
    gt_call_enter(&call, GT_ID_Init);
    return end_init(&call, GT_NEXT(Init)(argc, argv));
}

int gt_wrap_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    if (gt_self.in_mpi)
        return GT_NEXT(Init_thread)(argc, argv, required, provided);
    GT_UNWOUND gt_call call;
    gt_call_enter(&call, GT_ID_Init_thread);
    return end_init(&call, GT_NEXT(Init_thread)(argc, argv, required, provided));
}

int gt_wrap_Finalize(void)
{
    GT_UNWOUND gt_call call;
    bool is_recorded = gt_call_begin(&call, GT_ID_Finalize);
    int result = GT_NEXT(Finalize)();
    if (is_recorded) {
        gt_mpi_active = false;
        gt_call_end(&call, GT_MPI_FINALIZE, 0);
    }
    return result;
}

/* It does not return, and so shows as the rank's open call. */
int gt_wrap_Abort(MPI_Comm comm, int code)
{
    GT_UNWOUND gt_call call;
    bool is_recorded = gt_call_begin(&call, GT_ID_Abort);
    int result = GT_NEXT(Abort)(comm, code);
    if (is_recorded)
        gt_call_end(&call, GT_MPI_OTHER, 0);
    return result;
}
