add_library(gt_util STATIC binary.c file.c host.c intern.c map.c memory.c message.c options.c
                           sorter.c text.c)
target_link_libraries(gt_util PUBLIC gt_settings)
