# So that a copy of the build tree uses its own libgtwrap.so.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_library(gtwrap-mpi MODULE bind.c stubs.c)
target_link_libraries(gtwrap-mpi PRIVATE gtwrap-core ${CMAKE_DL_LIBS})
install(TARGETS gtwrap-mpi DESTINATION ${GT_PRIVATE_DIR})

include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h GT_HAVE_OPEN_MPI)

if(GT_HAVE_OPEN_MPI)
  add_library(gtwrap-openmpi MODULE comm.c complete.c generated.c lifecycle.c message.c request.c
                                    skips.c)
  target_compile_options(gtwrap-openmpi PRIVATE -fexceptions) # see GT_UNWOUND
  target_link_libraries(gtwrap-openmpi PRIVATE gtwrap-core MPI::MPI_C)
  install(TARGETS gtwrap-openmpi DESTINATION ${GT_PRIVATE_DIR})
endif()
