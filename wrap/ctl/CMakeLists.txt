add_library(gt_order STATIC order.c)
target_link_libraries(gt_order PUBLIC gt_util)

add_executable(gtctl job.c main.c)
target_link_libraries(gtctl PRIVATE gt_order)
install(TARGETS gtctl DESTINATION bin)
