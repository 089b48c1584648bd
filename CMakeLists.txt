cmake_minimum_required(VERSION 3.18)
project(gtwrap VERSION 0.1.0 LANGUAGES C)

option(GT_WERROR "Treat compiler warnings as errors" OFF)
option(GT_ANALYSIS_ONLY "Build only gtmerge and the reports, which need neither MPI nor CUDA" OFF)
include(CMakeDependentOption)
cmake_dependent_option(BUILD_TESTING "Build the tests and examples" ON "NOT GT_ANALYSIS_ONLY" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
if(NOT GT_ANALYSIS_ONLY)
  find_package(MPI COMPONENTS C)
  if(NOT MPI_C_FOUND)
    message(FATAL_ERROR "No MPI was found. Put its mpicc on PATH, or name that with "
                        "-DMPI_C_COMPILER=. To build only the commands that read traces, give "
                        "-DGT_ANALYSIS_ONLY=ON.")
  endif()
  find_package(CUDAToolkit 12 QUIET)
elseif(HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
endif()

# The build tree is laid out like an installed one: gtwrap finds its parts in ../lib/gtwrap.
set(GT_PRIVATE_DIR lib/gtwrap)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${GT_PRIVATE_DIR}")
set(CMAKE_INSTALL_RPATH "$ORIGIN")
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Find HDF5 and MPI where the build found them" ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra>"
                    "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${GT_WERROR}>>:-Werror>")

# Unlike GCC, it warns of members that are left at zero even within a designated initialiser.
add_compile_options("$<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-missing-field-initializers>")

# Its constant propagation can take a static variable for unwritten, and make it read-only.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION MATCHES "^12\\.[0-2]\\.")
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fno-ipa-cp>")
endif()

include(cmake/Sanitize.cmake)

add_library(gt_settings INTERFACE)
target_include_directories(gt_settings INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(gt_settings INTERFACE _GNU_SOURCE GT_VERSION="${PROJECT_VERSION}")
target_compile_options(gt_settings INTERFACE -fvisibility=hidden)

add_subdirectory(util)
add_subdirectory(trace)
add_subdirectory(merge)
add_subdirectory(analysis)
if(NOT GT_ANALYSIS_ONLY)
  add_subdirectory(wrap)
  add_subdirectory(pmpi)
  add_subdirectory(scripts)
endif()
add_subdirectory(scripts/manual)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
add_subdirectory(packaging)

function(gt_summarise feature target remedy)
  if(TARGET ${target})
    message(STATUS "  ${feature}: yes")
  else()
    message(STATUS "  ${feature}: no (${remedy})")
  endif()
endfunction()

message(STATUS "gtwrap ${PROJECT_VERSION}:")
if(GT_ANALYSIS_ONLY)
  message(STATUS "  Recording: no (left out by -DGT_ANALYSIS_ONLY=ON)")
else()
  gt_summarise("Recording Open MPI" gtwrap-openmpi "needs its mpi.h; -DGT_OPENMPI_INCLUDE_DIR=")
  gt_summarise("Recording MPICH, Cray, Intel, MVAPICH" gtwrap-mpich
               "needs the mpi.h of one of them; -DGT_MPICH_INCLUDE_DIR=")
  gt_summarise("CUDA recording" gtwrap-cupti
               "needs CUPTI from CUDA 12 or newer; -DCUDAToolkit_ROOT=")
  gt_summarise("Templates spelt as by Nsight Systems" gt_cufilt
               "needs the toolkit's libcufilt.a; -DGT_CUFILT_LIBRARY=")
  gt_summarise("Stacks, function names and lines" gtsymbols
               "needs elfutils' libdw with its headers; -DDW_ROOT=")
endif()
gt_summarise("Export to SQLite" gt_export_sqlite "needs libsqlite3 with its header; -DSQLite3_ROOT=")
gt_summarise("Export to OTF2" gt_export_otf2 "needs OTF2 3 or newer; -DOTF2_ROOT=")
gt_summarise("Manual pages and completion" manual "needs -DCMAKE_CROSSCOMPILING_EMULATOR=")
if(BUILD_TESTING)
  gt_summarise("CUDA example" jacobi "needs nvcc")
  gt_summarise("Unit tests" gt_unit_tests "needs cmocka")
endif()
