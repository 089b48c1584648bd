file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(gtanalyze ${sources})
target_link_libraries(gtanalyze PRIVATE gt_analysis)
install(TARGETS gtanalyze DESTINATION bin)
