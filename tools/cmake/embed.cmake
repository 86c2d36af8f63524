# Writes the kernel files under ROOT into the C file OUTPUT, each with its includes in place, so
# that the library needs no files at run time. Run with cmake -P.
cmake_policy(VERSION 3.16)

# Sets `text` to the file at `path`. `seen` lists the files that it holds already.
function(expand path)
  list(APPEND seen "${path}")
  file(READ "${ROOT}/${path}" own)
  string(REGEX MATCHALL "\n#include [\"<][^\">]+[\">]" includes "${own}")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "\n#include .(.+)." "\\1" included "${include}")
    set(text "")
    if(NOT included IN_LIST seen)
      expand("${included}")
    endif()
    string(REPLACE "${include}" "\n${text}" own "${own}")
  endforeach()
  set(text "${own}" PARENT_SCOPE)
  set(seen "${seen}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE paths RELATIVE "${ROOT}" "${ROOT}/*.cl")
set(table "")
foreach(path IN LISTS paths)
  file(STRINGS "${ROOT}/${path}" guard REGEX "^#ifndef [A-Z0-9_]+_CL$")
  if(guard AND NOT path MATCHES "^bitmill/")
    continue() # only ever included, and not by users
  endif()
  set(seen "")
  expand("${path}")
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "?" "\\?" text "${text}")
  string(REPLACE "\n" "\\n\"\n\"" text "${text}")
  string(APPEND table "{\"${path}\",\n\"${text}\"},\n")
endforeach()
file(WRITE "${OUTPUT}"
  "#include \"sources.h\"\nconst struct source embedded_sources[] = {\n${table}{0, 0}};\n")
