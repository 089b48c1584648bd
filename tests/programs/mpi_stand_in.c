/* A library built for serial use, which brings its own MPI_ functions as some solvers do. */
static int calls;

/* Weak, so that the compiler leaves it to the loader which definition is called. */
__attribute__((weak)) int MPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    calls++;
    return 0;
}

__attribute__((weak)) int MPI_Barrier(int comm)
{
    calls += comm;
    return 0;
}

/* How often its own functions have been called. */
int solve(void)
{
    MPI_Init(0, 0);
    MPI_Barrier(1);
    return calls;
}
