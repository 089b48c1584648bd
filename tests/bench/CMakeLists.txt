# The programs of scripts/bench; they land in build/tests/bench.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
include_directories("${PROJECT_SOURCE_DIR}")

gt_test_program(mpi_loop MPI::MPI_C)

if(GT_NVTX_INCLUDE_DIR)
  gt_test_program(nvtx_loop)
  target_include_directories(nvtx_loop SYSTEM PRIVATE "${GT_NVTX_INCLUDE_DIR}")
endif()

if(TARGET jacobi AND TARGET gtwrap-cupti)
  enable_language(CUDA)
  add_executable(launch_loop launch_loop.cu)
  set_target_properties(launch_loop PROPERTIES COMPILE_OPTIONS "-Xcompiler=-Wall,-Wextra")

  add_library(bare_cupti MODULE bare_cupti.c "${PROJECT_SOURCE_DIR}/wrap/collect/cuda_calls.c")
  target_include_directories(bare_cupti SYSTEM PRIVATE "${GT_CUPTI_INCLUDE_DIR}"
                             ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(bare_cupti PRIVATE gt_settings "${GT_CUPTI_LIBRARY}" ${CMAKE_DL_LIBS})
endif()
