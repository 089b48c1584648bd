#include "wrap/collect/cupti_subscriber.h"

#include "wrap/collect/capture.h"
#include "wrap/collect/cupti_activities.h"
#include "wrap/collect/cupti_api.h"
#include "wrap/collect/cupti_backtraces.h"
#include "wrap/collect/cupti_calls.h"
#include "wrap/collect/cupti_replay.h"

#include <errno.h>
#include <unistd.h>

static CUpti_SubscriberHandle subscriber;
static atomic_bool has_driver_started;
static bool follows_calls;

void gt_unsubscribe(void)
{
    if (subscriber)
        gt_cupti.cuptiUnsubscribe(subscriber);
    subscriber = NULL;
}

static bool stays(void)
{
    return gt_config.plan.trigger == GT_COLLECT_CUDA || follows_calls;
}

/* CUPTI 13.2 crashes if a subscriber leaves within its own callback. */
static bool leaves_after_callback(void)
{
    return !stays() && gt_cupti.version >= GT_CUPTI_13_1;
}

static void follow_call(bool is_driver, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    int error = errno;
    gt_cuda_class class = gt_calls_class(is_driver, id);
    if (gt_backtraces_want(class))
        gt_backtraces_follow(class, call);
    if (is_driver)
        gt_replay_follow(class, id, call);
    errno = error;
}

/* The runtime's cudaProfilerStart and cudaProfilerStop end in the driver's. */
static void CUPTIAPI follow_driver(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        gt_activities_add_paging();
        if (!stays() && !leaves_after_callback())
            gt_unsubscribe();
        has_driver_started = true;
        return;
    }
    if (follows_calls)
        follow_call(domain == CUPTI_CB_DOMAIN_DRIVER_API, id, data);
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || gt_config.plan.trigger != GT_COLLECT_CUDA)
        return;
    bool is_entry = ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart && !is_entry)
        gt_capture_begin_range();
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop && is_entry)
        gt_capture_end_range();
}

static bool follow(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return GT_CUPTI_DOES(cuptiEnableCallback, 1, subscriber, domain, id);
}

bool gt_subscribe(void)
{
    CUptiResult result = gt_config.has_other_client
                             ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                             : gt_cupti.cuptiSubscribe(&subscriber, follow_driver, NULL);
    if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return gt_cupti_succeeded(result, "cuptiSubscribe") &&
               follow(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) &&
               (gt_config.plan.trigger != GT_COLLECT_CUDA ||
                (follow(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart) &&
                 follow(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop)));
    subscriber = NULL;
    gt_collector_failed(GT_COLLECT_CUDA,
                        "another CUPTI client in the program, such as torch.profiler, came first");
    return false;
}

/* A CUPTI that is newer than the driver refuses the calls that the driver lacks. */
void gt_subscriber_follow_calls(void)
{
    bool has_backtraces = gt_backtraces_start();
    follows_calls = gt_replay_start() || has_backtraces;
    if (has_backtraces)
        gt_activities_tell_extras(GT_CUDA_BACKTRACES);
    for (int is_driver = 0; follows_calls && is_driver < 2; is_driver++)
        for (uint32_t id = 1; id < GT_CUPTI_IDS; id++) {
            gt_cuda_class class = gt_calls_class(is_driver, id);
            if (gt_backtraces_want(class) || (is_driver && gt_replay_wants(class)))
                gt_cupti.cuptiEnableCallback(
                    1, subscriber,
                    is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, id);
        }
}

/* It polls, because a thread that wakes us might lose its core before it is out of the callback. */
bool gt_subscriber_await_leave(void)
{
    if (!leaves_after_callback())
        return false;
    for (int ms = 0; ms < 60000 && !has_driver_started; ms++)
        usleep(1000);
    usleep(5000);
    return true;
}
