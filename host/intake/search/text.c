#include "text.h"

#include "criteria.h"
#include "face.h"
#include "file_kinds.h"
#include "spelling.h"
#include "table_options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool asks_for_table(const struct table_hints *hints) {
    return hints->column || hints->id_column || hints->has_radix;
}

/* How a file without the name or the first line of FPS is read. */
enum reading {
    AS_TABLE,
    AS_FPS,
    AS_LIKELY_FPS,
    AS_FPS_OR_BIT_STRINGS
};

static enum reading choose_reading(struct lines *lines, const struct table_hints *hints) {
    lines->limit = LONGEST_LINE_OF_ROWS;
    struct preview *preview = lines_preview(lines);
    if (!preview)
        return AS_TABLE;
    enum radix radix = radix_of_fingerprints(preview);
    enum reading reading = AS_TABLE;
    if (has_fps_header(lines, preview) || (preview->count == 0 && !hints->column))
        reading = AS_FPS;
    else if (!asks_for_table(hints) && hints->header != HEADER_PRESENT && radix == HEX)
        reading = AS_LIKELY_FPS;
    else if (!asks_for_table(hints) && hints->header != HEADER_PRESENT && radix == BINARY)
        reading = AS_FPS_OR_BIT_STRINGS;
    free(preview);
    return reading;
}

static bool has_only_binary_digits(const struct fingerprints *fingerprints) {
    for (size_t i = 0; i < fingerprints->count * fingerprints->header.row_bytes; i++)
        if (fingerprints->rows[i] & 0xEE)
            return false;
    return true;
}

static void load_fps(struct lines *lines, enum reading reading, struct collection *collection) {
    struct fingerprints *fingerprints = &collection->fingerprints;
    bool may_be_bits = reading == AS_FPS_OR_BIT_STRINGS; /* then a digit is one bit, and not four */
    if (!fps_load(lines, (may_be_bits ? 4 : 1) * (size_t)BITMILL_MAX_SEARCH_BITS, fingerprints))
        return;
    collection->may_be_bit_strings = may_be_bits && has_only_binary_digits(fingerprints);
    if (reading != AS_FPS && !collection->may_be_bit_strings)
        input_note(lines->input, "taken as FPS, with %zu hex digits in a row",
                   2 * fingerprints->header.row_bytes);
}

static void adopt_table(struct collection *collection, struct table *table) {
    if (table->numbers.data)
        adopt_array(collection, table->numbers);
    collection->fingerprints.ids = table->ids.texts.bytes;
    collection->fingerprints.id_starts = (void *)table->ids.starts.bytes;
    if (!table->numbers.data)
        adopt_hashes(collection, &table->hashes);
}

void read_text_rows(const struct options *options, struct input *input, bool is_fps,
                    struct collection *collection) {
    bool asks_for_vectors = compares_vectors(metric_option(options, BITMILL_HAMMING));
    struct table_hints hints = table_hints_for(options, asks_for_vectors ? AS_VECTORS : AS_ROWS);
    struct lines lines;
    struct table table = {0};
    enum reading reading =
        lines_open(&lines, input) && !is_fps ? choose_reading(&lines, &hints) : AS_FPS;
    if (asks_for_vectors && reading != AS_FPS)
        reading = AS_TABLE;
    if (input_ok(input) && reading != AS_TABLE)
        load_fps(&lines, reading, collection);
    else if (input_ok(input) && !table_read(&lines, hints, &table))
        table_free(&table);
    lines_close(&lines);
    if (input_ok(input) && reading == AS_TABLE)
        adopt_table(collection, &table);
    check_input(input);
    if (reading != AS_TABLE)
        adopt_fingerprints(collection, FPS);
    adopt_ids(collection);
    if (collection->encoding == HASHES || collection->encoding == BIT_STRINGS)
        note("%s: taken as %s digits, with %zu bits in a row", collection->name,
             radix_names[collection->radix], collection->bits);
}

static const char *next_hex(const struct options *options, size_t *position) {
    const char *text = next_value(options, OPTION_QUERY, position);
    return text && !strncasecmp(text, "0x", 2) ? text + 2 : text;
}

static struct fingerprints typed_fingerprints(const struct options *options) {
    size_t digits = strlen(next_hex(options, &(size_t){0})), bytes = digits / 2, position = 0;
    struct fingerprints typed = {{.row_bytes = bytes},
                                 .rows = memory_for(options->given_count, bytes)};
    for (const char *hex = NULL; (hex = next_hex(options, &position)); typed.count++) {
        size_t length = strlen(hex), good = strspn(hex, HEX_DIGITS);
        if (good < length)
            quit(EXIT_USAGE, "--query is '%s'; '%s' after %zu digits is no hex digit",
                 excerpt_of(hex, length).text, excerpt_of(hex + good, 1).text, good);
        if (length == 0 || length % 2)
            quit(EXIT_USAGE,
                 "--query has %zu hex digits; it needs two for each byte, or --digits if it is a "
                 "number",
                 length);
        if (length != digits)
            quit(EXIT_USAGE, "one --query has %zu hex digits and another %zu", digits, length);
        decode_hex(hex, typed.rows + typed.count * bytes, bytes);
    }
    return typed;
}

struct collection typed_collection(const struct options *options) {
    struct collection collection = {"--query", .word_bytes = 1};
    if (!is_set(options, OPTION_DIGITS)) {
        collection.fingerprints = typed_fingerprints(options);
        adopt_fingerprints(&collection, TYPED_HEX);
        return collection;
    }
    const char **texts = memory_for(options->given_count + 1, sizeof *texts);
    size_t count = 0, position = 0;
    while ((texts[count] = next_value(options, OPTION_QUERY, &position)))
        count++;
    struct hashes hashes = typed_hashes(options, "--query", texts, count);
    free(texts);
    adopt_hashes(&collection, &hashes);
    return collection;
}
