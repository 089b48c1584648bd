# So that a copy of the build tree uses its own libgtwrap.so.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

set(preload "${PROJECT_SOURCE_DIR}/pmpi/preload")
set(writer "${PROJECT_SOURCE_DIR}/wrap/writer")
add_library(gt_probe_choice OBJECT ${preload}/choose.c ${preload}/names.c ${preload}/objects.c
            ${writer}/meters/gpu_choice.c ${writer}/meters/gpus.c ${writer}/meters/ports.c
            ${writer}/sysfs.c)
target_link_libraries(gt_probe_choice PRIVATE gt_settings)
# clang-tidy has them from their own targets.
set_target_properties(gt_probe_choice PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(gtprobe probe.c probe_cuda.c probe_meters.c)
target_link_libraries(gtprobe PRIVATE gt_probe_choice gtwrap-core ${CMAKE_DL_LIBS})
set_target_properties(gtprobe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
install(TARGETS gtprobe DESTINATION ${GT_PRIVATE_DIR})
