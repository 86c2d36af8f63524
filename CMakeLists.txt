cmake_minimum_required(VERSION 3.18)

file(STRINGS host/include/bitmill/status.h version REGEX "^#define BITMILL_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(bitmill VERSION ${version} LANGUAGES C
  DESCRIPTION "Exact bit-level computing on any OpenCL device")

# Inside another project, only the library is built, and only OpenCL is needed.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(BITMILL_PROGRAM "Build the bitmill program, with Jansson, libzip and zlib" ${top_level})
option(BITMILL_INSTALL "Add the rules for installing and packaging" ${top_level})
option(BITMILL_TESTS "Build the tests (needs cmocka, pytest, NumPy and cffi)" OFF)
option(BITMILL_PYTHON_PACKAGE "Build the Python package (needs the program, and cffi)" OFF)
option(BITMILL_WERROR "Treat compiler warnings as errors" OFF)

if(top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CL_TARGET_OPENCL_VERSION=120)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
  -Wvla -Wno-missing-field-initializers $<$<BOOL:${BITMILL_WERROR}>:-Werror>)

if(WIN32)
  # MinGW's own printf gives the same digits as glibc's.
  add_compile_definitions(_WIN32_WINNT=0x0A00 __USE_MINGW_ANSI_STDIO=1)
  # The results need no DLL of the compiler's, and a program's stack is as large as on Linux.
  add_link_options(-static LINKER:--stack,8388608)
  # gcc does not align the stack for AVX on Windows, yet spills vectors as if it had.
  add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
endif()

include(tools/cmake/dependencies.cmake)
find_package(Threads REQUIRED)
if(BITMILL_PYTHON_PACKAGE OR BITMILL_TESTS)
  include(tools/cmake/find_python.cmake)
endif()
add_subdirectory(host)

if(BITMILL_PROGRAM)
  add_executable(list_builds tools/list_builds.c)
  target_link_libraries(list_builds PRIVATE bitmill_internal Jansson::Jansson)
endif()

if(BITMILL_INSTALL)
  include(tools/cmake/install.cmake)
endif()

if(BITMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
