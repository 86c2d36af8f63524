# find_package(bitmill) gives the targets bitmill::bitmill, which is shared, and bitmill::static.
include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/bitmill-targets.cmake)
