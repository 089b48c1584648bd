file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gt_util STATIC ${sources})
target_link_libraries(gt_util PUBLIC gt_settings Threads::Threads)
