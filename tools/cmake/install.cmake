# What `cmake --install` and CPack install. Nothing in it names the prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/generated)

set(libraries bitmill)
if(TARGET bitmill_static)
  list(APPEND libraries bitmill_static)
endif()
install(TARGETS ${libraries} EXPORT bitmill INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY host/include/bitmill cl/bitmill TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bitmill)
write_basic_package_version_file(${generated}/bitmill-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT bitmill NAMESPACE bitmill:: FILE bitmill-targets.cmake DESTINATION ${package_folder})
install(FILES tools/cmake/bitmill-config.cmake ${generated}/bitmill-config-version.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/cmake/bitmill.pc.in ${generated}/bitmill.pc @ONLY)
install(FILES ${generated}/bitmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(BITMILL_PROGRAM)
  install(TARGETS bitmill_program)
  install(FILES host/programs/completion.bash RENAME bitmill
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

# The man page comes from running the program.
if(BITMILL_PROGRAM AND NOT CMAKE_CROSSCOMPILING)
  set(man_script ${CMAKE_CURRENT_LIST_DIR}/man_page.cmake)
  set(man_template ${CMAKE_CURRENT_LIST_DIR}/bitmill.1.in)
  add_custom_command(OUTPUT ${generated}/bitmill.1
    DEPENDS bitmill_program ${man_script} ${man_template}
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:bitmill_program> -DVERSION=${PROJECT_VERSION}
      -DTEMPLATE=${man_template} -DOUTPUT=${generated}/bitmill.1 -P ${man_script}
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS ${generated}/bitmill.1)
  install(FILES ${generated}/bitmill.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(top_level)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_FILE_NAME bitmill-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The bitmill project" CACHE STRING "The .deb's Maintainer field")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The bitmill program, with its C library and headers.")
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd, ocl-icd-opencl-dev")
  include(CPack)
endif()
