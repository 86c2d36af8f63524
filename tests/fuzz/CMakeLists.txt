# tests/fuzz/run builds these with libFuzzer. Compiling them here keeps them in step with the
# readers, and in the linters' sight.
file(GLOB targets CONFIGURE_DEPENDS *.c)
add_library(fuzz_targets OBJECT ${targets})
target_link_libraries(fuzz_targets PRIVATE test_internals test_support)
