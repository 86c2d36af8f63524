# The Python package. In a plain build, PYTHONPATH=build/python imports it.
#
# cffi opens the bridge as a plain library, so nothing here depends on Python's version or headers.
set(native ${PROJECT_BINARY_DIR}/python/_bitmill)
file(MAKE_DIRECTORY ${native})

file(GLOB sources CONFIGURE_DEPENDS bridge/*.c)
add_library(bitmill_bridge MODULE ${sources} ${objects})
set_source_files_properties(bridge/small.c PROPERTIES COMPILE_OPTIONS -O3) # to vectorise
target_link_libraries(bitmill_bridge PRIVATE bitmill_intake)
if(NOT APPLE) # whose linker does both by default
  target_link_options(bitmill_bridge PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
endif()
set_target_properties(bitmill_bridge PROPERTIES OUTPUT_NAME bridge LIBRARY_OUTPUT_DIRECTORY ${native})

file(GLOB headers CONFIGURE_DEPENDS ../include/bitmill/*.h)
add_custom_command(OUTPUT ${native}/declarations.py
  DEPENDS declare.py bridge/bridge.h ../intake/settings.h ${headers}
  COMMAND ${BITMILL_PYTHON} -B declare.py ${CMAKE_C_COMPILER} ../include bridge/bridge.h
    ${native}/declarations.py
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(python_package ALL DEPENDS ${native}/declarations.py)
add_dependencies(python_package bitmill_bridge bitmill_program)

if(TARGET opencl_stub)
  add_dependencies(python_package opencl_stub)
  if(SKBUILD)
    install(FILES $<TARGET_FILE:opencl_stub> DESTINATION _bitmill/stub)
  endif()
endif()

if(SKBUILD)
  install(TARGETS bitmill_bridge bitmill_program DESTINATION _bitmill)
  install(FILES ${native}/declarations.py DESTINATION _bitmill)
else()
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_bitmill/loader.py ${native}/loader.py SYMBOLIC)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/bitmill ${native}/../bitmill SYMBOLIC)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_bitmill/__init__.py ${native}/__init__.py SYMBOLIC)
  set(program bitmill${CMAKE_EXECUTABLE_SUFFIX})
  file(CREATE_LINK ../../${program} ${native}/${program} SYMBOLIC)
endif()
