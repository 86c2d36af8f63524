# Each layer is a target that sees only its own headers and those of the layers that it links:
# programs and python -> intake and verify -> formats and public API -> ops -> runtime -> os.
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

# Every call that differs between systems. Only the command takes program.c.
if(WIN32)
  set(system os/windows)
  add_compile_definitions(BITMILL_EXPORTS)
else()
  set(system os/posix)
endif()
file(GLOB os_sources CONFIGURE_DEPENDS ${system}/*.c)
list(FILTER os_sources EXCLUDE REGEX "/program\\.c$")
add_library(bitmill_os STATIC ${os_sources})
target_include_directories(bitmill_os PUBLIC os private)
target_link_libraries(bitmill_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_layer(runtime OBJECT)
target_sources(bitmill_runtime PRIVATE embedded_sources.c)
target_include_directories(bitmill_runtime PUBLIC include)
target_link_libraries(bitmill_runtime PUBLIC bitmill_os OpenCL::OpenCL)

add_layer(ops OBJECT)
target_link_libraries(bitmill_ops PUBLIC bitmill_runtime)

# Scores must have the same bits on every machine, and square roots must need no libm.
set_source_files_properties(ops/index/vectors.c ops/index/rabitq.c ops/index/spectrum.c
  ops/index/heads.c ops/kmeans/kmeans.c ops/kmeans/lloyd.c ops/kmeans/starts.c
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-fast-math;-fno-math-errno;-ffp-contract=off")

# Its floats are all finite, and knowing that lets the compiler take maxima with vector instructions.
set_source_files_properties(ops/search/methods/host.c PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-fast-math;-ffinite-math-only;-fno-signed-zeros;-ffp-contract=off")

# Their loops over the scores need vector instructions.
set_source_files_properties(ops/search/methods/scores.c ops/search/methods/sparse_bits.c PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-fast-math")

set(objects $<TARGET_OBJECTS:bitmill_os> $<TARGET_OBJECTS:bitmill_runtime> $<TARGET_OBJECTS:bitmill_ops>)

function(add_whole_library name type)
  add_library(${name} ${type} ${ARGN})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# The SONAME changes only if the interface breaks, whatever the version.
add_whole_library(bitmill SHARED ${objects})
set_target_properties(bitmill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(bitmill::bitmill ALIAS bitmill)

# Hidden symbols still clash with a user's in a static link. Once all are in one object, they can
# be made local. That takes machine code, which link-time optimisation would put off.
# Windows has no hidden symbols, and so gets only the DLL. macOS has no objcopy.
if(NOT WIN32 AND NOT APPLE)
  target_compile_options(bitmill_os PRIVATE -fno-lto)
  target_compile_options(bitmill_runtime PRIVATE -fno-lto)
  target_compile_options(bitmill_ops PRIVATE -fno-lto)
  add_custom_command(OUTPUT bitmill.o DEPENDS bitmill_os bitmill_runtime bitmill_ops ${objects}
    COMMAND ${CMAKE_LINKER} -r -o bitmill.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden bitmill.o
    COMMAND_EXPAND_LISTS VERBATIM)
  add_whole_library(bitmill_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/bitmill.o)
  set_target_properties(bitmill_static PROPERTIES OUTPUT_NAME bitmill EXPORT_NAME static
    LINKER_LANGUAGE C)
  add_library(bitmill::static ALIAS bitmill_static)
endif()

if(NOT BITMILL_PROGRAM)
  return()
endif()

# The library as the harness, the programs and the tools link it, with private/ in reach.
add_whole_library(bitmill_internal STATIC ${objects})
target_include_directories(bitmill_internal INTERFACE private os)

add_layer(verify STATIC)
set_source_files_properties(verify/search/true_scores.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
target_link_libraries(bitmill_verify PUBLIC bitmill_internal OpenCL::OpenCL m)

add_layer(formats STATIC)
target_include_directories(bitmill_formats PRIVATE include)
target_link_libraries(bitmill_formats PUBLIC bitmill_os Jansson::Jansson Zip::Zip ZLIB::ZLIB m)

add_layer(intake STATIC)
set_source_files_properties(intake/conversions.c PROPERTIES COMPILE_OPTIONS -O3) # to vectorise
target_link_libraries(bitmill_intake PUBLIC bitmill_formats bitmill_internal)

add_layer(programs STATIC)
target_sources(bitmill_programs PRIVATE ${system}/program.c)
target_link_libraries(bitmill_programs
  PUBLIC bitmill_verify bitmill_intake Jansson::Jansson)

add_executable(bitmill_program programs/main.c)
# On Windows, the linker writes an import library for a program too. It must not replace the DLL's.
set_target_properties(bitmill_program PROPERTIES OUTPUT_NAME bitmill ARCHIVE_OUTPUT_NAME program)
target_link_libraries(bitmill_program PRIVATE bitmill_programs)

if(BITMILL_PYTHON_PACKAGE OR BITMILL_TESTS)
  add_subdirectory(python)
endif()
