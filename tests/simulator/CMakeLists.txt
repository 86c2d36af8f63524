# The fibres are written for x86-64, and the kernels' built-in functions come from libclc.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT EXISTS /usr/lib/clc/nvptx64--nvidiacl.bc)
  message(STATUS "The simulator's tests are left out: they need x86-64, clang and libclc")
  return()
endif()

set(cache ${PROJECT_BINARY_DIR}/simulator-cache)
file(MAKE_DIRECTORY ${cache})

file(GLOB sources CONFIGURE_DEPENDS driver/*.c machine/*.c)
add_library(simulator SHARED ${sources})
target_include_directories(simulator PRIVATE machine ${PROJECT_SOURCE_DIR}/host/private)
target_link_libraries(simulator PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS} m)
target_compile_definitions(simulator PRIVATE CACHE="${cache}"
  COMPILER="'${BITMILL_PYTHON}' -BS '${CMAKE_CURRENT_SOURCE_DIR}/compiler/compile.py'")
# Neither the sanitizers nor a shadow stack can follow a switch of fibres.
target_compile_options(simulator PRIVATE -O3 -march=native -ffp-contract=fast
  -fno-sanitize=all -fcf-protection=none)
set_target_properties(simulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(simulated_amx SHARED amx.c)
target_link_libraries(simulated_amx PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(simulated_amx PRIVATE -O3 -march=native -fno-sanitize=all)
set_target_properties(simulated_amx PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(small_cases small_cases.c)
target_link_libraries(small_cases PRIVATE bitmill_verify)

add_executable(run_kernel run_kernel.c)
target_link_libraries(run_kernel PRIVATE OpenCL::OpenCL)

# What tools/simulate builds.
add_custom_target(simulated_program DEPENDS simulator bitmill_program small_cases)

foreach(name variants instructions user_kernels amx)
  bitmill_add_test(simulator/${name}
    ${BITMILL_PYTHON} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
set_property(TEST simulator/variants PROPERTY COST 1000) # the longest test starts first
