add_executable(gtgaps bars.c by_cause.c by_device.c by_gap.c by_rank.c device_time.c headline.c
                      host.c idle.c main.c mpi_time.c overview.c phase.c summary.c words.c)
target_link_libraries(gtgaps PRIVATE gt_analysis)
install(TARGETS gtgaps DESTINATION bin)
