file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${name})
  bitmill_add_test(python/${name} ${BITMILL_PYTHON} -B -m pytest --quiet ${script})
  # pytest exits 5 if a whole module needs a library that Debian lacks. tools/test-wheel runs those.
  set_property(TEST python/${name} PROPERTY SKIP_RETURN_CODE 5)
  # The oracles are those of the command's tests.
  set_property(TEST python/${name} APPEND PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/cli PYTHONDONTWRITEBYTECODE=1)
endforeach()
