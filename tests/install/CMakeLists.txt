foreach(name contents consumers packages interface manual)
  bitmill_add_test(install/${name}
    ${BITMILL_PYTHON} -B -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()

# The tests build it their own way. This tells the linters how.
add_library(install_consumer OBJECT consumer/main.c)
target_link_libraries(install_consumer PRIVATE bitmill)
