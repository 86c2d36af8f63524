# A toolchain file that builds for 64-bit Windows with Debian's MinGW-w64. Paths to other libraries
# go in CMAKE_FIND_ROOT_PATH.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# That compiler links the old msvcrt.dll unless its specs say otherwise. bitmill needs the UCRT.
set(specs_file ${CMAKE_BINARY_DIR}/ucrt.specs)
execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpspecs OUTPUT_VARIABLE specs)
string(REPLACE -lmsvcrt -lucrt specs "${specs}")
file(WRITE ${specs_file} "${specs}")
set(CMAKE_C_FLAGS_INIT "-D_UCRT -D__MSVCRT_VERSION__=0xE00")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-specs=\"${specs_file}\"")
endforeach()
