/* The calls that start MPI: MPI_Init and sessions, in any order. */
#include "pmpi/request.h"

#include <pthread.h>

/* The rank is defined before the call is recorded, so that the call goes to the right trace. */
static int end_start(gt_call *call, int result)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_first = result == MPI_SUCCESS && !gt_mpi_started && gt_comms_start();
    if (is_first)
        gt_mpi_started = true;
    pthread_mutex_unlock(&lock);
    if (result == MPI_SUCCESS && call->name != GT_NAMES_MPI + GT_ID_MPI_Session_init) {
        gt_comms_add_self();
        gt_requests_start_up();
    }
    gt_call_end(call, is_first ? GT_MPI_INIT : GT_MPI_OTHER, 0);
    return result;
}

static int end_init(gt_call *call, int result)
{
    int level = MPI_THREAD_SINGLE;
    if (result == MPI_SUCCESS) {
        gt_mpi.Query_thread(&level);
        gt_world_began();
    }
    if (level == MPI_THREAD_MULTIPLE)
        gt_mpi_threaded = true;
    return end_start(call, result);
}

int gt_wrap_MPI_Init(int *argc, char ***argv)
{
    __auto_type next = GT_NEXT(MPI_Init);
    GT_UNWOUND gt_call call;
    if (!gt_call_enter(&call, GT_ID_MPI_Init))
        return next(argc, argv);
    return end_init(&call, next(argc, argv));
}

int gt_wrap_MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __auto_type next = GT_NEXT(MPI_Init_thread);
    GT_UNWOUND gt_call call;
    if (!gt_call_enter(&call, GT_ID_MPI_Init_thread))
        return next(argc, argv, required, provided);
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
    return end_start(&call, result);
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
