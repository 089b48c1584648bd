add_library(gt_wrap STATIC pattern.c perf_event.c witness.c)
target_link_libraries(gt_wrap PUBLIC gt_util)

add_executable(gtwrap check/check.c check/child.c check/cuda.c check/meters.c check/mpi.c
               check/report.c command_file.c command_line.c cuda_options.c host_options.c
               kernel_options.c launch.c main.c meter_options.c nsys.c plan_options.c program.c
               subset.c supervise.c variables.c)
target_link_libraries(gtwrap PRIVATE gt_wrap)
install(TARGETS gtwrap DESTINATION bin)

find_path(GT_DW_INCLUDE_DIR elfutils/libdwfl.h HINTS ${DW_ROOT} PATH_SUFFIXES include)
find_library(GT_DW_LIBRARY dw HINTS ${DW_ROOT} PATH_SUFFIXES lib)
find_library(GT_ELF_LIBRARY elf HINTS ${DW_ROOT} PATH_SUFFIXES lib)
if(GT_DW_INCLUDE_DIR AND GT_DW_LIBRARY AND GT_ELF_LIBRARY)
  # The headers alone: the writer opens the library if it needs it, so a node may lack it.
  add_library(gt_libdw INTERFACE)
  target_include_directories(gt_libdw SYSTEM INTERFACE "${GT_DW_INCLUDE_DIR}")
  target_compile_definitions(gt_libdw INTERFACE GT_DW_LIBRARY="${GT_DW_LIBRARY}")
endif()

add_subdirectory(check)
add_subdirectory(collect)
add_subdirectory(ctl)
add_subdirectory(symbols)
add_subdirectory(writer)
