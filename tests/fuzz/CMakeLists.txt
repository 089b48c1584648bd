# libFuzzer's targets, which scripts/fuzz builds and runs.
#
#   gt_fuzzer(NAME RUNS n [SOURCES file...] LIBRARIES target...)
#
# fuzz_NAME.c defines fuzz_one (harness.h). The test fuzz.NAME makes n runs from a fixed seed, and
# starts from seeds/NAME/ and NAME.dict if they exist.
add_custom_target(fuzzers)

function(gt_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" RUNS "SOURCES;LIBRARIES")
  if(NOT GT_SANITIZE STREQUAL "fuzz")
    # Never built, but clang-tidy learns how it would be.
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES})
    return()
  endif()
  add_executable(fuzz_${name} fuzz_${name}.c ${arg_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE gt_fuzz_harness ${arg_LIBRARIES})
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" $<TARGET_FILE:fuzz_${name}> -runs=${arg_RUNS})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
endfunction()

add_library(gt_fuzz_harness OBJECT EXCLUDE_FROM_ALL harness.c)
target_link_libraries(gt_fuzz_harness PUBLIC gt_util)
if(GT_SANITIZE STREQUAL "fuzz")
  target_link_options(gt_fuzz_harness INTERFACE -fsanitize=fuzzer LINKER:--wrap=exit,--wrap=gt_die)
endif()

gt_fuzzer(block RUNS 2000 LIBRARIES gt_trace)
gt_fuzzer(journal RUNS 600 LIBRARIES gt_trace)
gt_fuzzer(timeline RUNS 60 LIBRARIES gt_trace)

# These build the few files that read a user's text, which is far quicker than their libraries.
# The functions in them that report on a job are never called, and so may lack their callees.
function(gt_option_fuzzer name runs folder)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/${folder}/\\0.c")
  gt_fuzzer(${name} RUNS ${runs} SOURCES ${ARGN}
            LIBRARIES gt_util m -Wl,--wrap=execlp,--unresolved-symbols=ignore-all,-E,-z,lazy)
endfunction()

gt_option_fuzzer(values 5000 wrap writer/meters/gpu_choice)
gt_option_fuzzer(gtwrap_options 1500 wrap collect/kernel_choice command_file command_line
                 cuda_options host_options kernel_options meter_options nsys pattern perf_event
                 plan_options program subset variables)
gt_option_fuzzer(gtanalyze_options 3000 analysis/gtanalyze conditions diagnosis/choice efficiency
                 what_if)
gt_option_fuzzer(gtstats_options 3000 analysis gtstats/catalogue gtstats/output gtstats/tasks
                 output_name printer units)
gt_fuzzer(rings RUNS 40 SOURCES ../../merge/walk.c LIBRARIES gt_writer)
