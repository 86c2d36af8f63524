/* Fills a collection from an array, fingerprints, a text table or typed digits. */
#include "decoding.h"

#include "array_file.h"
#include "basics.h"
#include "encoding.h"
#include "file_kinds.h"
#include "fpb.h"
#include "matching.h"

#include <stdlib.h>
#include <string.h>

/* Arrays */

static bool describe_array(struct collection *collection, struct feedback *feedback) {
    const struct shape *shape = &collection->array.shape;
    const size_t *extents = shape->extents;
    collection->is_squares = shape->rank == 3 && extents[1] == extents[2] &&
                             extents[1] >= SMALLEST_SQUARE && holds_only_bits(&collection->array);
    if (collection->is_squares) {
        reshape_rows(collection, extents[0], extents[1] * extents[2]);
        return true;
    }
    if (shape->rank != 1 && shape->rank != 2)
        return REFUSE(
            feedback,
            "%s: has shape %s; it must be one row, a matrix of rows, or a stack of squares of bits",
            collection->name, shape_phrase(shape).text);
    collection->width = extents[shape->rank - 1];
    collection->rows = collection->next_row = shape->rank == 2 ? extents[0] : collection->width > 0;
    if (collection->rows > 0 && collection->width == 0)
        return REFUSE(feedback, "%s: has shape %s; a row needs at least one element",
                      collection->name, shape_phrase(shape).text);
    return true;
}

bool decode_array(const struct array *array, struct collection *collection,
                  struct feedback *feedback) {
    *collection = (struct collection){.name = array->name, .array = *array, .word_bytes = 1};
    return describe_array(collection, feedback);
}

/* Tabs separate the names, and an index keeps them all on one line, so a name's own control
 * characters become blanks. */
bool name_columns(const char *names, struct collection *collection, struct feedback *feedback) {
    size_t bytes = 0;
    for (size_t column = 0; column < collection->width; column++)
        bytes += strlen(names + bytes) + 1;
    char *joined = collection->column_names = allocate_items(bytes, 1, feedback);
    for (size_t i = 0; joined && i + 1 < bytes; i++)
        joined[i] = (char)(!names[i] ? '\t' : (unsigned char)names[i] < ' ' ? ' ' : names[i]);
    return joined != NULL;
}

/* Fingerprints and hashes */

static void describe_bytes(struct collection *collection, enum encoding encoding, const void *data,
                           size_t rows, size_t row_bytes, size_t bits) {
    collection->encoding = encoding;
    collection->data = data;
    collection->rows = collection->next_row = rows;
    collection->width = collection->row_bytes = row_bytes;
    collection->bits = bits;
    collection->high_bit_first = encoding == HASHES || encoding == BIT_STRINGS;
}

void decode_bytes(const char *name, enum encoding encoding, const void *data, size_t rows,
                  size_t bits, struct collection *collection) {
    *collection = (struct collection){.name = name, .word_bytes = 1, .radix = UNKNOWN_RADIX};
    describe_bytes(collection, encoding, data, rows, divide_up(bits, 8), bits);
}

static void describe_fingerprints(struct collection *collection, const void *data) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    describe_bytes(collection, FPS, data, fingerprints->count, fingerprints->header.row_bytes,
                   fingerprints->header.bits);
}

/* The collection takes over the rows. */
static bool describe_hashes(struct collection *collection, const struct hashes *hashes,
                            struct feedback *feedback) {
    size_t row_bytes = divide_up(hashes->bits, 8);
    collection->array.data = hashes->rows.bytes;
    describe_bytes(collection, hashes->radix == BINARY ? BIT_STRINGS : HASHES, hashes->rows.bytes,
                   hashes->count, row_bytes, 8 * row_bytes);
    collection->radix = hashes->radix;
    collection->may_lack_zeros = hashes->may_lack_zeros;
    /* A prefix, a named radix or an odd count of digits shows a number, which FPS is not. */
    collection->is_bare_hex =
        hashes->radix == HEX && !hashes->may_lack_zeros && hashes->bits % 8 == 0;
    return resize_hashes(collection, hashes->bits, feedback);
}

/* If only some rows have an id, each of the others gets its row number as its id. */
static bool list_ids(struct collection *collection, struct feedback *feedback) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    const size_t numeral_bytes = sizeof "18446744073709551615";
    if (!fingerprints->ids)
        return true;
    size_t without = 0;
    for (size_t row = 0; row < collection->rows; row++)
        without += !fingerprints->ids[fingerprints->id_starts[row]];
    if (without == collection->rows)
        return true;
    collection->ids = allocate_items(collection->rows, sizeof *collection->ids, feedback);
    char *numeral = collection->numerals =
        without ? allocate_items(without, numeral_bytes, feedback) : NULL;
    if (!collection->ids || (without && !numeral))
        return false;
    for (size_t row = 0; row < collection->rows; row++) {
        collection->ids[row] = fingerprints->ids + fingerprints->id_starts[row];
        if (!*collection->ids[row]) {
            collection->ids[row] = numeral;
            numeral += snprintf(numeral, numeral_bytes, "%zu", row) + 1;
        }
    }
    return true;
}

/* Text */

enum text_form {
    TABLE,
    DECLARED_FPS,
    BARE_HEX,   /* lines in the form of FPS, without its name or header */
    BARE_BINARY /* the same, but the first lines have only the digits 0 and 1 */
};

static enum text_form form_of_text(struct lines *lines, const struct table_hints *hints) {
    lines->limit = LONGEST_LINE_OF_ROWS;
    struct preview *preview = lines_preview(lines);
    if (!preview)
        return TABLE;
    bool asks_for_table = hints->column || hints->columns || hints->id_column || hints->has_radix ||
                          hints->header == HEADER_PRESENT || hints->use == AS_VECTORS;
    enum radix radix = asks_for_table ? UNKNOWN_RADIX : radix_of_fingerprints(preview);
    bool is_fps = has_fps_header(preview) || (preview->count == 0 && !hints->column);
    free(preview);
    if (is_fps)
        return DECLARED_FPS;
    return radix == HEX ? BARE_HEX : radix == BINARY ? BARE_BINARY : TABLE;
}

static bool has_only_binary_digits(const struct collection *collection) {
    for (size_t i = 0; i < collection->rows * collection->row_bytes; i++)
        if (collection->data[i] & 0xEE)
            return false;
    return true;
}

static bool decode_fps(struct lines *lines, enum text_form form, struct collection *collection,
                       struct feedback *feedback) {
    /* Read as hex, a bit string takes four times its length. */
    size_t longest_row = (form == BARE_BINARY ? 4 : 1) * (size_t)BITMILL_MAX_SEARCH_BITS;
    fps_load(lines, longest_row, &collection->fingerprints);
    if (!reading_ok(lines->input, feedback))
        return false;
    describe_fingerprints(collection, collection->fingerprints.rows);
    collection->is_bare_hex = form != DECLARED_FPS;
    collection->may_be_bit_strings = form == BARE_BINARY && has_only_binary_digits(collection);
    if (collection->is_bare_hex && !collection->may_be_bit_strings)
        send_note(feedback, "%s: taken as FPS, with %zu hex digits in a row", collection->name,
                  2 * collection->row_bytes);
    return true;
}

static bool decode_table(struct lines *lines, struct table_hints hints,
                         struct collection *collection, struct feedback *feedback) {
    struct table table = {0};
    table_read(lines, hints, &table);
    if (!reading_ok(lines->input, feedback)) {
        table_free(&table);
        return false;
    }
    collection->fingerprints.ids = table.ids.texts.bytes;
    collection->fingerprints.id_starts = (void *)table.ids.starts.bytes;
    collection->guessed_id_column = table.guessed_id_column;
    table.ids = (struct text_store){0};
    bool is_decoded = false;
    if (table.numbers.data) {
        collection->array = table.numbers;
        table.numbers = (struct array){0};
        const char *names = table.column_names.texts.bytes;
        is_decoded = describe_array(collection, feedback) &&
                     (!names || name_columns(names, collection, feedback));
    } else {
        is_decoded = describe_hashes(collection, &table.hashes, feedback);
        collection->is_bare_hex &= !hints.has_radix || hints.radix != HEX;
        send_note(feedback, "%s: taken as %s digits, with %zu bits in a row", collection->name,
                  radix_names[collection->radix], collection->bits);
        table.hashes = (struct hashes){0};
    }
    table_free(&table);
    return is_decoded;
}

static bool decode_text(const struct row_settings *settings, struct input *input, bool is_fps,
                        const struct collection *database, struct collection *collection,
                        struct feedback *feedback) {
    struct table_hints hints =
        table_hints_of(&settings->file, holds_vectors(settings, database) ? AS_VECTORS : AS_ROWS);
    hints.has_encoding = settings->encoding || settings->query_encoding || settings->word_bits;
    hints.expected_values = database && is_array(database) ? database->width : 0;
    if (settings->file.has_file_of_ids && !database && hints.id_column &&
        strcmp(hints.id_column, "none") != 0)
        hints.id_column = NULL;
    input->ignores_fps_type = settings->ignores_type;
    struct lines lines;
    enum text_form form =
        lines_open(&lines, input) && !is_fps ? form_of_text(&lines, &hints) : DECLARED_FPS;
    bool is_decoded = reading_ok(input, feedback) &&
                      (form == TABLE ? decode_table(&lines, hints, collection, feedback)
                                     : decode_fps(&lines, form, collection, feedback));
    lines_close(&lines);
    return is_decoded;
}

bool decode_file(const struct row_settings *settings, struct input *input, enum file_format format,
                 const struct collection *database, struct collection *collection,
                 struct feedback *feedback) {
    *collection = (struct collection){.name = input->name, .word_bytes = 1};
    if (!reading_ok(input, feedback))
        return false;
    if (format == FORMAT_INDEX)
        return REFUSE(feedback,
                      "%s: is an index, which can only be the database; give a file of rows here",
                      input->name);
    if (format == FORMAT_TEXT || format == FORMAT_FPS)
        return decode_text(settings, input, format == FORMAT_FPS, database, collection, feedback) &&
               list_ids(collection, feedback);
    if (format == FORMAT_FPB) {
        fpb_load(input, &collection->fingerprints, &collection->array);
        describe_fingerprints(collection, collection->array.data);
        return reading_ok(input, feedback) && list_ids(collection, feedback);
    }
    struct array_request request = {.name = settings->file.array,
                                    .bits = format == FORMAT_RAW ? settings->bits : 0,
                                    .longest_row = BITMILL_MAX_SEARCH_BITS};
    array_file_load(input, format, request, &collection->array);
    collection->encoding = format == FORMAT_RAW ? PACKED : UNDECIDED;
    collection->is_vector_file =
        format == FORMAT_BVECS || format == FORMAT_U8BIN || format == FORMAT_I8BIN;
    return reading_ok(input, feedback) && describe_array(collection, feedback);
}

/* Typed rows */

bool parse_hashes(const struct file_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct hashes *hashes, struct feedback *feedback) {
    *hashes =
        (struct hashes){.radix = table_hints_of(settings, AS_HASHES).radix, .may_lack_zeros = true};
    struct input typed = {.name = name};
    for (size_t i = 0; i < count && input_ok(&typed); i++)
        hashes_add(hashes, (struct text){texts[i], texts[i] + strlen(texts[i])}, &typed, 0);
    return (input_ok(&typed) && hashes_finish(hashes, &typed)) ||
           REFUSE(feedback, "%s", typed.diagnosis.error);
}

static const char *without_prefix(const char *hex) {
    return strncasecmp(hex, "0x", 2) ? hex : hex + 2;
}

static bool decode_typed_hex(const char *const *texts, size_t count, struct collection *collection,
                             struct feedback *feedback) {
    const char *name = collection->name;
    size_t digits = strlen(without_prefix(texts[0])), row_bytes = digits / 2;
    uint8_t *rows = collection->array.data = allocate_items(count, row_bytes, feedback);
    for (size_t row = 0; rows && row < count; row++) {
        const char *hex = without_prefix(texts[row]);
        size_t length = strlen(hex), good = strspn(hex, HEX_DIGITS);
        if (good < length)
            return REFUSE(feedback, "%s is '%s'; '%s' after %zu digits is not a hex digit", name,
                          excerpt_of(hex, length).text, excerpt_of(hex + good, 1).text, good);
        if (length == 0 || length % 2)
            return REFUSE(
                feedback,
                "%s has %zu hex digits; it needs two for each byte, or %s if it is a number", name,
                length, OPTION("digits"));
        if (length != digits)
            return REFUSE(feedback, "one %s has %zu hex digits and another %zu", name, digits,
                          length);
        decode_hex(hex, rows + row * row_bytes, row_bytes);
    }
    describe_bytes(collection, TYPED_HEX, rows, count, row_bytes, 0);
    collection->is_bare_hex = true;
    return rows != NULL;
}

bool decode_typed(const struct row_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct collection *collection, struct feedback *feedback) {
    *collection = (struct collection){.name = name, .word_bytes = 1};
    if (!settings->file.digits)
        return decode_typed_hex(texts, count, collection, feedback);
    struct hashes hashes;
    bool is_parsed = parse_hashes(&settings->file, name, texts, count, &hashes, feedback);
    collection->array.data = hashes.rows.bytes;
    return is_parsed && describe_hashes(collection, &hashes, feedback);
}
