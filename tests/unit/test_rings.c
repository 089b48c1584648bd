/* The rings from end to end, with the program's threads and the writer in one process, because
 * ThreadSanitizer cannot see from one into another. */
#include "tests/unit/own_writer.h"

#include "trace/source.h"
#include "util/file.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Enough lanes to reach the small rings. In each, one thread starts when another has ended. */
enum { LANES = GT_LARGE_RINGS + GT_MEDIUM_RINGS + 3, TURNS = 3, THREADS = LANES * TURNS };
/* Between them, the threads' definitions overflow their ring too. */
enum { DEFINITIONS = 40, LONGEST_TEXT = 4000, LONGEST_MARK = 100, MOST_POLLS = 7 };

/* What a thread has sent, or what has arrived of it. */
typedef struct {
    uint64_t marks, definitions, polls;
} tally;

static tally sent[THREADS];
static _Atomic uint64_t refusals;
static _Atomic int lanes_done;
static char filler[LONGEST_TEXT + 1];
static char *path;
static gt_process *attached;

/* Its length tells it from its neighbours. */
static const char *text_at(uint64_t thread, uint64_t step, size_t longest)
{
    return filler + LONGEST_TEXT - gt_mix(thread, step) % longest;
}

/* What is refused counts as lost and is sent again, so that no check depends on timing. */
static void back_off(void)
{
    refusals++;
    usleep(1000);
}

static void *reserve(size_t size)
{
    void *room = NULL;
    while (!(room = gt_ring_reserve(size))) {
        gt_lose(gt_clock(), gt_clock());
        back_off();
    }
    return room;
}

static void define(gt_record_type type, uint32_t thread, const char *text)
{
    while (!gt_define(type, GT_NAMES_MPI + thread, (int64_t[3]){thread}, text))
        back_off();
}

/* Unused room after the text fills a ring fast, and makes records meet its end in every way. */
static void mark(uint64_t thread, uint64_t step)
{
    const char *text = text_at(thread, step, LONGEST_MARK);
    size_t length = strlen(text);
    size_t size = gt_record_size(sizeof(gt_nvtx_record), length + gt_mix(step, thread) % 8000);
    gt_nvtx_record *record = reserve(size);
    *record = (gt_nvtx_record){
        {(uint16_t)size, GT_RECORD_NVTX, GT_NVTX_MARK, 0}, gt_clock(), thread << 32 | step};
    memset(record->text, 0, size - sizeof *record);
    gt_copy_text(record->text, text, length);
    gt_ring_publish(size);
}

/* Leaves room for all that the fold can record, now or when it is closed. */
static void poll_in_vain(uint32_t thread)
{
    reserve(4 * sizeof(gt_polls_record));
    int64_t start = gt_clock();
    gt_fold_add(GT_NAMES_MPI + thread, 0, start, gt_clock());
}

/* Goes twice round its ring, and ends with a fold open. */
static void *produce(void *argument)
{
    tally *own = argument;
    uint32_t thread = (uint32_t)(own - sent);
    char name[16];
    snprintf(name, sizeof name, "%u", thread);
    gt_thread_attach();
    define(GT_RECORD_NAME, thread, name);
    uint64_t end = gt_self.head + 2 * gt_self.mask;
    while (gt_self.head < end || own->definitions < DEFINITIONS) {
        if (gt_self.folding)
            gt_fold_close();
        mark(thread, own->marks++);
        if (own->definitions < DEFINITIONS && own->marks % 4 == 0)
            define(GT_RECORD_THREAD_NAME, thread,
                   text_at(thread, own->definitions++, LONGEST_TEXT));
        for (uint64_t i = 0; i <= own->marks % MOST_POLLS; i++, own->polls++)
            poll_in_vain(thread);
    }
    return NULL;
}

static void *run_lane(void *argument)
{
    tally *first = argument;
    for (size_t turn = 0; turn < TURNS; turn++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, produce, first + turn) != 0)
            abort();
        pthread_join(thread, NULL);
    }
    /* A definition that reaches the writer with no event after it. */
    define(GT_RECORD_NAME, THREADS, "unused");
    for (const gt_ring *ring = gt_segment_get()->rings; ring->tail != ring->head;)
        usleep(1000);
    lanes_done++;
    return NULL;
}

/* Starts so late that full rings first wait, and then drop. */
static void consume(gt_process *process)
{
    while (!process->segment->unanswered && lanes_done < LANES)
        usleep(1000);
    for (bool is_last = false; !is_last; usleep(100)) {
        is_last = lanes_done == LANES;
        gt_process_look(process);
        gt_ticks_add(&ticks, gt_read_clocks(false));
        gt_open_calls_note(process, gt_clock(), 0);
        gt_process_take_definitions(process);
        gt_process_drain(process);
    }
    for (size_t i = 0; i < GT_RING_COUNT; i++)
        assert_int_equal(process->segment->rings[i].state, GT_RING_FREE);
    assert_true(process->segment->rings[0].tail > gt_ring_size(0));
}

static void check_marks(gt_source *source, tally *arrived)
{
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_NVTX);
    for (const gt_nvtx_row *row; (row = gt_cursor_next(&rows));) {
        uint64_t thread = row->serial >> 32, step = (uint32_t)row->serial;
        assert_true(thread < THREADS);
        assert_int_equal(step, arrived[thread].marks++);
        assert_string_equal(gt_source_string(source, row->name),
                            text_at(thread, step, LONGEST_MARK));
    }
}

static void check_definitions(gt_source *source, tally *arrived)
{
    size_t count = 0;
    gt_thread_row *threads = gt_source_load(source, GT_TRACE_THREADS, &count);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_THREAD_NAMES);
    for (const gt_thread_name_row *row; (row = gt_cursor_next(&rows));) {
        uint64_t thread = (uint64_t)threads[row->thread].tid;
        assert_true(thread < THREADS);
        assert_string_equal(gt_source_string(source, row->name),
                            text_at(thread, arrived[thread].definitions++, LONGEST_TEXT));
    }
    free(threads);
}

/* A fold has its name only if the definition was read before it. */
static void check_polls(gt_source *source, tally *arrived)
{
    size_t count = 0;
    int64_t last_ns[THREADS] = {0};
    gt_mpi_call_row *calls = gt_source_load(source, GT_TRACE_MPI_CALLS, &count);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_MPI_POLLS);
    for (const gt_mpi_polls_row *row; (row = gt_cursor_next(&rows));) {
        const gt_mpi_call_row *call = &calls[row->call];
        const char *name = gt_source_string(source, call->name);
        uint64_t thread = strtoul(name, NULL, 10);
        assert_true(*name && thread < THREADS);
        assert_true(call->start_ns >= last_ns[thread]);
        last_ns[thread] = call->start_ns;
        arrived[thread].polls += row->count;
    }
    free(calls);
}

static void check_trace(gt_source *source)
{
    tally arrived[THREADS] = {0};
    check_marks(source, arrived);
    check_definitions(source, arrived);
    check_polls(source, arrived);
    assert_memory_equal(arrived, sent, sizeof sent);

    uint64_t lost = 0;
    gt_cursor holes = gt_cursor_all(source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));)
        lost += hole->count;
    assert_true(lost > 0);
    assert_int_equal(lost, refusals);
}

/* A page that faults when a record is copied from it, so that a handler runs in mid-write. */
static void *trap;
static void (*while_trapped)(void);
static volatile bool has_defined = true;

static void on_fault(int signal)
{
    (void)signal;
    mprotect(trap, 1, PROT_READ); /* NOLINT(bugprone-signal-handler) */
    while_trapped();
}

static void set_trap(const void *contents, size_t size, void (*handler)(void))
{
    trap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(trap != MAP_FAILED);
    memcpy(trap, contents, size);
    while_trapped = handler;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_RESETHAND}, NULL);
    assert_int_equal(mprotect(trap, size, PROT_NONE), 0);
}

static void define_again(void)
{
    has_defined = gt_define(GT_RECORD_MAPPING, 0, (int64_t[3]){0}, "");
}

TEST(a_definition_within_another_is_refused)
{
    set_trap((int64_t[3]){0}, 3 * sizeof(int64_t), define_again);
    assert_true(gt_define(GT_RECORD_NAME, THREADS, trap, "unused"));
    assert_false(has_defined);
}

static gt_call_record any_call = {.head = {.type = GT_RECORD_OS_CALL, .kind = GT_OS_IO}};

static void put_inner(void)
{
    gt_side_put(&any_call, "inner");
}

static void *put_outer(void *unused)
{
    gt_side_put(trap, "outer");
    return unused;
}

TEST(side_records_within_each_other_are_whole_and_in_small_rings)
{
    any_call.start = any_call.end = gt_clock();
    set_trap(&any_call, sizeof any_call, put_inner);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, put_outer, NULL), 0);
    pthread_join(thread, NULL);
    enum { SMALL = GT_LARGE_RINGS + GT_MEDIUM_RINGS };
    gt_segment *segment = gt_segment_get();
    for (size_t i = 1; i < SMALL; i++)
        assert_int_equal(segment->rings[i].state, GT_RING_FREE);
    for (size_t i = SMALL; i < SMALL + 2; i++) {
        const gt_call_record *call = (const void *)((char *)segment + gt_ring_offset(i));
        assert_string_equal((const char *)(call + 1), i == SMALL ? "outer" : "inner");
        assert_int_equal(segment->rings[i].head, call->head.size);
        segment->rings[i].state = GT_RING_CLOSED; /* as a later thread would */
    }
}

static int set_up(void **state)
{
    (void)state;
    gt_ticks_add(&ticks, gt_read_clocks(false));
    attached = attach();
    return 0;
}

TEST(every_record_arrives_once_and_in_order)
{
    memset(filler, 'x', LONGEST_TEXT);
    gt_run run = {.start_ns = gt_clock()};
    gt_recording recording = {.run = &run, .sink = gt_sink_create_trace(path)};
    assert_non_null(recording.sink);
    gt_process *process = attached;
    gt_process_join(process, &recording);

    pthread_t lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        assert_int_equal(pthread_create(&lanes[i], NULL, run_lane, &sent[i * TURNS]), 0);
    consume(process);
    for (size_t i = 0; i < LANES; i++)
        pthread_join(lanes[i], NULL);
    gt_process_detach(process);
    gt_capture_free(&recording.capture);
    assert_true(gt_sink_commit(recording.sink) && gt_sink_close(recording.sink));

    gt_source *source = gt_source_open(path);
    assert_non_null(source);
    check_trace(source);
    gt_source_close(source);
}

int main(void)
{
    path = gt_draft_path("rings");
    gt_remove_on_exit(path);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_definition_within_another_is_refused),
        cmocka_unit_test(side_records_within_each_other_are_whole_and_in_small_rings),
        cmocka_unit_test(every_record_arrives_once_and_in_order)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
