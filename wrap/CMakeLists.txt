add_subdirectory(collect)

add_library(gt_wrap STATIC pattern.c witness.c)
target_link_libraries(gt_wrap PUBLIC gt_util)

add_executable(gtwrap launch.c main.c supervise.c)
target_link_libraries(gtwrap PRIVATE gt_wrap)

add_executable(gtwriter writer/decode.c writer/main.c writer/naming.c writer/process.c
                        writer/recording.c writer/ticks.c)
target_link_libraries(gtwriter PRIVATE gt_wrap gt_trace Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(gtwriter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

install(TARGETS gtwrap DESTINATION bin)
install(TARGETS gtwriter DESTINATION ${GT_PRIVATE_DIR})
