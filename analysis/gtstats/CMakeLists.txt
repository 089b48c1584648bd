add_executable(gtstats call_totals.c capture_sum.c clock_sync.c main.c mpi_call_sum.c
                       mpi_msg_matrix.c mpi_wait_sum.c)
target_link_libraries(gtstats PRIVATE gt_analysis)
install(TARGETS gtstats DESTINATION bin)
