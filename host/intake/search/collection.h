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

/* An index stands for the file that it was made of: it has that file's encoding, element type,
 * width, column names and FPS header, but no data. */
struct collection {
    const char *name;
    enum encoding encoding;
    struct array array; /* as it was loaded; also owns the data once that has been converted */
    struct fingerprints fingerprints;
    bitmill_index_file *file;
    size_t rows, width; /* the width is in elements of the file */
    size_t next_row;    /* above every row's number; more than `rows` once some were removed */
    size_t word_bytes;  /* of a packed row's elements; 1 for the other encodings */
    size_t bits;        /* 0 while no length is declared */
    char *column_names; /* one for each element of a row, between tabs; or NULL */

    /* What the input itself leaves open, or tells beyond its type. */
    enum radix radix;        /* of hashes */
    bool may_lack_zeros;     /* at the front of hashes */
    bool is_bare_hex;        /* nothing says whether its digits are FPS or hashes */
    bool may_be_bit_strings; /* bare hex whose digits are all 0 or 1 */
    bool is_squares;         /* each row was a square of bits, as ImageHash gives them */
    bool is_vector_file;     /* its format is meant for vectors, whatever the element type */

    /* Once it is encoded. */
    const uint8_t *data;
    size_t row_bytes;
    bitmill_element element;
    bool high_bit_first;
    const double
        *offset;        /* which was subtracted from its vectors, or NULL; may be the database's */
    double *own_offset; /* holds the offset, if it was chosen for these rows */

    /* Once it is resolved as a database. Its layout is then fixed. */
    bool is_resolved;
    bitmill_metric metric; /* its usual one */
    size_t code_bits;
    bool has_declared_metric; /* else queries in FPS make it Tanimoto */
    bool has_declared_length; /* else `bits` is merely what a row's bytes hold */
    bool has_declared_order;  /* of packed words or bare hex; else they merely lie that way */
    bitmill_index *index;     /* NULL until it is on a device */
    bitmill_context *context; /* set if the rows are only there, with neither a file nor data */

    /* What the rows are called, unless they are in an index file. */
    const char **ids;    /* NULL if they have none */
    uint64_t *numbers;   /* NULL if they are numbered from 0 */
    struct names listed; /* holds the ids that came in a file of their own */
    char *numerals;      /* holds the ids of FPS rows that came without, among rows with one */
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

/* The first element that keeps the array from being all 0/1 or all -1/+1, or its count. */
size_t first_that_is_no_bit(const struct array *array);

static inline bool holds_only_bits(const struct array *array) {
    return first_that_is_no_bit(array) == array->count;
}

/* Takes the array's elements as `rows` rows of `width`. */
void reshape_rows(struct collection *collection, size_t rows, size_t width);

/* Makes `bytes` the collection's data, which it will free. */
void replace_data(struct collection *collection, uint8_t *bytes);

/* A resolved database, as the library takes it. For an index file it has no rows. */
bitmill_index_args index_args_of(const struct collection *database);

struct scoring scoring_of(const struct collection *database);

/* Shows the live rows in runs, by rising number, until `on_rows` returns false. */
typedef bool rows_visitor(void *user, uint64_t first_row, const void *rows, size_t count);
bool visit_rows(const struct collection *collection, rows_visitor *on_rows, void *user,
                struct feedback *feedback);

/* From one row to the next, in those runs. */
size_t visited_row_bytes(const struct collection *collection);

/* NULL if the row has none. An index file's ids are known once it is on a device. */
const char *row_id(const struct collection *collection, size_t row);

#endif
