/* The formats that have no signature. The first byte picks one, and the rest is the file. */
#include "arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const enum file_format formats[] = {
        FORMAT_FVECS, FORMAT_BVECS, FORMAT_IVECS, FORMAT_FBIN,   FORMAT_U8BIN,
        FORMAT_I8BIN, FORMAT_IBIN,  FORMAT_RAW,   FORMAT_F16BIN, FORMAT_GROUND_TRUTH};
    if (size == 0)
        return 0;
    struct array_request request = {.bits = data[0] / COUNT_OF(formats), .longest_row = 64 * KIB};
    request.name = data[0] % 20 == 19 ? "distances" : NULL;
    struct memory_file file = memory_file(data + 1, size - 1);
    struct input input;
    REQUIRE(input_open(&input, file.path));
    if (format_of(&input) == FORMAT_GROUND_TRUTH)
        REQUIRE((size - 1) % 8 == 0);
    input_close(&input);
    close(file.descriptor);
    require_sound_array(data + 1, size - 1, formats[data[0] % COUNT_OF(formats)], request);
    return 0;
}
