/* Accessors for a collection, and a visitor for its rows on the host, in a file or on a device. */
#include "collection.h"

#include <stdlib.h>

#define ROWS_IN_A_READ 4096

void collection_free(struct collection *collection) {
    bitmill_index_destroy(collection->index);
    bitmill_index_file_close(collection->file);
    array_free(&collection->array);
    fingerprints_free(&collection->fingerprints);
    names_free(&collection->listed);
    free(collection->column_names);
    free(collection->own_offset);
    free(collection->ids);
    free(collection->numbers);
    free(collection->numerals);
}

const char *encoding_name(enum encoding encoding) {
    static const char *const names[] = {[UNDECIDED] = "numbers", [BITS] = "bits",
                                        [PACKED] = "packed",     [PACKED_128] = "packed-128",
                                        [SIGN] = "sign",         [FPS] = "FPS",
                                        [HASHES] = "hashes",     [BIT_STRINGS] = "bit strings",
                                        [TYPED_HEX] = "hex",     [VECTORS] = "vectors"};
    return names[encoding];
}

struct phrase type_of(const struct collection *collection) {
    return collection->array.from_text ? (struct phrase){"text"}
                                       : type_phrase(collection->array.type);
}

size_t first_non_bit(const struct array *array) {
    bool zeros = false, minus_ones = false;
    for (size_t i = 0; array->type.kind != 'b' && i < array->count; i++) {
        double value = array_real(array, i);
        zeros |= value == 0;
        minus_ones |= value == -1;
        /* Written so that no branch depends on the bit's value. */
        if ((value - 1) * value * (value + 1) != 0 || zeros + minus_ones == 2)
            return i;
    }
    return array->count;
}

void reshape_rows(struct collection *collection, size_t rows, size_t width) {
    collection->array.shape = (struct shape){2, {rows, width}};
    collection->rows = collection->next_row = rows;
    collection->width = width;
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
                                .code_bits = database->code_bits,
                                .offset = database->offset};
}

struct scoring scoring_of(const struct collection *database) {
    return (struct scoring){.metric = database->metric,
                            .holds_signs =
                                database->encoding == SIGN && database->array.type.kind == 'f'};
}

static bool visit_device_rows(const struct collection *collection, rows_visitor *on_rows,
                              void *user, struct feedback *feedback) {
    uint8_t *bytes = allocate_items(ROWS_IN_A_READ, visited_row_bytes(collection), feedback);
    if (!bytes)
        return false;
    bitmill_error error = {0};
    bool keeps_going = true;
    for (uint64_t next = 0; keeps_going && next < collection->next_row;) {
        uint64_t run[ROWS_IN_A_READ];
        size_t count = 0;
        while (count < ROWS_IN_A_READ && bitmill_index_has_row(collection->index, next))
            run[count++] = next++;
        if (count == 0)
            next++;
        else
            keeps_going = bitmill_index_read(collection->context, collection->index, run, count,
                                             bytes, NULL, &error) == BITMILL_OK &&
                          on_rows(user, run[0], bytes, count);
    }
    free(bytes);
    return library_ok(error.status, &error, feedback);
}

bool visit_rows(const struct collection *collection, rows_visitor *on_rows, void *user,
                struct feedback *feedback) {
    if (collection->context)
        return visit_device_rows(collection, on_rows, user, feedback);
    if (collection->file)
        bitmill_index_file_visit(collection->file, on_rows, user);
    else if (collection->rows > 0)
        on_rows(user, 0, collection->data, collection->rows);
    return true;
}

/* An index does not store the bytes of a last word that are only padding. */
size_t visited_row_bytes(const struct collection *collection) {
    return is_indexed(collection) && collection->bits ? divide_up(collection->bits, 8)
                                                      : collection->row_bytes;
}

const char *row_id(const struct collection *collection, size_t row) {
    if (collection->file)
        return bitmill_index_id(collection->index, row);
    return collection->ids ? collection->ids[row] : NULL;
}
