add_library(gt_analysis STATIC grid.c printer.c query.c window.c)
target_link_libraries(gt_analysis PUBLIC gt_merge)

add_subdirectory(gtgaps)
add_subdirectory(gtstats)
