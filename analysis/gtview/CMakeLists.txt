file(GLOB web CONFIGURE_DEPENDS web/*)
set(viewer "${CMAKE_CURRENT_BINARY_DIR}/viewer.html")
add_custom_command(OUTPUT "${viewer}"
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/web" "-DOUTPUT=${viewer}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake"
  DEPENDS ${web} bundle.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c page/*.c)
add_executable(gtview ${sources} "${viewer}")
set_source_files_properties(page/page.c PROPERTIES
  OBJECT_DEPENDS "${viewer}"
  COMPILE_DEFINITIONS "GT_VIEWER=\"${viewer}\"")
target_link_libraries(gtview PRIVATE gt_diagnosis ZLIB::ZLIB)
install(TARGETS gtview DESTINATION bin)
