find_package(GTest REQUIRED)

add_library(pentad_test_support STATIC support/files.cc support/cluster.cc)
target_include_directories(pentad_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pentad_test_support PRIVATE PENTAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(pentad_test_support PUBLIC pentad_base GTest::gmock GTest::gtest_main
                                                 nlohmann_json::nlohmann_json)

# One program per folder, linked against the libraries named after it.
function(pentad_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(TRANSFORM ARGN PREPEND pentad_ OUTPUT_VARIABLE libraries)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE pentad_test_support ${libraries})
  # The time goes into the libraries under test, and test macros are slow to optimise.
  target_compile_options(${folder}_test PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endfunction()

pentad_test(base base)
pentad_test(remote remote)
pentad_test(tensor tensor)
pentad_test(gin gin)
pentad_test(text text)
add_executable(tokenizer_answers parity/tokenizer_answers.cc)
target_link_libraries(tokenizer_answers PRIVATE pentad_text pentad_test_support)
target_compile_options(tokenizer_answers PRIVATE -O0)
pentad_test(graph graph)
pentad_test(io datasets)
target_link_libraries(io_test PRIVATE PkgConfig::libarchive)
pentad_test(datasets datasets)
pentad_test(documents documents)
pentad_test(metrics metrics)
pentad_test(data data)
target_link_libraries(data_test PRIVATE PkgConfig::libarchive)
pentad_test(checkpoint checkpoint)
pentad_test(optim optim)
pentad_test(kernels kernels)
pentad_test(backends backends_cpu backends_reference)
pentad_test(nn nn)
pentad_test(train train backends_cpu backends_reference)
pentad_test(decode decode backends_cpu backends_reference)
pentad_test(settings jobs settings)
pentad_test(interchange jobs settings)
pentad_test(cli checkpoint remote api)
target_sources(cli_test PRIVATE remote/loopback_server.cc)
add_dependencies(cli_test pentad)
target_compile_definitions(cli_test PRIVATE PENTAD_PROGRAM="$<TARGET_FILE:pentad>")

pentad_test(serve jobs settings)
target_sources(serve_test PRIVATE cli/program.cc)
target_link_libraries(serve_test PRIVATE CURL::libcurl)
add_dependencies(serve_test pentad)
target_compile_definitions(serve_test PRIVATE PENTAD_PROGRAM="$<TARGET_FILE:pentad>")

# The tests of comm start this program as their ranks.
add_executable(comm_worker comm/worker/worker.cc comm/worker/collectives.cc)
target_include_directories(comm_worker PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(comm_worker PRIVATE pentad_comm)
file(GLOB comm_tests CONFIGURE_DEPENDS comm/*.cc)
add_executable(comm_test ${comm_tests} cli/program.cc)
target_link_libraries(comm_test PRIVATE pentad_test_support pentad_comm)
target_compile_options(comm_test PRIVATE -O0)
target_compile_definitions(
  comm_test PRIVATE PENTAD_PROGRAM="$<TARGET_FILE:pentad>" PENTAD_WORKER="$<TARGET_FILE:comm_worker>"
                    $<$<BOOL:${PENTAD_WITH_MPI}>:PENTAD_WITH_MPI>)
add_dependencies(comm_test pentad comm_worker)
add_test(NAME comm COMMAND comm_test --gtest_brief=1)
# These tests have deadlines, which other tests must not eat into.
set_tests_properties(comm PROPERTIES RUN_SERIAL ON TIMEOUT 600)

# ./run test installs XLA's CPU plugin here. Without it, the tests that need it skip.
file(GLOB pjrt_header_folder CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/.venv-xla/lib/*/site-packages/xla_plugins/xla_cpu_pjrt/include)
add_library(planted_plugin MODULE xla/planted/plugin.cc)
target_include_directories(planted_plugin PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(planted_plugin PRIVATE ${CMAKE_DL_LIBS})
add_library(pod_plugin MODULE xla/planted/pod_plugin.cc)
target_include_directories(pod_plugin SYSTEM PRIVATE ${pjrt_header_folder})
target_link_libraries(pod_plugin PRIVATE ${CMAKE_DL_LIBS})
file(GLOB xla_tests CONFIGURE_DEPENDS xla/*.cc)
add_executable(xla_test ${xla_tests} backends/catalogue.cc backends/case_builder.cc cli/program.cc)
target_include_directories(xla_test SYSTEM PRIVATE ${pjrt_header_folder})
target_link_libraries(xla_test PRIVATE pentad_test_support pentad_backends_xla
                                       pentad_backends_reference pentad_checkpoint)
target_compile_options(xla_test PRIVATE -O0)
target_compile_definitions(
  xla_test PRIVATE PENTAD_PROGRAM="$<TARGET_FILE:pentad>"
                   PENTAD_PLANTED_PLUGIN="$<TARGET_FILE:planted_plugin>"
                   PENTAD_POD_PLUGIN="$<TARGET_FILE:pod_plugin>"
                   $<$<BOOL:${PENTAD_WITH_MPI}>:PENTAD_WITH_MPI>)
add_dependencies(xla_test pentad planted_plugin pod_plugin)
add_test(NAME xla COMMAND xla_test --gtest_brief=1 --gtest_filter=-AnAbsentH100.*)
add_test(NAME h100 COMMAND xla_test --gtest_brief=1 --gtest_filter=AnAbsentH100.*)
if(pjrt_header_folder)
  add_test(NAME jax COMMAND ${PROJECT_SOURCE_DIR}/.venv-xla/bin/python -m pytest -q -rs -p no:cacheprovider xla
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(jax PROPERTIES ENVIRONMENT "PENTAD=$<TARGET_FILE:pentad>;JAX_PLATFORMS=cpu")
endif()

add_test(NAME clients COMMAND ${PROJECT_SOURCE_DIR}/.venv-clients/bin/python -m pytest -q -rs -p no:cacheprovider clients
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(clients PROPERTIES ENVIRONMENT "PENTAD=$<TARGET_FILE:pentad>")

# Alone, it runs on four of XLA's devices.
pentad_test(mesh jobs settings)
if(PENTAD_WITH_MPI)
  add_test(NAME mesh_ranks COMMAND pentad launch -n 4 -- $<TARGET_FILE:mesh_test> --gtest_brief=1)
  # That has run these, so they need not count as skipped in one process.
  set_tests_properties(mesh PROPERTIES ENVIRONMENT_MODIFICATION GTEST_FILTER=set:-*.RanksSend*)
endif()
# These programs run for moments, so optimising their machine code would be most of the time.
set_tests_properties(mesh PROPERTIES ENVIRONMENT XLA_FLAGS=--xla_backend_optimization_level=0)

if(PENTAD_SANITIZE)
  set_tests_properties(comm PROPERTIES TIMEOUT 3600)
endif()

if(PENTAD_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider python
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
