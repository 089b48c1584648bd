if(TARGET gt_libdw)
  add_executable(gtsymbols debug_info.c main.c spans.c symbol_table.c unpacked.c
                 ../writer/demangle.c)
  target_link_libraries(gtsymbols PRIVATE gt_libdw gt_util "${GT_DW_LIBRARY}" "${GT_ELF_LIBRARY}"
                        ZLIB::ZLIB ${CMAKE_DL_LIBS})
  set_target_properties(gtsymbols PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  install(TARGETS gtsymbols DESTINATION ${GT_PRIVATE_DIR})
endif()
