# Run by CPack on the tree that it is about to pack. Lays that of a .deb out as Debian expects.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")

# Loading it would put /usr/bin before every other module's commands.
file(REMOVE_RECURSE "${share}/modulefiles")

# Debian's zsh looks for site-functions only under /usr/local.
if(EXISTS "${share}/zsh/site-functions")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
endif()

file(WRITE "${share}/doc/${CPACK_PACKAGE_NAME}/copyright"
     "gtwrap is licensed under the Apache License, version 2.0.\n"
     "Its text is in /usr/share/common-licenses/Apache-2.0.\n")

file(GLOB_RECURSE pages "${share}/man/*")
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
