# The mock has the name of CUDA's driver, so once it is preloaded, the library's dlopen finds it.
add_library(mock_cuda SHARED mock_cuda.c)
target_link_libraries(mock_cuda PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(tensors_cuda_memory cuda_memory.c)
target_link_libraries(tensors_cuda_memory PRIVATE mock_cuda test_support bitmill)
set_target_properties(tensors_cuda_memory PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
bitmill_add_test(tensors/cuda_memory tensors_cuda_memory)

# The same tests run with the mock, and with each real library that finds a GPU.
foreach(kind mock real)
  bitmill_add_test(python/tensors_${kind} ${BITMILL_PYTHON} -B -m pytest --quiet
    ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST python/tensors_${kind} APPEND PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/cli)
endforeach()
set_property(TEST python/tensors_mock APPEND PROPERTY ENVIRONMENT
  LD_PRELOAD=$<TARGET_SONAME_FILE:mock_cuda> BITMILL_MOCK_CUDA=1)
