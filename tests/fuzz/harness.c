#include "tests/fuzz/harness.h"

#include "util/file.h"
#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local jmp_buf *way_out;

typedef struct {
    char *data;
    size_t size;
} input;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
_Noreturn void __real_exit(int status);

_Noreturn void __wrap_exit(int status)
{
    if (way_out)
        longjmp(*way_out, 1);
    __real_exit(status);
}

/* The real one lets a process die only once. The message is made, to check its arguments. */
_Noreturn void __wrap_gt_die(const char *format, ...)
{
    char line[256];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    gt_say("%s", line);
    __wrap_exit(GT_EXIT_FAULT);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

bool fuzz_try(void (*step)(void *context), void *context)
{
    jmp_buf here, *outer = way_out;
    way_out = &here;
    if (setjmp(here)) {
        way_out = outer;
        return false;
    }
    step(context);
    way_out = outer;
    return true;
}

const char *fuzz_file(const void *data, size_t size)
{
    static char path[32];
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("fuzz", MFD_CLOEXEC);
    if (ftruncate(fd, 0) != 0 || !gt_write_at(fd, data, size, 0))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

static void run_one(void *context)
{
    const input *given = context;
    fuzz_one(given->data, given->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input copy = {memcpy(gt_alloc(size + 1, 1), data, size), size};
    fuzz_try(run_one, &copy);
    free(copy.data);
    return 0;
}
