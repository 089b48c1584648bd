/* The calls that start MPI, which are MPI_Init and sessions in any order, and MPI_Pcontrol. */
#include "pmpi/request.h"
#include "wrap/collect/capture.h"

#include <pthread.h>

/* Defines the rank, if this is the first start, and returns the call's kind. That comes before the
 * call is recorded, so that it goes to the right trace. */
static gt_mpi_kind start_once(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_first = !gt_mpi_started && gt_comms_start();
    if (is_first)
        gt_mpi_started = true;
    pthread_mutex_unlock(&lock);
    return is_first ? GT_MPI_INIT : GT_MPI_OTHER;
}

static int end_init(gt_call *call, int result)
{
    gt_mpi_kind kind = GT_MPI_OTHER;
    if (result == MPI_SUCCESS) {
        int level = MPI_THREAD_SINGLE;
        gt_mpi.Query_thread(&level);
        if (level == MPI_THREAD_MULTIPLE)
            gt_mpi_threaded = true;
        gt_world_began();
        kind = start_once();
        gt_comms_add_self();
        gt_requests_start_up();
    }
    gt_call_end(call, kind, 0);
    return result;
}

int gt_wrap_MPI_Init(int *argc, char ***argv)
{
    __auto_type next = GT_NEXT(MPI_Init);
    GT_UNWOUND gt_call call;
    if (!gt_call_enter(&call, GT_ID_MPI_Init))
        return next(argc, argv);
    gt_ring_warm_up(); /* beforehand, since ranks leave the call together */
    return end_init(&call, next(argc, argv));
}

int gt_wrap_MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __auto_type next = GT_NEXT(MPI_Init_thread);
    GT_UNWOUND gt_call call;
    if (!gt_call_enter(&call, GT_ID_MPI_Init_thread))
        return next(argc, argv, required, provided);
    gt_ring_warm_up();
    return end_init(&call, next(argc, argv, required, provided));
}

/* Each session has a thread level of its own, and threads may each have a session. */
int gt_wrap_MPI_Session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    __auto_type next = GT_NEXT(MPI_Session_init);
    GT_UNWOUND gt_call call;
    if (!gt_call_enter(&call, GT_ID_MPI_Session_init))
        return next(info, handler, session);
    int result = next(info, handler, session);
    if (result == MPI_SUCCESS) {
        gt_mpi_threaded = true;
        gt_session_began(*session);
    }
    gt_call_end(&call, result == MPI_SUCCESS ? start_once() : GT_MPI_OTHER, 0);
    return result;
}

int gt_wrap_MPI_Session_finalize(MPI_Session *session)
{
    __auto_type next = GT_NEXT(MPI_Session_finalize);
    GT_UNWOUND gt_call call;
    bool is_recorded = gt_call_begin(&call, GT_ID_MPI_Session_finalize);
    if (session)
        gt_session_ending(*session);
    int result = next(session);
    if (is_recorded)
        gt_call_end(&call, GT_MPI_OTHER, 0);
    return result;
}

/* Level 2 asks for a flush, which the writer does by itself. Others have no agreed meaning. */
int gt_wrap_MPI_Pcontrol(int level, void *a, void *b, void *c, void *d, void *e)
{
    __auto_type next = GT_NEXT(MPI_Pcontrol);
    if (level == 0 || level == 1)
        gt_capture_pause(level == 0);
    return next(level, a, b, c, d, e);
}
