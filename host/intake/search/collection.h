/* The description of one input of a search: the database, the queries, or rows to be added.
 *
 *     decoding.h    fills it from a file, an array or typed digits
 *     origin.h      fills it from an index
 *     matching.h    compares two descriptions, and gives the rows the form that the library takes
 *
 * Free a collection even after a call on it has failed. */
#ifndef COLLECTION_H
#define COLLECTION_H

#include "feedback.h"
#include "fps.h"
#include "names.h"
#include "settings.h"

#include <bitmill/index_file.h>

/* The collection of an index describes the input that the index was made from. It has that input's
 * encoding, element type, width, column names and FPS header, but no data. */
struct collection {
    const char *name;
    enum encoding encoding;
    struct array array; /* as it was loaded; also owns the data once that has been converted */
    struct fingerprints fingerprints;
    bitmill_index_file *file;
    size_t rows, width; /* the width is in elements of the file */
    size_t next_row;    /* the next row's number; more than `rows` after removals */
    size_t word_bytes;  /* of a packed row's elements; 1 for the other encodings */
    size_t bits;        /* 0 while no length is declared */
    char *column_names; /* one for each element of a row, between tabs; or NULL */

    /* What the input shows beyond its type, and what it leaves ambiguous. */
    enum radix radix;        /* of hashes */
    bool may_lack_zeros;     /* hashes may lack their leading zeros */
    bool is_bare_hex;        /* nothing says whether its digits are FPS or hashes */
    bool may_be_bit_strings; /* bare hex whose digits are all 0 or 1 */
    bool is_squares;         /* each row was a square of bits, as ImageHash gives them */
    bool is_vector_file;     /* its format is meant for vectors, whatever the element type */

    /* Set when the rows are encoded. */
    const uint8_t *data;
    size_t row_bytes;
    bitmill_element element;
    bool high_bit_first;
    const double *offset; /* subtracted from the vectors, or NULL */
    double *own_offset;   /* holds the offset, if it was chosen for these rows */

    /* Set when the collection is resolved: its metric and layout as a database are then fixed. */
    bool is_resolved;
    bitmill_metric metric; /* the default for its searches */
    size_t code_bits;
    bool has_declared_metric; /* if not, FPS queries change it to Tanimoto */
    bool has_declared_length; /* if not, `bits` is just 8 times the bytes of a row */
    bool has_declared_order;  /* the user gave the bit order of packed words or hex */
    bitmill_index *index;     /* NULL until it is on a device */
    bitmill_context *context; /* set if the rows are only on the device */

    /* The ids and row numbers, unless the rows are in an index file. */
    const char **ids;         /* NULL if they have none */
    uint64_t *numbers;        /* NULL if they are numbered from 0 */
    struct names listed;      /* holds the ids that came in a file of their own */
    char *numerals;           /* holds the row numbers that stand in for missing ids */
    size_t guessed_id_column; /* as in a struct table */
};

void collection_free(struct collection *collection);

const char *encoding_name(enum encoding encoding);

/* For messages: "float32", or "text". */
struct phrase type_of(const struct collection *collection);

static inline bool is_indexed(const struct collection *collection) {
    return collection->file || collection->context;
}

static inline bool is_array(const struct collection *collection) {
    return collection->encoding < FPS || collection->encoding == VECTORS;
}

static inline bool is_packed(const struct collection *collection) {
    return collection->encoding == PACKED || collection->encoding == PACKED_128;
}

/* The index of the first element that breaks the pattern of all 0/1 or all -1/+1. If there is none,
 * it is the array's count. */
size_t first_non_bit(const struct array *array);

static inline bool holds_only_bits(const struct array *array) {
    return first_non_bit(array) == array->count;
}

/* Takes the array's elements as `rows` rows of `width`. */
void reshape_rows(struct collection *collection, size_t rows, size_t width);

/* Makes `bytes` the collection's data, which it will free. */
void replace_data(struct collection *collection, uint8_t *bytes);

/* A resolved database, as the library takes it. For an index file it has no rows. */
bitmill_index_args index_args_of(const struct collection *database);

struct scoring scoring_of(const struct collection *database);

/* Passes the rows that are not removed to `on_rows`, in consecutive runs by rising row number,
 * until `on_rows` returns false. */
typedef bool rows_visitor(void *user, uint64_t first_row, const void *rows, size_t count);
bool visit_rows(const struct collection *collection, rows_visitor *on_rows, void *user,
                struct feedback *feedback);

/* The stride between rows in the runs that visit_rows passes. */
size_t visited_row_bytes(const struct collection *collection);

/* A row's id, or NULL. An index file's ids are available only once it is on a device. */
const char *row_id(const struct collection *collection, size_t row);

#endif
