file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gtgaps ${sources})
target_link_libraries(gtgaps PRIVATE gt_analysis)
install(TARGETS gtgaps DESTINATION bin)
