# The example's build has found out whether CUDA code can be compiled, and for which GPUs.
if(NOT TARGET jacobi)
  return()
endif()
enable_language(CUDA)

add_executable(cuda_cases cuda_cases.cu)
target_link_libraries(cuda_cases PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(cuda_cases PROPERTIES
  COMPILE_OPTIONS "-Xcompiler=-Wall,-Wextra"
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/programs")
