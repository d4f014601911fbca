# What `cmake --install`, CPack and the wheel hold. All paths are relative, so a tree can be moved.
if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()
set_target_properties(pentad pentad_api PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  install(TARGETS pentad RUNTIME DESTINATION pentad/bin)
  install(TARGETS pentad_api pentad_python LIBRARY DESTINATION pentad)
  set_target_properties(pentad_python PROPERTIES INSTALL_RPATH ${origin})
  return()
endif()

include(CMakePackageConfigHelpers)
install(TARGETS pentad RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin)
install(TARGETS pentad_api EXPORT pentad LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/pentad DESTINATION include)
install(EXPORT pentad NAMESPACE pentad:: FILE pentad-config.cmake DESTINATION lib/cmake/pentad)
write_basic_package_version_file(pentad-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pentad-config-version.cmake DESTINATION lib/cmake/pentad)
install(DIRECTORY docs examples DESTINATION share/doc/pentad PATTERN __pycache__ EXCLUDE)
install(FILES README.md LICENSE DESTINATION share/doc/pentad)

if(NOT CMAKE_CROSSCOMPILING)
  function(install_completions shell folder name)
    set(script ${PROJECT_BINARY_DIR}/completions/${shell})
    install(CODE "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/completions\")
                  execute_process(COMMAND \"$<TARGET_FILE:pentad>\" completions ${shell}
                                  OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${script} DESTINATION share/${folder} RENAME ${name})
  endfunction()
  install_completions(bash bash-completion/completions pentad)
  install_completions(zsh zsh/vendor-completions _pentad)
  install_completions(fish fish/vendor_completions.d pentad.fish)
endif()

if(PENTAD_BUNDLE_LIBRARIES)
  if(APPLE)
    message(FATAL_ERROR "Libraries are bundled only on Linux. On a Mac, use the Homebrew formula.")
  endif()
  # Unlike RUNPATH, the old RPATH also serves the libraries' own libraries.
  foreach(target pentad pentad_api)
    target_link_options(${target} PRIVATE LINKER:--as-needed,--disable-new-dtags)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH ${origin}/../lib/pentad)
  endforeach()
  # The C and C++ libraries stay the host's, since XLA's plugins need those too.
  install(RUNTIME_DEPENDENCY_SET needed
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so"
          LIBRARY DESTINATION lib/pentad)
  # Each library replaces the link to it, which CPack would count into the .deb's size again.
  install(CODE [[file(GLOB libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/pentad/*")
                 foreach(library IN LISTS libraries)
                   if(IS_SYMLINK "${library}")
                     file(REAL_PATH "${library}" real)
                     file(RENAME "${real}" "${library}")
                   endif()
                 endforeach()]])
  install(CODE "execute_process(
                  COMMAND \"${PROJECT_SOURCE_DIR}/scripts/copy_licences.sh\"
                          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/pentad\"
                          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/doc/pentad/libraries\"
                  COMMAND_ERROR_IS_FATAL ANY)")

  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_FILE_NAME pentad-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The Pentad maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Pretrains, fine-tunes, evaluates and serves the original Transformer and the\nT5 family.")
  execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc)
  string(REGEX MATCH "[0-9.]+" libc "${libc}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc}), libstdc++6 (>= 12), libgcc-s1")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
  include(CPack)
endif()
