# Each layer is a target that sees only its own headers and those of the layers that it links:
# programs -> verify and formats -> public API -> ops -> runtime.
function(add_layer name type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(bitmill_${name} ${type} ${sources})
  target_include_directories(bitmill_${name} PUBLIC ${name} private)
endfunction()

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cl/*.cl)
set(embed ${PROJECT_SOURCE_DIR}/tools/cmake/embed.cmake)
add_custom_command(OUTPUT embedded_sources.c DEPENDS ${kernels} ${embed}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/cl -DOUTPUT=embedded_sources.c -P ${embed}
  VERBATIM)
set_source_files_properties(embedded_sources.c PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

add_layer(runtime OBJECT)
target_sources(bitmill_runtime PRIVATE embedded_sources.c)
target_include_directories(bitmill_runtime PUBLIC include)
target_link_libraries(bitmill_runtime PUBLIC OpenCL::OpenCL Threads::Threads)

add_layer(ops OBJECT)
target_link_libraries(bitmill_ops PUBLIC bitmill_runtime)

function(add_whole_library name type)
  add_library(${name} ${type} $<TARGET_OBJECTS:bitmill_runtime> $<TARGET_OBJECTS:bitmill_ops>)
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE OpenCL::OpenCL Threads::Threads)
endfunction()

add_whole_library(bitmill SHARED)
set_target_properties(bitmill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
add_library(bitmill::bitmill ALIAS bitmill)

if(NOT BITMILL_PROGRAM)
  return()
endif()

# The library as the harness, the programs and the tools link it, with private/ in reach.
add_whole_library(bitmill_internal STATIC)
target_include_directories(bitmill_internal INTERFACE private)

add_layer(verify STATIC)
target_link_libraries(bitmill_verify PUBLIC bitmill_internal OpenCL::OpenCL m)

add_layer(formats STATIC)
target_link_libraries(bitmill_formats PUBLIC m)

find_package(PkgConfig REQUIRED)
pkg_check_modules(Jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
add_layer(programs STATIC)
target_link_libraries(bitmill_programs
  PUBLIC bitmill_verify bitmill_formats PkgConfig::Jansson ${CMAKE_DL_LIBS})

add_executable(bitmill_program programs/main.c)
set_target_properties(bitmill_program PROPERTIES OUTPUT_NAME bitmill)
target_link_libraries(bitmill_program PRIVATE bitmill_programs)
