# gtview shows the findings and the critical path too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/main.c")
add_library(gt_diagnosis STATIC ${sources})
target_link_libraries(gt_diagnosis PUBLIC gt_analysis)

add_executable(gtanalyze main.c)
target_link_libraries(gtanalyze PRIVATE gt_diagnosis)
install(TARGETS gtanalyze DESTINATION bin)
