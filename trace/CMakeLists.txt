add_library(gt_trace STATIC block.c cursor.c facts.c h5.c h5_read.c h5_write.c journal.c schema.c
                            seal.c sink.c source.c)
target_include_directories(gt_trace SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(gt_trace PUBLIC gt_util PRIVATE ${HDF5_C_LIBRARIES} ZLIB::ZLIB)
if(HDF5_IS_PARALLEL)
  target_link_libraries(gt_trace PRIVATE MPI::MPI_C)
endif()
