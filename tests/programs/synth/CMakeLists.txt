add_executable(gtsynth main.c model.c record.c truth.c)
target_link_libraries(gtsynth PRIVATE gt_trace)
