# What tools/cross runs under Wine. It sets the variables WINDOWS_PYTHON and WINDOWS_BUILD.

# These tests of the API fork, or need the driver shim or PoCL's variables.
set(left_out "chunks|devices|fork|index_properties|lax_drivers")
add_cmocka_tests(api bitmill)

add_test(NAME windows/check COMMAND bitmill_program check --quick)
foreach(name package command)
  add_test(NAME windows/${name}
    COMMAND /usr/bin/python3 -B -m pytest --quiet ${CMAKE_CURRENT_LIST_DIR}/test_${name}.py)
  set_property(TEST windows/${name} PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
endforeach()
set_tests_properties(windows/check windows/package PROPERTIES COST 100) # the longest start first
