# Someone else's project, which fetches bitmill from BITMILL_URL or else finds it installed.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

if(BITMILL_URL)
  include(FetchContent)
  FetchContent_Declare(bitmill GIT_REPOSITORY ${BITMILL_URL} GIT_TAG main)
  FetchContent_MakeAvailable(bitmill)
else()
  find_package(bitmill 0.3 REQUIRED)
endif()

add_executable(shared main.c)
target_link_libraries(shared PRIVATE bitmill::bitmill)
add_executable(static main.c)
target_link_libraries(static PRIVATE bitmill::static)
