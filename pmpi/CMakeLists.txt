# So that a copy of the build tree uses its own libgtwrap.so.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_library(gtwrap-mpi MODULE preload/absent.c preload/bind.c preload/choose.c preload/dlsym.c
                              preload/names.c preload/objects.c preload/stubs.c
                              ../wrap/collect/direct.c)
set_source_files_properties(../wrap/collect/direct.c PROPERTIES COMPILE_OPTIONS -fno-lto)
target_link_libraries(gtwrap-mpi PRIVATE gtwrap-core ${CMAKE_DL_LIBS})
# absent.c counts our symbols by the classic hash table.
target_link_options(gtwrap-mpi PRIVATE "LINKER:--hash-style=both")
set_source_files_properties(preload/dlsym.c PROPERTIES COMPILE_OPTIONS
                            "-O2;-foptimize-sibling-calls;-fno-sanitize=all;-fno-lto")
install(TARGETS gtwrap-mpi DESTINATION ${GT_PRIVATE_DIR})

# Looks where the MPI of the build has its headers, then where distributions put a second one.
function(gt_find_mpi_header variable abi signature)
  get_filename_component(bin "${MPI_C_COMPILER}" DIRECTORY)
  set(usr "${CMAKE_SYSROOT}/usr")
  file(GLOB others "${usr}/lib/*/${abi}/include" "${usr}/include/*/${abi}" "${usr}/include/${abi}*"
       "${usr}/lib64/mpi/gcc/${abi}*/include")
  set(found "${variable}-NOTFOUND")
  foreach(folder IN LISTS MPI_C_INCLUDE_DIRS CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES ITEMS
                 "${bin}/../include" ${others})
    if(NOT found AND EXISTS "${folder}/mpi.h")
      file(STRINGS "${folder}/mpi.h" lines REGEX "^#define +${signature}")
      if(lines)
        set(found "${folder}")
      endif()
    endif()
  endforeach()
  if(NOT ${variable})
    set(${variable} "${found}" CACHE PATH "The folder with the mpi.h of ${abi}" FORCE)
  endif()
endfunction()

# A back end needs mpi.h alone. It links to no MPI, so it serves every library of that ABI.
function(gt_mpi_backend abi signature)
  string(TOUPPER "GT_${abi}_INCLUDE_DIR" variable)
  gt_find_mpi_header(${variable} ${abi} "${signature}")
  if(NOT ${variable})
    return()
  endif()
  add_library(gtwrap-${abi} MODULE abi.c await.c call.c collective.c comm.c complete.c data.c
              file.c generated.c handles.c lifecycle.c message.c neighbours.c partition.c posting.c
              request.c site.c skips.c window.c world.c)
  target_include_directories(gtwrap-${abi} SYSTEM PRIVATE "${${variable}}")
  target_compile_options(gtwrap-${abi} PRIVATE -fexceptions) # see GT_UNWOUND
  # A wide load of fields that were just stored one by one has to wait for them to reach the cache.
  target_compile_options(gtwrap-${abi} PRIVATE -fno-tree-slp-vectorize)
  target_link_libraries(gtwrap-${abi} PRIVATE gtwrap-core)
  install(TARGETS gtwrap-${abi} DESTINATION ${GT_PRIVATE_DIR})
endfunction()

gt_mpi_backend(openmpi "OPEN_MPI +1")
gt_mpi_backend(mpich "MPI_COMM_WORLD .*0x44000000")
