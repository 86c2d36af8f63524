/* An FPS file must be refused, or give rows and ids that survive being written and read again. */
#include "fps.h"
#include "format.h"
#include "memory_file.h"
#include "require.h"

static bool load(const void *text, size_t size, struct fingerprints *fingerprints) {
    struct memory_file file = memory_file(text, size);
    struct input input;
    struct lines lines = {0};
    bool loaded = input_open(&input, file.path) && unpacked_format_of(&input) != FORMAT_GZIP &&
                  input_ok(&input) && lines_open(&lines, &input) &&
                  fps_load(&lines, LONGEST_HASH, fingerprints);
    lines_close(&lines);
    require_clear_outcome(&input, loaded);
    input_close(&input);
    close(file.descriptor);
    return loaded;
}

static const char *id_of(const struct fingerprints *fingerprints, size_t row) {
    return fingerprints->ids + fingerprints->id_starts[row];
}

static void require_round_trip(const struct fingerprints *first) {
    size_t row_bytes = first->header.row_bytes, size = 0;
    char *text = NULL;
    FILE *file = open_memstream(&text, &size);
    if (first->header.bits)
        fprintf(file, "#num_bits=%zu\n", first->header.bits);
    for (size_t row = 0; row < first->count; row++) {
        for (size_t i = 0; i < row_bytes; i++)
            fprintf(file, "%02x", first->rows[row * row_bytes + i]);
        fprintf(file, "\t%s\n", id_of(first, row));
    }
    fclose(file);

    struct fingerprints again = {0};
    REQUIRE(load(text, size, &again));
    REQUIRE(again.count == first->count && again.header.row_bytes == row_bytes);
    for (size_t row = 0; row < first->count; row++) {
        REQUIRE(!memcmp(again.rows + row * row_bytes, first->rows + row * row_bytes, row_bytes));
        REQUIRE(!strcmp(id_of(&again, row), id_of(first, row)));
    }
    fingerprints_free(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct fingerprints fingerprints = {0};
    if (load(data, size, &fingerprints)) {
        const struct fps_header *header = &fingerprints.header;
        REQUIRE(!header->bits || divide_up(header->bits, 8) == header->row_bytes);
        REQUIRE(fingerprints.count == 0 || header->row_bytes > 0);
        require_round_trip(&fingerprints);
    }
    fingerprints_free(&fingerprints);
    return 0;
}
