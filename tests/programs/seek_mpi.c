/* Looks for MPI calls in the ways that libraries do, and says which it finds. It is built without
 * MPI, with one, and as a library that is loaded later. */
#include "support.h"

#include <dlfcn.h>

#define CALLS(X) X(MPI_Initialized) X(MPI_Init) X(PMPI_Init) X(MPI_Send_c) X(MPI_Session_init)

#define DECLARE(name) extern int name(void) __attribute__((weak));
CALLS(DECLARE)

static void report(const char *name, bool is_bound)
{
    bool is_found = dlsym(RTLD_DEFAULT, name) != NULL, has_error = dlerror() != NULL;
    bool is_in_program = dlsym(dlopen(NULL, RTLD_LAZY), name) != NULL;
    printf("%s: weak %d, dlsym %d %d, error %d\n", name, is_bound, is_found, is_in_program,
           has_error);
}

void seek(void)
{
#define REPORT(name) report(#name, (name) != NULL);
    CALLS(REPORT)
    /* This goes by who asks: gtwrap's own next is never this library's. */
    printf("next %d\n", dlsym(RTLD_NEXT, "seek") != NULL);
}

int main(void)
{
    seek();
    printf("next MPI_Init %d\n", dlsym(RTLD_NEXT, "MPI_Init") != NULL);
    return 0;
}
