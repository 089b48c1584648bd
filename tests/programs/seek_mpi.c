/* Has no MPI, looks for one in the ways that libraries do, and says whether it could use it. */
#include "support.h"

#include <dlfcn.h>

extern int MPI_Initialized(int *flag) __attribute__((weak));
extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

static void report(const char *way, bool works)
{
    printf("%s: %s\n", way, works ? "parallel" : "serial");
}

int main(void)
{
    int flag = 0;
    __typeof__(MPI_Initialized) *initialized = dlsym(RTLD_DEFAULT, "MPI_Initialized");
    __typeof__(MPI_Init) *init = dlsym(RTLD_DEFAULT, "MPI_Init");
    report("dlsym MPI_Initialized", initialized && initialized(&flag) == 0);
    report("weak MPI_Initialized", MPI_Initialized && MPI_Initialized(&flag) == 0);
    report("dlsym MPI_Init", init && init(NULL, NULL) == 0);
    report("weak MPI_Init", MPI_Init && MPI_Init(NULL, NULL) == 0);
    return 0;
}
