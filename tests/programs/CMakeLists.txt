# Small real programs for the end-to-end tests; they land in build/tests/programs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

function(gt_test_program name)
  add_executable(${name} ${name}.c)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
endfunction()

add_subdirectory(os)
add_subdirectory(synth)

gt_test_program(bare_disk)
gt_test_program(fixed_work)
gt_test_program(print_signals)
gt_test_program(seek_mpi)
gt_test_program(without_perf)
foreach(name mpi_clocks mpi_errors mpi_stream mpi_threads mpi_waits shared_core)
  gt_test_program(${name} MPI::MPI_C)
endforeach()

# The tests build these for each MPI, through tests/mpis.py. Here they get warnings and clang-tidy.
add_library(built_by_tests OBJECT languages.c mpi_by_handle.c mpi_collectives.c mpi_comms.c
            mpi_connect.c mpi_files.c mpi_four.c mpi_messages.c mpi_plug_in.c mpi_script.c
            mpi_sessions.c mpi_windows.c pmpi_tool.c kill_in_step.c mpi_batch.c mpi_deaths.c
            mpi_hangs.c pause_open.c false_clock.c mpi_arguments.c burn.c reloads.c
            slow_rank.c)
target_compile_definitions(built_by_tests PRIVATE _GNU_SOURCE BOTH_NAMES)
target_link_libraries(built_by_tests PRIVATE MPI::MPI_C)
find_path(GT_PARALLEL_HDF5_DIR hdf5/openmpi/hdf5.h)
if(GT_PARALLEL_HDF5_DIR)
  target_sources(built_by_tests PRIVATE parallel_hdf5.c)
  target_include_directories(built_by_tests SYSTEM PRIVATE "${GT_PARALLEL_HDF5_DIR}/hdf5/openmpi")
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_executable(mpi_throws mpi_throws.cc)
  target_compile_definitions(mpi_throws PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(mpi_throws PRIVATE MPI::MPI_C)
endif()

add_library(mpi_stand_in MODULE mpi_stand_in.c)
add_library(stall_disk MODULE stall_disk.c)
target_compile_definitions(stall_disk PRIVATE _GNU_SOURCE)
add_library(interruptions MODULE interruptions.c)
target_compile_definitions(interruptions PRIVATE _GNU_SOURCE)
target_link_libraries(interruptions PRIVATE ${CMAKE_DL_LIBS})

find_path(GT_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(GT_NVTX_INCLUDE_DIR)
  # Older toolkits lack the payload extension, or have other names in it.
  set(payload_header "${GT_NVTX_INCLUDE_DIR}/nvtx3/nvToolsExtPayload.h")
  if(EXISTS "${payload_header}")
    file(STRINGS "${payload_header}" has_names REGEX "define NVTX_PAYLOAD_SCHEMA_ATTR_FIELDS_V1")
  endif()
  if(has_names)
    set(with_payloads nccl_ranges nvtx_payloads)
  endif()
  foreach(name faults nvtx_events scribbler steps ${with_payloads})
    gt_test_program(${name} MPI::MPI_C)
    target_include_directories(${name} SYSTEM PRIVATE "${GT_NVTX_INCLUDE_DIR}")
  endforeach()
  target_include_directories(scribbler PRIVATE "${PROJECT_SOURCE_DIR}")
  target_sources(built_by_tests PRIVATE numbered_marks.c)
  target_include_directories(built_by_tests SYSTEM PRIVATE "${GT_NVTX_INCLUDE_DIR}")
endif()

# gtmerge-mpi as it would be built against MPICH.
find_library(GT_MPICH_LIBRARY mpich)
if(GT_MPICH_LIBRARY AND GT_MPICH_INCLUDE_DIR AND NOT HDF5_IS_PARALLEL)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/merge/mpi/*.c")
  add_executable(gtmerge-mpich ${sources})
  target_include_directories(gtmerge-mpich SYSTEM PRIVATE "${GT_MPICH_INCLUDE_DIR}")
  target_link_libraries(gtmerge-mpich PRIVATE gt_merge "${GT_MPICH_LIBRARY}")
  set_target_properties(gtmerge-mpich PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
