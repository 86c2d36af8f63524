#include "arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct array_request only = {.longest_row = SIZE_MAX};
    struct array_request named = {.name = "a", .longest_row = SIZE_MAX};
    require_sound_array(data, size, FORMAT_NPZ, only);
    require_sound_array(data, size, FORMAT_NPZ, named);
    return 0;
}
