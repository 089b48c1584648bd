find_path(GT_CMOCKA_INCLUDE_DIR cmocka.h)
find_library(GT_CMOCKA_LIBRARY cmocka)
if(NOT GT_CMOCKA_INCLUDE_DIR OR NOT GT_CMOCKA_LIBRARY)
  return()
endif()

add_library(gt_unit_tests INTERFACE)
target_include_directories(gt_unit_tests SYSTEM INTERFACE "${GT_CMOCKA_INCLUDE_DIR}")
target_link_libraries(gt_unit_tests INTERFACE "${GT_CMOCKA_LIBRARY}" gt_merge gt_wrap)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Further arguments are product sources that are in no library.
function(gt_unit_test name)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${name} PRIVATE gt_unit_tests)
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

gt_unit_test(cuda_calls wrap/collect/cuda_calls.c)
gt_unit_test(curve)
gt_unit_test(map)
gt_unit_test(pattern)
gt_unit_test(rings wrap/collect/attach.c wrap/collect/fold.c wrap/collect/ring.c
             wrap/writer/decode.c wrap/writer/naming.c wrap/writer/process.c
             wrap/writer/recording.c wrap/writer/ticks.c)
target_link_libraries(test_rings PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
gt_unit_test(sorter)
gt_unit_test(store)
gt_unit_test(text)
gt_unit_test(ticks wrap/writer/ticks.c)

if(GT_NVTX_INCLUDE_DIR)
  gt_unit_test(nvtx_abi)
  target_include_directories(test_nvtx_abi SYSTEM PRIVATE "${GT_NVTX_INCLUDE_DIR}")
  target_link_libraries(test_nvtx_abi PRIVATE ${CMAKE_DL_LIBS})
endif()
