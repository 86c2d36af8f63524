/* The format of an index's rows, and the other facts that all of its segments share. */
#ifndef INDEX_FORMAT_H
#define INDEX_FORMAT_H

#include "operands.h"

#include <bitmill/index.h>

struct row_format {
    bitmill_element element;
    size_t length; /* in bits or in dimensions */
    bool high_bit_first;
    bitmill_metric metric;
    size_t code_bits; /* 0 for bits, else 8 or 1 */
};

#define DEFAULT_ROTATION_SEED 0

struct index_facts {
    struct row_format format;
    bool has_ids;
    bool has_integer_ids; /* the ids are unique, and are stored as decimal text; see ids.h */
    uint64_t next_row;
    const char *metadata;
    const double *offset; /* `length` doubles that the caller subtracts from vectors, or NULL */

    /* Vectors are quantised relative to the centre, and one-bit codes are rotated first. Both are
     * saved, since one-bit codes give the same hits only if they are made in the same way. */
    uint64_t rotation_seed;
    const float *centre; /* `length` floats; NULL until the index has had rows */
    uint64_t centre_row; /* the `next_row` at which the centre was found */

    bool always_uses_heads; /* for `check`, whose searches are too small to repay making heads */
};

/* Whether most of the live rows may have been added since the centre was computed. Recomputing the
 * centre at that point takes constant amortised time per row, and keeps the centre near the rows in
 * whatever order they arrive. */
static inline bool centre_is_stale(const struct index_facts *facts, uint64_t live_rows) {
    return !facts->centre || facts->next_row - facts->centre_row > live_rows / 2;
}

static inline bool holds_vectors(const struct row_format *format) {
    return format->element != BITMILL_ELEMENT_BIT;
}

/* The size of one element of a vector, or 0 if `element` is not a type of vector element. */
static inline size_t element_bytes(bitmill_element element) {
    switch (element) {
    case BITMILL_ELEMENT_FLOAT32:
        return 4;
    case BITMILL_ELEMENT_FLOAT16:
        return 2;
    case BITMILL_ELEMENT_INT8:
    case BITMILL_ELEMENT_UINT8:
        return 1;
    default:
        return 0;
    }
}

size_t row_bytes_of(const struct row_format *format);

/* A mask of the bits in a row's last byte that belong to the row. */
unsigned last_byte_mask(const struct row_format *format);

/* Checks the fields of `args` that describe a row, and fills `format`. */
bool format_from_args(const bitmill_index_args *args, struct row_format *format,
                      bitmill_error *error);

/* Checks that the offset is finite, and that rows of this format can have one. NULL is valid. */
bool validate_offset(const struct row_format *format, const double *offset, bitmill_error *error);

/* Checks that rows from which `offset` was subtracted may be added to the index. The offset must
 * equal the index's, unless the index has no offset and has never had a row. */
bool validate_offset_of_rows(const struct index_facts *facts, const double *offset,
                             bitmill_error *error);

/* Fills the fields of `info` that the format decides. */
void describe_format(const struct row_format *format, bitmill_index_info *info);

/* Checks a caller's rows and their pitch, and fills in the default pitch if it is 0. */
bool validate_rows(struct job *job, const struct row_format *format, const char *name,
                   bitmill_input input, size_t count, const char *pitch_name, size_t *pitch);

/* The bytes from the start of the first of `count` rows to the end of the last. */
static inline size_t rows_extent(const struct row_format *format, size_t count, size_t pitch) {
    return count ? size_sum(size_product(count - 1, pitch), row_bytes_of(format)) : 0;
}

#endif
