# A new unit/*.c, api/*.c or cli/test_*.py is a new test, with no change here.
find_package(PkgConfig REQUIRED)
pkg_check_modules(Cmocka REQUIRED IMPORTED_TARGET GLOBAL cmocka)

# Tests share a kernel cache of their own, so a fresh build folder is a cold start. PoCL would
# hide a division by zero on the host too, with the handler that it installs for its kernels.
set(BITMILL_KERNEL_CACHE ${PROJECT_BINARY_DIR}/pocl-cache CACHE PATH "The tests' kernel cache")
function(bitmill_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "BITMILL_BUILD=${PROJECT_BINARY_DIR};POCL_CACHE_DIR=${BITMILL_KERNEL_CACHE};POCL_SIGFPE_HANDLER=0")
endfunction()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC support ../host/include ../host/private)
target_link_libraries(test_support PUBLIC PkgConfig::Cmocka OpenCL::OpenCL bitmill_os m)

function(add_cmocka_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/(${left_out})\\.c$")
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${folder}_${name} ${source})
    set_target_properties(${folder}_${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${folder}_${name} PRIVATE test_support ${ARGN})
    bitmill_add_test(${folder}/${name} ${folder}_${name})
  endforeach()
endfunction()

if(WIN32)
  include(windows/tests.cmake)
  return()
endif()

add_library(driver_shim SHARED shims/driver.c)
target_link_libraries(driver_shim PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(driver_shim PRIVATE ../host/private)

# A driver of made-up devices. Under this name it also passes for NVIDIA's.
add_library(nvidia-opencl SHARED shims/made_up_driver.c)
target_include_directories(nvidia-opencl PRIVATE ../host/private ${OpenCL_INCLUDE_DIRS})
set_target_properties(nvidia-opencl PROPERTIES SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/made-up)
set_target_properties(driver_shim PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Every layer's own headers, for tests of the inside.
add_library(test_internals INTERFACE)
target_include_directories(test_internals INTERFACE ../host/runtime ../host/ops)
target_link_libraries(test_internals INTERFACE bitmill_programs)

add_cmocka_tests(unit test_internals)    # no device
add_cmocka_tests(harness test_internals) # the harness itself, on a device
add_cmocka_tests(api bitmill)            # the shared library, as its users link it
foreach(test api_chunks api_devices api_index_properties api_lax_drivers harness_self_test
    harness_transfers)
  target_link_libraries(${test} PRIVATE driver_shim)
endforeach()
target_link_libraries(api_index_properties PRIVATE bitmill_verify) # for the reference
target_link_options(harness_self_test PRIVATE LINKER:--no-as-needed) # or the shim is dropped

file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${name})
  bitmill_add_test(cli/${name} ${BITMILL_PYTHON} -B -m pytest --quiet ${script})
endforeach()

set_tests_properties(cli/oclgrind cli/small_device PROPERTIES LABELS slow)

find_program(BITMILL_OCLGRIND oclgrind)
if(NOT BITMILL_OCLGRIND)
  set_tests_properties(cli/oclgrind PROPERTIES DISABLED TRUE)
endif()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
