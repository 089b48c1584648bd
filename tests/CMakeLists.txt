add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(gpu)

find_program(GT_PYTHON python3 DOC "A Python with pytest, h5py and numpy")

# One ctest test for each pytest file, labelled by its folder. The slow ones come first, so that
# a parallel run does not end on one core.
foreach(label recording analysis gpu)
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
  endforeach()
endforeach()
