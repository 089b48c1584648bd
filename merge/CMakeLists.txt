add_library(gt_merge STATIC causality.c clocks.c collectives.c curve.c extract.c find.c job.c links.c
                            match.c merge.c messages.c progress.c rank.c rank_calls.c rank_ranges.c
                            rank_mpi.c rank_work.c tangle.c walk.c)
target_link_libraries(gt_merge PUBLIC gt_trace m)

add_executable(gtmerge main.c)
target_link_libraries(gtmerge PRIVATE gt_merge)
install(TARGETS gtmerge DESTINATION bin)
