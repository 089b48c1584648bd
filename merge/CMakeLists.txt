file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(gt_merge STATIC ${sources})
target_link_libraries(gt_merge PUBLIC gt_trace m)

add_executable(gtmerge main.c)
target_link_libraries(gtmerge PRIVATE gt_merge)
install(TARGETS gtmerge DESTINATION bin)
