add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(gpu)
add_subdirectory(bench)
add_subdirectory(fuzz)

find_program(GT_PYTHON python3 DOC "A Python with pytest, h5py and numpy")

# The scripts give ctest one slot more than there are cores. A file takes one slot, or two if it
# runs MPI ranks, which spin. These files are different:
# The timed ones need the machine to themselves.
set(timed recording.call_sites recording.faults recording.planted_waits recording.shifted_clocks)
set(sleeping recording.capture recording.destination recording.gtctl recording.kills
             recording.signals recording.writer_faults slurm.jobs)
# These mostly run one process.
set(single recording.hardware recording.nvtx recording.osrt recording.other_users recording.payloads
           recording.sampling recording.scribbling)
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)

# ctest starts the costliest first. Later there would be no gap for a timed file until the end.
function(gt_schedule name label)
  if(name IN_LIST timed OR label STREQUAL "gpu")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON COST 2000)
  elseif(name IN_LIST sleeping)
    set_tests_properties(${name} PROPERTIES COST 1000)
    if(cores LESS 4)
      # One after another beside the busy files, or the cores would idle while they all sleep.
      set_tests_properties(${name} PROPERTIES RESOURCE_LOCK spare_slot)
    endif()
  elseif(name STREQUAL "analysis.viewer")
    # Long, and last by its name: the other cores would idle until it ends.
    set_tests_properties(${name} PROPERTIES COST 500)
  elseif(NOT label STREQUAL "analysis" AND NOT name IN_LIST single)
    # Early, beside the sleeping files. Left to the end, each would leave a slot empty.
    set_tests_properties(${name} PROPERTIES PROCESSORS 2 COST 700)
  endif()
endfunction()

# One ctest test for each pytest file, labelled by its folder.
foreach(label recording slurm analysis gpu)
  file(GLOB files CONFIGURE_DEPENDS "${label}/test_*.py")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME_WE)
    string(REPLACE "test_" "${label}." name "${name}")
    add_test(NAME ${name} COMMAND "${GT_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider "${file}")
    set_tests_properties(${name} PROPERTIES
      LABELS ${label}
      TIMEOUT 600
      SKIP_RETURN_CODE 77
      ENVIRONMENT "GT_BUILD=${PROJECT_BINARY_DIR};GT_MPIRUN=${MPIEXEC_EXECUTABLE}")
    gt_schedule(${name} ${label})
  endforeach()
endforeach()
