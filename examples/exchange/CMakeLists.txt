add_executable(exchange main.c)
target_link_libraries(exchange PRIVATE MPI::MPI_C)
