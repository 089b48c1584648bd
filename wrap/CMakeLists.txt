add_library(gt_wrap STATIC pattern.c witness.c)
target_link_libraries(gt_wrap PUBLIC gt_util)

add_executable(gtwrap launch.c main.c plan_options.c program.c subset.c supervise.c variables.c)
target_link_libraries(gtwrap PRIVATE gt_wrap)
install(TARGETS gtwrap DESTINATION bin)

add_subdirectory(collect)
add_subdirectory(writer)
