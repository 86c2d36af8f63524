set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(fault_shim OBJECT shim.c)
target_link_libraries(fault_shim PUBLIC OpenCL::OpenCL)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shim.c)
file(READ shim.c shim)
string(REGEX MATCHALL "\n[A-Z_]+\\([A-Za-z_]+" wrapped "${shim}")
list(TRANSFORM wrapped REPLACE ".*\\(" "LINKER:--wrap=")
target_link_options(fault_shim INTERFACE ${wrapped})

add_library(fault_cases OBJECT cases.c sweep.c)
target_link_libraries(fault_cases PUBLIC test_support test_internals)

foreach(name cluster kmeans injection search index lifetimes self_test)
  add_executable(faults_${name} ${name}.c)
  target_link_libraries(faults_${name} PRIVATE fault_cases fault_shim)
  bitmill_add_test(faults/${name} faults_${name})
endforeach()

add_executable(faults_index_save index_save.c sweep.c)
target_link_libraries(faults_index_save PRIVATE test_support bitmill_internal fault_shim)
bitmill_add_test(faults/index_save faults_index_save)

add_executable(faults_index_file index_file.c)
target_link_libraries(faults_index_file PRIVATE test_support bitmill_internal)
foreach(call pwrite64 fdatasync fsync ftruncate64 linkat renameat openat64 flock stat64)
  target_link_options(faults_index_file PRIVATE LINKER:--wrap=${call})
endforeach()
set_tests_properties(faults/injection PROPERTIES LABELS slow)
bitmill_add_test(faults/index_file faults_index_file)

add_executable(armed_program armed_program.c ${PROJECT_SOURCE_DIR}/host/programs/main.c)
target_link_libraries(armed_program PRIVATE bitmill_programs fault_shim)

bitmill_add_test(faults/program
  ${BITMILL_PYTHON} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_program.py)
