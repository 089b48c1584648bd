# The manual pages and the completion for bash and zsh. Each command prints its own from its option
# tables, so they can be made only where what was built can run.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

set(share "${PROJECT_BINARY_DIR}/share")
file(MAKE_DIRECTORY "${share}/man/man1")

add_executable(gt_script_page script_page.c)
target_link_libraries(gt_script_page PRIVATE gt_util)
set_target_properties(gt_script_page PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Takes the command's page from the caller's rule, and makes its completion from the file `table`.
macro(gt_document name table)
  set(page "${share}/man/man1/${name}.1")
  set(bash "${share}/bash-completion/completions/${name}")
  set(zsh "${share}/zsh/site-functions/_${name}")
  add_custom_command(OUTPUT "${bash}" "${zsh}"
    COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${name}" "-DTABLE=${table}" "-DSHARE=${share}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/complete.cmake"
    DEPENDS "${table}" complete.cmake completion.bash completion.zsh
    VERBATIM)
  install(FILES "${page}" DESTINATION share/man/man1)
  install(FILES "${bash}" DESTINATION share/bash-completion/completions)
  install(FILES "${zsh}" DESTINATION share/zsh/site-functions)
  list(APPEND documents "${page}" "${bash}" "${zsh}")
endmacro()

foreach(name gtwrap gtctl gtmerge gtmerge-mpi gtgaps gtstats gtanalyze gtview gtexport)
  if(TARGET ${name})
    set(table "${CMAKE_CURRENT_BINARY_DIR}/${name}.table")
    add_custom_command(OUTPUT "${share}/man/man1/${name}.1" "${table}"
      COMMAND ${name} --help=man > "${share}/man/man1/${name}.1"
      COMMAND ${name} --help=completion > "${table}"
      DEPENDS ${name}
      VERBATIM)
    gt_document(${name} "${table}")
  endif()
endforeach()

if(TARGET gtwrap)
  foreach(name gtbatch gtwrap-rank0)
    set(script "${PROJECT_SOURCE_DIR}/scripts/${name}")
    add_custom_command(OUTPUT "${share}/man/man1/${name}.1"
      COMMAND "${script}" --help > ${name}.txt
      COMMAND gt_script_page < ${name}.txt > "${share}/man/man1/${name}.1"
      DEPENDS gt_script_page "${script}"
      VERBATIM)
  endforeach()
  gt_document(gtbatch "${CMAKE_CURRENT_SOURCE_DIR}/gtbatch.table")
  gt_document(gtwrap-rank0 "${CMAKE_CURRENT_BINARY_DIR}/gtwrap.table")
endif()

add_custom_target(manual ALL DEPENDS ${documents})
