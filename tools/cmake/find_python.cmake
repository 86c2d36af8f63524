# Sets BITMILL_PYTHON to the Python that builds the package and runs the tests.
if(SKBUILD)
  set(BITMILL_PYTHON ${Python_EXECUTABLE})
endif()

set(modules cffi)
if(BITMILL_TESTS)
  set(modules "cffi, numpy, pytest")
endif()

# The first python3 on the path may be a private one that lacks the system's packages.
if(NOT BITMILL_PYTHON)
  foreach(python python3 /usr/bin/python3)
    execute_process(COMMAND ${python} -c "import sys, ${modules}; print(sys.executable)"
      OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(found)
      set(BITMILL_PYTHON ${found} CACHE FILEPATH "A Python 3 with ${modules}" FORCE)
      break()
    endif()
  endforeach()
endif()
if(NOT BITMILL_PYTHON)
  message(FATAL_ERROR "This build needs a Python 3 with ${modules}: set BITMILL_PYTHON")
endif()
