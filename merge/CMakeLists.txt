file(GLOB sources CONFIGURE_DEPENDS *.c clocks/*.c hang/*.c nccl/*.c rank/*.c team/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(gt_merge STATIC ${sources})
target_link_libraries(gt_merge PUBLIC gt_trace m)

add_executable(gtmerge main.c)
target_link_libraries(gtmerge PRIVATE gt_merge)
install(TARGETS gtmerge DESTINATION bin)

if(NOT GT_ANALYSIS_ONLY)
  add_executable(gtmerge-mpi mpi/crew.c mpi/main.c mpi/relay.c mpi/spawn.c)
  target_link_libraries(gtmerge-mpi PRIVATE gt_merge MPI::MPI_C)
  install(TARGETS gtmerge-mpi DESTINATION bin)
endif()
