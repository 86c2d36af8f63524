#include "arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    require_sound_array(data, size, FORMAT_NPY, (struct array_request){.longest_row = SIZE_MAX});
    return 0;
}
