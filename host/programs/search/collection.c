#include "collection.h"

#include "console.h"
#include "files.h"
#include "npy.h"
#include "values.h"

#include <string.h>
#include <strings.h>

static const char *const array_encodings[] = {"bits", "packed", "packed-128", "sign", NULL};

const char *encoding_name(enum encoding encoding) {
    return encoding == FPS ? "FPS" : encoding == TYPED_HEX ? "hex" : array_encodings[encoding];
}

enum encoding encoding_option(const struct options *options, enum option_id id) {
    return (enum encoding)choice_option(options, id, array_encodings, UNDECIDED);
}

static void measure_array(struct collection *collection) {
    const struct shape *shape = &collection->array.shape;
    if (shape->rank != 1 && shape->rank != 2)
        quit(EXIT_USAGE, "%s: has shape %s; it must be one row, or a matrix of rows",
             collection->name, shape_phrase(shape).text);
    collection->width = shape->extents[shape->rank - 1];
    collection->rows = shape->rank == 2 ? shape->extents[0] : collection->width > 0;
    if (collection->rows > 0 && collection->width == 0)
        quit(EXIT_USAGE, "%s: has shape %s; a row needs at least one bit", collection->name,
             shape_phrase(shape).text);
}

static void adopt_fingerprints(struct collection *collection, enum encoding encoding) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    collection->encoding = encoding;
    collection->rows = fingerprints->count;
    collection->width = collection->row_bytes = fingerprints->header.row_bytes;
    collection->bits = fingerprints->header.bits;
    collection->data = fingerprints->rows;
}

/* A file that does not call itself FPS may have been meant as a table. */
static void load_fingerprints(struct input *input, struct fingerprints *fingerprints) {
    fps_load(input, fingerprints);
    if (is_fps(input))
        return;
    if (!input_ok(input))
        quit(EXIT_USAGE, "%s (search reads what is not .npy as FPS)", input->diagnosis.error);
    input_note(input, "taken as FPS, with %zu hex digits in a row",
               2 * fingerprints->header.row_bytes);
}

struct collection load_collection(const char *path) {
    struct input input;
    open_input(&input, path);
    struct collection collection = {input.name, UNDECIDED, .word_bytes = 1};
    bool npy = is_npy(&input);
    if (npy)
        npy_load(&input, &collection.array);
    else
        load_fingerprints(&input, &collection.fingerprints);
    check_input(&input);
    input_close(&input);
    if (npy)
        measure_array(&collection);
    else
        adopt_fingerprints(&collection, FPS);
    return collection;
}

static const char *next_hex(const struct options *options, size_t *position) {
    const char *text = next_value(options, OPTION_QUERY, position);
    return text && !strncasecmp(text, "0x", 2) ? text + 2 : text;
}

struct collection typed_collection(const struct options *options) {
    size_t digits = strlen(next_hex(options, &(size_t){0})), bytes = digits / 2, position = 0;
    struct fingerprints typed = {{.row_bytes = bytes},
                                 .rows = memory_for(options->given_count, bytes)};
    for (const char *hex = NULL; (hex = next_hex(options, &position)); typed.count++) {
        size_t length = strlen(hex), good = strspn(hex, "0123456789abcdefABCDEF");
        if (good < length)
            quit(EXIT_USAGE, "--query is '%s'; '%s' after %zu digits is no hex digit",
                 excerpt_of(hex, length).text, excerpt_of(hex + good, 1).text, good);
        if (length == 0 || length % 2)
            quit(EXIT_USAGE, "--query has %zu hex digits; it needs two for each byte", length);
        if (length != digits)
            quit(EXIT_USAGE, "one --query has %zu hex digits and another %zu", digits, length);
        decode_hex(hex, typed.rows + typed.count * bytes, bytes);
    }
    struct collection collection = {"--query", .fingerprints = typed, .word_bytes = 1};
    adopt_fingerprints(&collection, TYPED_HEX);
    return collection;
}

void collection_free(struct collection *collection) {
    array_free(&collection->array);
    fingerprints_free(&collection->fingerprints);
}

const char *row_id(const struct collection *collection, size_t row) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    const char *id = fingerprints->ids ? fingerprints->ids + fingerprints->id_starts[row] : "";
    return *id ? id : NULL;
}
