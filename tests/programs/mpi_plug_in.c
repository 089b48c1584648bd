/* mpi_plug_in LIBRARY SLOW_LIBRARY: this file as a program, which loads it as two libraries.
 *
 * The first must start afresh when it is unloaded and loaded again. Its first MPI call comes
 * while another thread is in the second one's constructor, which calls MPI too. */
#include "support.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>

#ifdef LIBRARY
int count_calls(void)
{
    static int calls;
    MPI_Barrier(MPI_COMM_SELF);
    return ++calls;
}

__attribute__((constructor)) static void start(void)
{
    if (LIBRARY == 2) {
        reach("loading", 0);
        usleep(200000);
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    }
}
#else
static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

int main(int argc, char **argv)
{
    int provided = 0;
    pthread_t loader;
    CHECK(argc == 3);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    for (int round = 0; round < 2; round++) {
        void *library = load(argv[1]);
        int (*count_calls)(void) = (int (*)(void))dlsym(library, "count_calls");
        if (round == 0) {
            CHECK(pthread_create(&loader, NULL, load, argv[2]) == 0);
            await_file("loading.0");
        }
        CHECK(count_calls() == 1);
        dlclose(library);
    }
    pthread_join(loader, NULL);
    return MPI_Finalize();
}
#endif
