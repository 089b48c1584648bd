file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(gt_writer STATIC ${sources})
target_link_libraries(gt_writer PUBLIC gt_order gt_wrap gt_trace Threads::Threads ${CMAKE_DL_LIBS})

add_executable(gtwriter main.c)
target_link_libraries(gtwriter PRIVATE gt_writer)
set_target_properties(gtwriter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
install(TARGETS gtwriter DESTINATION ${GT_PRIVATE_DIR})
