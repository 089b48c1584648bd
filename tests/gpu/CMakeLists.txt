# The example's build has found out whether CUDA code can be compiled, and for which GPUs.
if(NOT TARGET jacobi)
  return()
endif()
enable_language(CUDA)

add_executable(cuda_cases cuda_cases.cu)
target_link_libraries(cuda_cases PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(mpi_buffers mpi_buffers.cu)
target_compile_definitions(mpi_buffers PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(mpi_buffers PRIVATE MPI::MPI_C)
set_target_properties(cuda_cases mpi_buffers PROPERTIES
  COMPILE_OPTIONS "-Xcompiler=-Wall,-Wextra"
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/programs")
