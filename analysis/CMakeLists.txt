file(GLOB sources CONFIGURE_DEPENDS *.c time/*.c blame/*.c)
add_library(gt_analysis STATIC ${sources})
target_link_libraries(gt_analysis PUBLIC gt_merge m)

add_subdirectory(gtanalyze)
add_subdirectory(gtexport)
add_subdirectory(gtgaps)
add_subdirectory(gtstats)
add_subdirectory(gtview)
