/* Any start is told as some format. Gzip that is accepted gives the bytes that zlib's own reader
 * gives, at least as far as that goes. */
#include "format.h"
#include "memory_file.h"
#include "require.h"

#include <zlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char ours[MIB], theirs[MIB];
    struct memory_file file = memory_file(data, size);
    struct input input;
    REQUIRE(input_open(&input, file.path) && format_phrase(unpacked_format_of(&input)));
    size_t got = 0;
    for (size_t piece = 1, last = 1; last > 0 && got + piece < sizeof ours; piece *= 2)
        got += last = input_read(&input, ours + got, piece);
    require_clear_outcome(&input, input_ok(&input));
    if (input_ok(&input) && input.is_gzipped) {
        gzFile packed = gzopen(file.path, "rb");
        size_t common = gzfread(theirs, 1, got, packed);
        REQUIRE(!memcmp(ours, theirs, common));
        gzclose(packed);
    }
    input_close(&input);
    close(file.descriptor);
    return 0;
}
