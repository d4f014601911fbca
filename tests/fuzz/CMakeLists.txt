# Other builds list these sources only so that clang-tidy sees them.
add_executable(pentad_fuzz EXCLUDE_FROM_ALL main.cc targets.cc)
target_link_libraries(pentad_fuzz PRIVATE pentad_gin pentad_datasets pentad_checkpoint
                                          PkgConfig::libarchive)
target_include_directories(pentad_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(pentad_fuzz PRIVATE PENTAD_GOLDEN="${PROJECT_SOURCE_DIR}/tests/golden")
target_link_options(pentad_fuzz PRIVATE -fsanitize=fuzzer)
if(PENTAD_FUZZ)
  # These two take little of the targets' time, and optimising under the sanitizers is slow.
  target_compile_options(pentad_text PRIVATE -O0)
  target_compile_options(pentad_comm PRIVATE -O0)
endif()
