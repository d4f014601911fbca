find_package(benchmark REQUIRED)
add_executable(matmul_benchmark matmul_benchmark.cc)
target_link_libraries(matmul_benchmark PRIVATE pentad_kernels benchmark::benchmark_main)

add_executable(compile_for_gpu compile_for_gpu.cc)
target_link_libraries(compile_for_gpu PRIVATE pentad_backends_xla)

if(PENTAD_WITH_MPI)
  add_executable(all_reduce_benchmark all_reduce_benchmark.cc)
  target_link_libraries(all_reduce_benchmark PRIVATE pentad_comm MPI::MPI_CXX)
endif()
