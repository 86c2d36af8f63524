/* A table of rows must be refused, or give as many ids as rows, and hashes that survive being
 * written in hex and read again. */
#include "fps.h"
#include "memory_file.h"
#include "require.h"
#include "table.h"

static bool load(const void *text, size_t size, struct table_hints hints, struct table *table) {
    struct memory_file file = memory_file(text, size);
    struct input input;
    struct lines lines = {0};
    bool is_open = input_open(&input, file.path) && lines_open(&lines, &input);
    struct preview *preview = is_open ? lines_preview(&lines) : NULL;
    if (preview && !has_fps_header(preview))
        radix_of_fingerprints(preview);
    bool loaded = preview && table_read(&lines, hints, table);
    require_clear_outcome(&input, loaded);
    free(preview);
    lines_close(&lines);
    input_close(&input);
    close(file.descriptor);
    return loaded;
}

static void require_round_trip(const struct hashes *hashes) {
    size_t row_bytes = divide_up(hashes->bits, 8), size = 0;
    char *text = NULL;
    FILE *file = open_memstream(&text, &size);
    for (size_t i = 0; i < hashes->count * row_bytes; i++)
        fprintf(file, "%s%02x%s", i % row_bytes == 0 ? "0x" : "", (uint8_t)hashes->rows.bytes[i],
                (i + 1) % row_bytes == 0 ? "\n" : "");
    fclose(file);

    struct table again = {0};
    struct table_hints in_hex = {.has_radix = true, .radix = HEX, .use = AS_HASHES};
    REQUIRE(load(text, size, in_hex, &again));
    REQUIRE(again.hashes.count == hashes->count && again.hashes.bits == 8 * row_bytes);
    REQUIRE(!memcmp(again.hashes.rows.bytes, hashes->rows.bytes, hashes->count * row_bytes));
    table_free(&again);
    free(text);
}

static void check(const struct table *table) {
    const struct array *numbers = &table->numbers;
    size_t rows = numbers->data ? numbers->shape.extents[0] : table->hashes.count;
    size_t ids = table->ids.starts.used / sizeof(size_t);
    REQUIRE(rows > 0 && (ids == 0 || ids == rows));
    size_t names = table->column_names.starts.used / sizeof(size_t);
    REQUIRE(names == 0 || names == numbers->shape.extents[1]);
    if (numbers->data)
        REQUIRE(numbers->count == shape_count(&numbers->shape) && table->hashes.count == 0);
    else
        require_round_trip(&table->hashes);
}

/* The first two bytes choose the options. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const columns[] = {NULL, "1", "2", "h"};
    static const char *const id_columns[] = {NULL, "1", "id", "none"};
    if (size < 2)
        return 0;
    enum radix radix = (enum radix)(UNKNOWN_RADIX - data[0] % 4);
    struct table_hints hints = {.has_radix = radix != UNKNOWN_RADIX,
                                .radix = radix,
                                .column = columns[data[0] / 4 % 4],
                                .id_column = id_columns[data[0] / 16 % 4],
                                .columns = data[1] / 27 % 3 == 2 ? "2-3" : NULL,
                                .expected_values = data[1] / 81,
                                .typed_digits = data[0] / 64,
                                .header = (enum header_hint)(data[1] % 3),
                                .decimal_mark = "\0.,"[data[1] / 3 % 3],
                                .use = (enum table_use)(AS_ROWS + data[1] / 9 % 3)};
    if (hints.use == AS_HASHES && !hints.has_radix)
        hints.use = AS_ROWS;
    struct table table = {0};
    if (load(data + 2, size - 2, hints, &table))
        check(&table);
    table_free(&table);
    return 0;
}
