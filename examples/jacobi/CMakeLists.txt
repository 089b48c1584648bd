# One main program, linked once with each solver.
add_library(jacobi-main OBJECT main.c snapshot.c)
target_compile_definitions(jacobi-main PRIVATE _GNU_SOURCE)
target_link_libraries(jacobi-main PUBLIC MPI::MPI_C m)

# NVTX is only headers, so the host build has ranges too wherever they are installed.
find_path(GT_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(GT_NVTX_INCLUDE_DIR)
    target_compile_definitions(jacobi-main PRIVATE HAVE_NVTX)
    target_include_directories(jacobi-main SYSTEM PRIVATE "${GT_NVTX_INCLUDE_DIR}")
    target_link_libraries(jacobi-main PUBLIC ${CMAKE_DL_LIBS})
endif()

add_executable(jacobi-host solver_host.c)
target_link_libraries(jacobi-host PRIVATE jacobi-main)

# check_language() looks on PATH, but a toolkit is often installed without being put there.
if(CUDAToolkit_NVCC_EXECUTABLE AND NOT DEFINED ENV{CUDACXX})
    get_filename_component(nvcc_folder "${CUDAToolkit_NVCC_EXECUTABLE}" DIRECTORY)
    set(ENV{PATH} "${nvcc_folder}:$ENV{PATH}")
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "No working CUDA compiler: the example is built as jacobi-host only")
    return()
endif()

# Machine code for every GPU family that this nvcc knows, so that no JIT compilation shows in a
# profile, and PTX for later ones. This is "all-major", which CMake has only from 3.23.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code
        OUTPUT_VARIABLE known ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" known "${known}")
    if(known)
        list(SORT known COMPARE NATURAL)
        list(POP_FRONT known oldest)
        list(FILTER known INCLUDE REGEX "0$")
        list(POP_BACK known newest)
        list(PREPEND known ${oldest})
        list(TRANSFORM known APPEND -real)
        list(APPEND known ${newest})
        set(CMAKE_CUDA_ARCHITECTURES "${known}" CACHE STRING "GPUs that the example is built for")
    endif()
endif()
enable_language(CUDA)

# A target of its own, because nvcc does not take the C compiler's or MPI's options.
add_library(jacobi-cuda STATIC solver_cuda.cu)
set_target_properties(jacobi-cuda PROPERTIES COMPILE_OPTIONS "-Xcompiler=-Wall,-Wextra")

# Linked as C, so that CMAKE_C_FLAGS such as a sanitizer's reach the link.
add_executable(jacobi $<TARGET_OBJECTS:jacobi-main>)
target_link_libraries(jacobi PRIVATE jacobi-main jacobi-cuda)
set_target_properties(jacobi PROPERTIES LINKER_LANGUAGE C)
