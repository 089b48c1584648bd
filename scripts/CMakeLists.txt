# The scripts that users run are copied into the build tree, which is laid out like an installed one.
foreach(name gtbatch gtwrap-rank0)
  configure_file(${name} "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}" COPYONLY)
  install(PROGRAMS ${name} DESTINATION bin)
endforeach()

foreach(name all-ranks.sbatch rank0.sbatch)
  configure_file(slurm/${name} "${PROJECT_BINARY_DIR}/share/gtwrap/${name}" COPYONLY)
  install(FILES slurm/${name} DESTINATION share/gtwrap)
endforeach()
