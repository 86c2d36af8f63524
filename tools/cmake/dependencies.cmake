# The libraries that bitmill needs, as the targets OpenCL::OpenCL and, for the program, ZLIB::ZLIB,
# Jansson::Jansson and Zip::Zip. Each is the system's if it has one. Otherwise a pinned release is
# fetched and linked statically. The releases are Debian 12's, so its source packages can stand in
# for them: -DFETCHCONTENT_SOURCE_DIR_ZLIB=FOLDER, and likewise JANSSON, LIBZIP and OPENCL_HEADERS.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # unpacked files get the current time
endif()

# Unpacks a release from GitHub without building it, and sets `source` to its folder.
function(fetch_release name path sha256)
  message(STATUS "The system has no ${name}; using ${path}")
  FetchContent_Declare(${name} URL https://github.com/${path} URL_HASH SHA256=${sha256}
    SOURCE_SUBDIR no-such-folder)
  FetchContent_MakeAvailable(${name})
  set(source ${${name}_SOURCE_DIR} PARENT_SCOPE)
  if(SKBUILD)
    file(GLOB licence ${${name}_SOURCE_DIR}/LICENSE)
    install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name})
  endif()
endfunction()

# ---- OpenCL ----

# Apple's own headers are in OpenCL/ and call everything deprecated, so macOS takes Khronos's too.
function(add_opencl_headers target)
  find_path(OpenCL_HEADERS CL/cl.h DOC "The folder that holds CL/cl.h")
  set(source ${OpenCL_HEADERS})
  if(NOT OpenCL_HEADERS)
    fetch_release(opencl_headers KhronosGroup/OpenCL-Headers/archive/refs/tags/v2023.02.06.tar.gz
      464d1b04a5e185739065b2d86e4cebf02c154c416d63e6067a5060d7c053c79a)
  endif()
  target_include_directories(${target} INTERFACE ${source})
  set(OpenCL_INCLUDE_DIRS ${source} PARENT_SCOPE)
endfunction()

# A library with the name and the functions of the OpenCL loader, which finds no platform. The
# Python package is linked against it if the system has no loader, and loads it if there is none at
# run time. Its use of errno gives it a table of symbol versions, without which glibc would abort.
function(add_opencl_stub)
  find_file(OpenCL_MAIN_HEADER CL/cl.h PATHS ${OpenCL_INCLUDE_DIRS} NO_DEFAULT_PATH
    NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(READ ${OpenCL_MAIN_HEADER} header)
  string(REGEX MATCHALL "\ncl[A-Z][A-Za-z0-9]*" functions "${header}")
  list(REMOVE_DUPLICATES functions)
  list(TRANSFORM functions REPLACE "\n(.+)"
    "int \\1(void) { return errno = ENOSYS, -1001 /* CL_PLATFORM_NOT_FOUND_KHR */@end@ }\n")
  list(JOIN functions "" code)
  set(end ";")
  file(CONFIGURE OUTPUT opencl_stub.c CONTENT "#include <errno.h>\n${code}" @ONLY)

  add_library(opencl_stub SHARED ${PROJECT_BINARY_DIR}/opencl_stub.c)
  target_compile_options(opencl_stub PRIVATE -Wno-missing-prototypes)
  set(folder ${PROJECT_BINARY_DIR}/python/_bitmill/stub)
  set_target_properties(opencl_stub PROPERTIES PREFIX "" OUTPUT_NAME OpenCL NO_SONAME ON
    C_VISIBILITY_PRESET default EXPORT_COMPILE_COMMANDS OFF
    LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})
  if(NOT WIN32)
    target_link_options(opencl_stub PRIVATE LINKER:-soname,libOpenCL.so.1)
  endif()
endfunction()

if(APPLE)
  add_library(OpenCL::OpenCL INTERFACE IMPORTED)
  target_link_libraries(OpenCL::OpenCL INTERFACE "-framework OpenCL")
  add_opencl_headers(OpenCL::OpenCL)
elseif(NOT SKBUILD)
  find_package(OpenCL REQUIRED)
else()
  find_package(OpenCL)
  if(NOT OpenCL_FOUND)
    add_library(OpenCL::OpenCL INTERFACE IMPORTED)
    target_link_libraries(OpenCL::OpenCL INTERFACE opencl_stub)
    add_opencl_headers(OpenCL::OpenCL)
  endif()
endif()
if(NOT APPLE AND (BITMILL_PYTHON_PACKAGE OR BITMILL_TESTS))
  add_opencl_stub()
endif()

if(NOT BITMILL_PROGRAM)
  return()
endif()

# ---- The program's libraries ----

# zlib's own build would rename a header in its source folder, and build a shared library too.
function(build_zlib)
  fetch_release(zlib madler/zlib/releases/download/v1.2.13/zlib-1.2.13.tar.gz
    b3a24de97a8fdbc835b9833169501030b8977031bcb54b3b3ac13740f846ab30)
  set(files adler32 crc32 deflate inffast inflate inftrees trees zutil)
  list(TRANSFORM files REPLACE ".+" "${source}/\\0.c")
  add_library(fetched_zlib STATIC ${files})
  target_include_directories(fetched_zlib SYSTEM PUBLIC ${source})
  # Else this release takes macOS for Mac OS 9, and defines fdopen away.
  target_compile_options(fetched_zlib PRIVATE -w -Dfdopen=fdopen)
  # With an alias, libzip's export() would want to export zlib too.
  add_library(ZLIB::ZLIB INTERFACE IMPORTED)
  target_link_libraries(ZLIB::ZLIB INTERFACE fetched_zlib)
  # For libzip's find_package.
  set(ZLIB_INCLUDE_DIR ${source} PARENT_SCOPE)
  set(ZLIB_LIBRARY fetched_zlib PARENT_SCOPE)
endfunction()

# Adds the CMake project in `source`, with the options that follow turned off.
function(add_fetched_project target)
  foreach(option BUILD_SHARED_LIBS ${ARGN})
    set(${option} OFF)
  endforeach()
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW) # so that their symbols are hidden
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # so that those variables override the options
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5) # CMake 4 refuses projects that ask for less
  set(CMAKE_C_EXTENSIONS ON)
  add_subdirectory(${source} ${PROJECT_BINARY_DIR}/fetched/${target} EXCLUDE_FROM_ALL)
  # gcc 14 makes an error of that warning, which libzip's files for Windows draw.
  target_compile_options(${target} PRIVATE -w -Wno-incompatible-pointer-types)
endfunction()

function(build_jansson)
  fetch_release(jansson akheron/jansson/releases/download/v2.14/jansson-2.14.tar.gz
    5798d010e41cf8d76b66236cfb2f2543c8d082181d16bc3085ab49538d4b9929)
  set(JANSSON_WITHOUT_TESTS ON)
  add_fetched_project(jansson JANSSON_BUILD_DOCS JANSSON_EXAMPLES JANSSON_INSTALL)
  target_include_directories(jansson SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/fetched/jansson/include)
  add_library(Jansson::Jansson ALIAS jansson)
endfunction()

# NumPy's archives are stored or deflated, and never encrypted.
function(build_libzip)
  fetch_release(libzip nih-at/libzip/releases/download/v1.7.3/libzip-1.7.3.tar.gz
    0e2276c550c5a310d4ebf3a2c3dfc43fb3b4602a072ff625842ad4f3238cb9cc)
  set(CMAKE_DISABLE_FIND_PACKAGE_ZLIB OFF) # libzip requires it, and finds the one chosen above
  add_fetched_project(zip BUILD_TOOLS BUILD_REGRESS BUILD_EXAMPLES BUILD_DOC LIBZIP_DO_INSTALL
    ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_WINDOWS_CRYPTO
    ENABLE_BZIP2 ENABLE_LZMA)
  target_include_directories(zip SYSTEM INTERFACE ${source}/lib)
  add_library(Zip::Zip ALIAS zip)
endfunction()

find_package(ZLIB)
if(NOT ZLIB_FOUND)
  build_zlib()
endif()

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(Jansson IMPORTED_TARGET GLOBAL jansson)
  pkg_check_modules(Zip IMPORTED_TARGET GLOBAL libzip)
endif()
if(TARGET PkgConfig::Jansson)
  add_library(Jansson::Jansson ALIAS PkgConfig::Jansson)
else()
  build_jansson()
endif()
if(TARGET PkgConfig::Zip)
  add_library(Zip::Zip ALIAS PkgConfig::Zip)
else()
  build_libzip()
endif()
