#include "collection.h"

#include "encoding.h"
#include "face.h"
#include "file_kinds.h"
#include "fpb.h"
#include "origin.h"
#include "text.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

#define ROWS_IN_A_READ 4096

static const char *const array_encodings[] = {"bits", "packed", "packed-128", "sign", NULL};

const char *encoding_name(enum encoding encoding) {
    static const char *const others[] = {[FPS] = "FPS",
                                         [HASHES] = "hashes",
                                         [BIT_STRINGS] = "bit strings",
                                         [TYPED_HEX] = "hex",
                                         [VECTORS] = "vectors"};
    return encoding < FPS ? array_encodings[encoding] : others[encoding];
}

struct phrase type_of(const struct collection *collection) {
    return collection->array.from_text ? (struct phrase){"text"}
                                       : type_phrase(collection->array.type);
}

enum encoding encoding_option(const struct options *options, enum option_id id) {
    return (enum encoding)choice_option(options, id, array_encodings, UNDECIDED);
}

/* Perceptual hashes are squares of bits, from 4 x 4 up, and 8 x 8 for the most part. */
static void flatten_squares(struct array *array) {
    const size_t *extents = array->shape.extents;
    if (array->shape.rank == 3 && extents[1] == extents[2] && extents[1] >= 4 &&
        holds_only_bits(array))
        array->shape = (struct shape){2, {extents[0], extents[1] * extents[2]}};
}

static void measure_array(struct collection *collection) {
    flatten_squares(&collection->array);
    const struct shape *shape = &collection->array.shape;
    if (shape->rank != 1 && shape->rank != 2)
        quit(
            EXIT_USAGE,
            "%s: has shape %s; it must be one row, a matrix of rows, or a stack of squares of bits",
            collection->name, shape_phrase(shape).text);
    collection->width = shape->extents[shape->rank - 1];
    collection->rows = shape->rank == 2 ? shape->extents[0] : collection->width > 0;
    collection->next_row = collection->rows;
    if (collection->rows > 0 && collection->width == 0)
        quit(EXIT_USAGE, "%s: has shape %s; a row needs at least one element", collection->name,
             shape_phrase(shape).text);
}

void adopt_fingerprints(struct collection *collection, enum encoding encoding) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    collection->encoding = encoding;
    collection->rows = collection->next_row = fingerprints->count;
    collection->width = collection->row_bytes = fingerprints->header.row_bytes;
    collection->bits = fingerprints->header.bits;
    collection->data = fingerprints->rows;
}

/* Where only some rows have an id, each of the others gets its number for one. */
void adopt_ids(struct collection *collection) {
    const struct fingerprints *fingerprints = &collection->fingerprints;
    const size_t numeral_bytes = sizeof "18446744073709551615";
    if (!fingerprints->ids)
        return;
    size_t without = 0;
    for (size_t row = 0; row < collection->rows; row++)
        without += !fingerprints->ids[fingerprints->id_starts[row]];
    if (without == collection->rows)
        return;
    collection->ids = memory_for(collection->rows, sizeof *collection->ids);
    char *numeral = collection->numerals = without ? memory_for(without, numeral_bytes) : NULL;
    for (size_t row = 0; row < collection->rows; row++) {
        collection->ids[row] = fingerprints->ids + fingerprints->id_starts[row];
        if (!*collection->ids[row]) {
            collection->ids[row] = numeral;
            numeral += snprintf(numeral, numeral_bytes, "%zu", row) + 1;
        }
    }
}

void adopt_array(struct collection *collection, struct array array) {
    *collection = (struct collection){
        .name = array.name, .encoding = UNDECIDED, .array = array, .word_bytes = 1};
    measure_array(collection);
}

struct collection borrowed_fingerprints(const char *name, const void *data, size_t rows,
                                        size_t bits) {
    return (struct collection){.name = name,
                               .encoding = FPS,
                               .rows = rows,
                               .next_row = rows,
                               .width = divide_up(bits, 8),
                               .word_bytes = 1,
                               .bits = bits,
                               .data = data,
                               .row_bytes = divide_up(bits, 8)};
}

void read_collection(const struct options *options, struct input *input, bool may_be_index,
                     struct collection *collection) {
    *collection = (struct collection){.name = input->name, .word_bytes = 1};
    enum file_format format = recognise_input(options, input);
    if (format == FORMAT_INDEX) {
        if (!may_be_index)
            quit(EXIT_USAGE,
                 "%s: is an index, which can only be the database; give a file of rows here",
                 input->name);
        read_index_file(input->is_standard ? "-" : input->name, false, collection);
    } else if (format == FORMAT_TEXT || format == FORMAT_FPS) {
        read_text_rows(options, input, format == FORMAT_FPS, collection);
    } else if (format == FORMAT_FPB) {
        fpb_load(input, &collection->fingerprints, &collection->array);
        check_input(input);
        adopt_fingerprints(collection, FPS);
        collection->data = collection->array.data;
        adopt_ids(collection);
    } else {
        read_array(options, input, format, BITMILL_MAX_SEARCH_BITS, &collection->array);
        adopt_array(collection, collection->array);
        if (format == FORMAT_RAW)
            collection->encoding = PACKED;
    }
}

void collection_free(struct collection *collection) {
    bitmill_index_destroy(collection->index);
    bitmill_index_file_close(collection->file);
    array_free(&collection->array);
    fingerprints_free(&collection->fingerprints);
    names_free(&collection->listed);
    free(collection->ids);
    free(collection->numbers);
    free(collection->numerals);
}

void replace_data(struct collection *collection, uint8_t *bytes) {
    array_free(&collection->array);
    collection->data = collection->array.data = bytes;
}

bitmill_index_args index_args_of(const struct collection *database) {
    return (bitmill_index_args){.struct_size = sizeof(bitmill_index_args),
                                .rows = is_indexed(database) ? 0 : database->rows,
                                .bits = database->bits,
                                .input.host = database->data,
                                .row_bytes = database->row_bytes,
                                .high_bit_first = database->high_bit_first,
                                .ids = database->ids,
                                .metric = database->metric,
                                .element = database->element,
                                .dimensions = database->encoding == VECTORS ? database->width : 0,
                                .code_bits = database->code_bits};
}

static void visit_device_rows(const struct collection *collection, rows_visitor *on_rows,
                              void *user) {
    uint8_t *bytes = memory_for(ROWS_IN_A_READ, visited_row_bytes(collection));
    bitmill_error error = {0};
    bool goes_on = true;
    for (uint64_t next = 0; goes_on && next < collection->next_row;) {
        uint64_t run[ROWS_IN_A_READ];
        size_t count = 0;
        while (count < ROWS_IN_A_READ && bitmill_index_has_row(collection->index, next))
            run[count++] = next++;
        if (count == 0)
            next++;
        else
            goes_on = bitmill_index_read(collection->context, collection->index, run, count, bytes,
                                         NULL, &error) == BITMILL_OK &&
                      on_rows(user, run[0], bytes, count);
    }
    free(bytes);
    require(error.status, &error);
}

void visit_rows(const struct collection *collection, rows_visitor *on_rows, void *user) {
    if (collection->file)
        bitmill_index_file_visit(collection->file, on_rows, user);
    else if (collection->context)
        visit_device_rows(collection, on_rows, user);
    else if (collection->rows > 0)
        on_rows(user, 0, collection->data, collection->rows);
}

/* An index keeps no bytes of a last word that are all padding. */
size_t visited_row_bytes(const struct collection *collection) {
    return is_indexed(collection) && collection->bits ? divide_up(collection->bits, 8)
                                                      : collection->row_bytes;
}

const char *row_id(const struct collection *collection, size_t row) {
    if (collection->file)
        return bitmill_index_id(collection->index, row);
    return collection->ids ? collection->ids[row] : NULL;
}
