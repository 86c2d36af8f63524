/* An FPB file gives the same rows and ids from a file and from a stream, or is refused. */
#include "fpb.h"
#include "arrays.h"

struct contents {
    struct fingerprints fingerprints;
    struct array rows;
};

static bool load(struct memory_file file, bool unpacks, struct contents *contents) {
    struct input input;
    bool loaded = input_open(&input, file.path) && (!unpacks || gzip_unpack(&input)) &&
                  fpb_load(&input, &contents->fingerprints, &contents->rows);
    require_clear_outcome(&input, loaded);
    input_close(&input);
    close(file.descriptor);
    return loaded;
}

static const char *id_of(const struct contents *contents, size_t row) {
    return contents->fingerprints.ids + contents->fingerprints.id_starts[row];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct contents plain = {0}, streamed = {0};
    bool loaded = load(memory_file(data, size), false, &plain);
    REQUIRE(loaded == load(gzipped_file(data, size), true, &streamed));
    if (loaded) {
        size_t count = plain.fingerprints.count;
        REQUIRE(plain.rows.count == count * plain.fingerprints.header.row_bytes);
        REQUIRE(!memcmp(plain.rows.data, streamed.rows.data, plain.rows.count));
        for (size_t row = 0; row < count; row++)
            REQUIRE(!strcmp(id_of(&plain, row), id_of(&streamed, row)));
    }
    fingerprints_free(&plain.fingerprints);
    fingerprints_free(&streamed.fingerprints);
    array_free(&plain.rows);
    array_free(&streamed.rows);
    return 0;
}
