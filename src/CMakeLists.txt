# One library per folder. Each links only folders listed above it.
function(pentad_library folder)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  string(REPLACE "/" "_" name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(TRANSFORM ARG_USES PREPEND pentad_)
  add_library(pentad_${name} STATIC ${sources})
  target_include_directories(pentad_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(pentad_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  shorten_compilation(pentad_${name} ${folder})
endfunction()

pentad_library(base PRIVATE ${CMAKE_DL_LIBS} ZLIB::ZLIB PkgConfig::zstd PkgConfig::isal
                            PkgConfig::brotli PkgConfig::lz4 Snappy::snappy protozero_headers)
target_link_libraries(pentad_base PUBLIC fmt::fmt Threads::Threads)

pentad_library(remote USES base PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
target_compile_definitions(pentad_remote PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
pentad_library(tensor USES base)
pentad_library(comm USES base)
target_compile_definitions(pentad_comm PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
if(PENTAD_WITH_MPI)
  target_include_directories(pentad_comm SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(pentad_comm PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS} PENTAD_WITH_MPI
                                                 PENTAD_MPI_LIBRARY="${mpi_library}")
  target_link_libraries(pentad_comm PRIVATE ${CMAKE_DL_LIBS})
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # launch loads this into mpirun. The program carries it inside, so that no package has to.
  add_library(loopback_preload MODULE comm/launch/loopback_preload.cc)
  target_compile_definitions(loopback_preload PRIVATE PENTAD_IS_PRELOAD)
  target_compile_options(loopback_preload PRIVATE -fno-sanitize=all)
  target_link_options(loopback_preload PRIVATE -fno-sanitize=all -s LINKER:--as-needed)
  # The libcxx preset links nothing, and still needs a file to include.
  add_custom_command(TARGET loopback_preload POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E touch $<TARGET_FILE:loopback_preload>)
  add_dependencies(pentad_comm loopback_preload)
  set(preload ${CMAKE_CURRENT_BINARY_DIR}/libloopback_preload.so)
  set_source_files_properties(comm/launch/loopback.cc PROPERTIES OBJECT_DEPENDS ${preload}
                              COMPILE_DEFINITIONS PENTAD_PRELOAD_FILE="${preload}")
endif()
# Only -O3 vectorises the sums of an all-reduce.
set_source_files_properties(comm/transport.cc PROPERTIES COMPILE_OPTIONS -O3)
pentad_library(gin USES base PRIVATE PkgConfig::utf8proc)
pentad_library(text USES base
               PRIVATE PkgConfig::sentencepiece PkgConfig::utf8proc OpenSSL::Crypto
                       nlohmann_json::nlohmann_json)

pentad_library(graph USES tensor)
pentad_library(io USES text PRIVATE PkgConfig::libarchive ZLIB::ZLIB EXPAT::EXPAT Iconv::Iconv
                                    nlohmann_json::nlohmann_json)
pentad_library(documents USES io PRIVATE PkgConfig::utf8proc PkgConfig::gumbo PkgConfig::md4c
                                         nlohmann_json::nlohmann_json)
pentad_library(datasets USES documents PRIVATE nlohmann_json::nlohmann_json)
pentad_library(metrics USES text PRIVATE PkgConfig::utf8proc)
target_compile_definitions(pentad_metrics PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
pentad_library(data USES datasets tensor metrics)
pentad_library(checkpoint USES tensor comm
               PRIVATE nlohmann_json::nlohmann_json PkgConfig::libarchive)
target_link_libraries(pentad_checkpoint PRIVATE msgpack_headers imath_headers)

pentad_library(runtime USES graph comm)
pentad_library(nn USES graph)
pentad_library(optim USES graph)
pentad_library(kernels USES base PRIVATE PkgConfig::highway)
if(PENTAD_WITH_ONEDNN)
  target_link_libraries(pentad_kernels PRIVATE onednn)
endif()
target_compile_options(pentad_kernels PRIVATE -O3 -fno-math-errno)
if(PENTAD_SANITIZE MATCHES address)
  # Tracking their scopes keeps a matmul's accumulators in memory, and training takes 5 times as long.
  target_compile_options(pentad_kernels PRIVATE -fno-sanitize-address-use-after-scope)
  target_compile_definitions(pentad_comm PRIVATE PENTAD_FINDS_LEAKS)
endif()
# Highway compiles each of these files several times over, which a unity build would break.
set_target_properties(pentad_kernels PROPERTIES UNITY_BUILD OFF)
# Kernels keep arrays of vectors, which needs vectors of a fixed size; and processors older than
# AVX2 are too rare to be worth their compile time, so they take the portable path.
target_compile_definitions(
  pentad_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

pentad_library(backends/reference USES runtime)
pentad_library(backends/cpu USES runtime kernels PRIVATE nlohmann_json::nlohmann_json)
# These hold plain loops that only -O3 vectorises.
set_source_files_properties(backends/cpu/lower/copies.cc backends/cpu/lower/elementwise.cc
                            PROPERTIES COMPILE_OPTIONS -O3)
pentad_library(backends/xla USES runtime PRIVATE ${CMAKE_DL_LIBS})
pentad_library(models USES nn optim text PRIVATE nlohmann_json::nlohmann_json)

pentad_library(train USES models optim runtime data checkpoint
               PRIVATE nlohmann_json::nlohmann_json)
pentad_library(decode USES models runtime data documents)
pentad_library(eval USES decode)
pentad_library(serve USES decode remote
               PRIVATE Boost::headers OpenSSL::Crypto nlohmann_json::nlohmann_json)

if(PENTAD_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Asio has fences, which ThreadSanitizer ignores. That can only make it report more.
  target_compile_options(pentad_serve PRIVATE -Wno-tsan)
endif()

pentad_library(plan USES train decode)
pentad_library(interchange USES plan remote backends_cpu PRIVATE nlohmann_json::nlohmann_json)
pentad_library(jobs USES interchange eval serve backends_reference backends_xla
               PRIVATE nlohmann_json::nlohmann_json)
pentad_library(settings USES plan gin remote)
pentad_library(report USES jobs settings PRIVATE nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/embed_presets.cmake)
embed_presets(${CMAKE_CURRENT_BINARY_DIR}/generated/presets.inc)
target_include_directories(pentad_settings PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(pentad ${cli_sources})
target_link_libraries(pentad PRIVATE pentad_report CLI11::CLI11)
shorten_compilation(pentad cli)
target_compile_definitions(pentad PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
set_target_properties(pentad PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# libpentad shows nothing but the API of include/pentad.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cc)
add_library(pentad_api SHARED ${api_sources})
target_link_libraries(pentad_api PRIVATE pentad_jobs pentad_settings)
target_include_directories(pentad_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(pentad_api INTERFACE cxx_std_17)
target_compile_definitions(pentad_api PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
set_target_properties(pentad_api PROPERTIES OUTPUT_NAME pentad EXPORT_NAME pentad
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(NOT SKBUILD)
  # A wheel cannot hold links.
  set_target_properties(pentad_api PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
endif()
if(NOT APPLE)
  target_link_options(pentad_api PRIVATE LINKER:--exclude-libs,ALL)
endif()
add_library(pentad::pentad ALIAS pentad_api)

if(PENTAD_PYTHON)
  # With python/ of the build folder on PYTHONPATH, the package can be imported from there.
  set(python_package ${PROJECT_BINARY_DIR}/python/pentad)
  pybind11_add_module(pentad_python NO_EXTRAS OPT_SIZE python/module.cc)
  target_link_libraries(pentad_python PRIVATE pentad_api)
  set_target_properties(pentad_python PROPERTIES OUTPUT_NAME _core
                        LIBRARY_OUTPUT_DIRECTORY ${python_package})
  file(MAKE_DIRECTORY ${python_package}/bin)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/pentad ${python_package}/bin/pentad SYMBOLIC)
  file(GLOB python_sources CONFIGURE_DEPENDS python/pentad/*.py*)
  foreach(source ${python_sources})
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${python_package}/${name} SYMBOLIC)
  endforeach()
endif()
