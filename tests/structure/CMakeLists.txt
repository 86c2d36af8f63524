# CMake lists the object files, since a build folder also keeps those of deleted sources.
set(objects "")
foreach(layer os runtime ops verify formats intake programs program bridge)
  string(APPEND objects "$<JOIN:$<TARGET_OBJECTS:bitmill_${layer}>,\n>\n")
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/host-objects.txt CONTENT "${objects}")

bitmill_add_test(structure/call_cycles
  ${BITMILL_PYTHON} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_call_cycles.py)
bitmill_add_test(structure/system_headers
  ${BITMILL_PYTHON} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_system_headers.py)
