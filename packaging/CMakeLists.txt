# The manual and the module file, and CPack's .deb and .tar.gz.
set(summary "Profiler for MPI jobs on GPUs")

install(FILES ../LICENSE ../README.md DESTINATION share/doc/gtwrap)
install(DIRECTORY ../docs DESTINATION share/doc/gtwrap
        FILES_MATCHING PATTERN "*.md" PATTERN "*.png")

configure_file(modulefile.in modulefile @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/modulefile" DESTINATION share/modulefiles/gtwrap
        RENAME ${PROJECT_VERSION})

set(CPACK_PACKAGE_CONTACT "Local build <root@localhost.localdomain>"
    CACHE STRING "The maintainer of the .deb, as NAME <ADDRESS>")
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${summary}")
set(CPACK_PACKAGE_DESCRIPTION "\
gtwrap records MPI, CUDA and NVTX from an unmodified program and puts the
ranks on one clock. Its reports say when each GPU sat idle, who it was
waiting for, and what they were doing.")
if(GT_ANALYSIS_ONLY)
  set(CPACK_PACKAGE_NAME gtwrap-analysis)
  string(APPEND CPACK_PACKAGE_DESCRIPTION "\n\nThis package has only the commands that read traces.")
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS gtwrap)
else()
  set(CPACK_PACKAGE_NAME gtwrap)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich")
endif()
set(CPACK_PACKAGE_FILE_NAME
    "${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
# The source package would take in the build folder; git archive makes a clean one.
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# CUPTI and the driver are opened at run time, so they do not become dependencies.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/debian.cmake")
include(CPack)
