#include "arrays.h"

/* A dense form is allocated whole, and libFuzzer counts that though it is never touched. */
const char *__asan_default_options(void);  /* NOLINT: the sanitizer's name */
const char *__asan_default_options(void) { /* NOLINT */
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct array_request request = {.longest_row = SIZE_MAX};
    require_sound_array(data, size, FORMAT_MATRIX_MARKET, request);
    return 0;
}
