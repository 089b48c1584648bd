# So that a copy of the build tree uses its own libgtwrap.so.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# These libraries leave threads and exit handlers in the program, so they must never be unloaded.
add_library(gtwrap-core SHARED attach.c capture.c cupti_handover.c direct.c fold.c locate.c nvtx.c
            nvtx_choice.c nvtx_events.c nvtx_names.c nvtx_payload.c nvtx_record.c nvtx_registry.c
            nvtx_schema.c nvtx_text.c ring.c sites.c)
set_source_files_properties(direct.c PROPERTIES COMPILE_OPTIONS -fno-lto)
set_target_properties(gtwrap-core PROPERTIES OUTPUT_NAME gtwrap)
target_link_libraries(gtwrap-core PUBLIC gt_util Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
target_link_options(gtwrap-core PUBLIC "LINKER:-z,nodelete")
# Binding a symbol late takes kilobytes of stack, which a signal handler or a coroutine may lack.
target_link_options(gtwrap-core PUBLIC "LINKER:-z,now")
install(TARGETS gtwrap-core DESTINATION ${GT_PRIVATE_DIR})

add_subdirectory(openmp)
add_subdirectory(osrt)
add_subdirectory(timer)

if(CUDAToolkit_FOUND)
  set(cupti_roots "${CUDAToolkit_BIN_DIR}/.." "${CUDAToolkit_BIN_DIR}/../extras/CUPTI")
  find_path(GT_CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cupti_roots}
            PATH_SUFFIXES include)
  find_library(GT_CUPTI_LIBRARY NAMES libcupti.so.${CUDAToolkit_VERSION_MAJOR}
               HINTS "${CUDAToolkit_LIBRARY_DIR}" ${cupti_roots} PATH_SUFFIXES lib64 lib)
endif()

if(CUDAToolkit_FOUND AND GT_CUPTI_INCLUDE_DIR AND GT_CUPTI_LIBRARY)
  get_filename_component(cupti_folder "${GT_CUPTI_LIBRARY}" DIRECTORY)
  add_library(gtwrap-cupti MODULE cuda_calls.c cupti.c cupti_activities.c cupti_api.c
              cupti_backtraces.c cupti_buffers.c cupti_calls.c cupti_counters.c cupti_flush.c
              cupti_launch.c cupti_records.c cupti_replay.c cupti_replayed.c cupti_subscriber.c
              kernel_choice.c)
  # cupti_profiler_host.h is C, but for a header of C++ that it includes and does not use.
  set(empty_headers "${CMAKE_CURRENT_BINARY_DIR}/empty_headers")
  file(GENERATE OUTPUT "${empty_headers}/string" CONTENT "")
  target_include_directories(gtwrap-cupti SYSTEM PRIVATE "${GT_CUPTI_INCLUDE_DIR}"
                             ${CUDAToolkit_INCLUDE_DIRS} "${empty_headers}")
  target_compile_definitions(gtwrap-cupti PRIVATE GT_CUPTI_FOLDER="${cupti_folder}")
  target_link_libraries(gtwrap-cupti PRIVATE gtwrap-core ${CMAKE_DL_LIBS})
  install(TARGETS gtwrap-cupti DESTINATION ${GT_PRIVATE_DIR})
endif()
