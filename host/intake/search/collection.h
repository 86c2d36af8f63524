/* One side of a search, the database or the queries: a file of rows, an index file, or rows from
 * the command line. A bad file makes the call give up. */
#ifndef COLLECTION_H
#define COLLECTION_H

#include "array.h"
#include "fps.h"
#include "names.h"
#include "options.h"

#include <bitmill/index_file.h>

/* The first four are the choices for --encoding. */
enum encoding {
    BITS,
    PACKED,
    PACKED_128,
    SIGN,
    FPS,
    HASHES,      /* numbers from text: each row is one, from its high bit down */
    BIT_STRINGS, /* the same in binary, where a digit is an element, as in `bits` */
    TYPED_HEX,
    VECTORS, /* numbers that stay numbers */
    UNDECIDED
};

/* An index file stands for the file that it was made of: it has that one's encoding, element type,
 * width and FPS header, but no data. */
struct collection {
    const char *name;
    enum encoding encoding;
    struct array array; /* as it was loaded, and then as bytes if it needed converting */
    struct fingerprints fingerprints;
    bitmill_index_file *file;
    size_t rows, width; /* the width is in elements of the file */
    size_t next_row;    /* above every row's number; more than `rows` once some were removed */
    size_t word_bytes;  /* of a packed row's elements; 1 for the other encodings */
    size_t bits;        /* 0 while no length is declared */

    /* What text leaves open until the other side is known; see spelling.h. */
    enum radix radix;        /* of hashes */
    bool may_lack_zeros;     /* at the front of hashes */
    bool may_be_bit_strings; /* FPS with no header or name, whose digits are all 0 or 1 */

    /* Once it is encoded. */
    const uint8_t *data;
    size_t row_bytes;
    bitmill_element element;
    bool high_bit_first;

    /* Once it is settled as a database. */
    bitmill_metric metric; /* its usual one */
    size_t code_bits;
    bool has_declared_metric; /* else queries in FPS make it Tanimoto */
    bool has_declared_length; /* else `bits` is merely what a row's bytes hold */
    bool has_declared_order;  /* of packed words; else `high_bit_first` is merely how they lie */
    bitmill_index *index;     /* NULL until it is on a device */
    bitmill_context *context; /* set if the rows are only there, with neither a file nor data */

    /* What the rows are called, unless they are in an index file. */
    const char **ids;    /* NULL if they have none */
    uint64_t *numbers;   /* NULL if they are numbered from 0 */
    struct names listed; /* holds the ids from --ids */
    char *numerals;      /* holds the ids of FPS rows that came without, among rows with one */
};

/* Any file of rows, or an index file if it may be one. Here and in adopt_array, `collection` holds
 * whatever must be freed, even after giving up. */
void read_collection(const struct options *options, struct input *input, bool may_be_index,
                     struct collection *collection);

void adopt_array(struct collection *collection, struct array array);

/* Makes the rows of `collection->fingerprints` its data. */
void adopt_fingerprints(struct collection *collection, enum encoding encoding);

/* Gives its rows the ids of `collection->fingerprints`, if that has any. */
void adopt_ids(struct collection *collection);

/* Rows as an FPS file holds them, which stay the caller's. */
struct collection borrowed_fingerprints(const char *name, const void *data, size_t rows,
                                        size_t bits);

void collection_free(struct collection *collection);

const char *encoding_name(enum encoding encoding);

/* For messages: "float32", or "text". */
struct phrase type_of(const struct collection *collection);

enum encoding encoding_option(const struct options *options, enum option_id id);

/* Whether it is an index, and so was settled when that was made. */
static inline bool is_indexed(const struct collection *collection) {
    return collection->file || collection->context;
}

static inline bool is_array(const struct collection *collection) {
    return collection->encoding < FPS || collection->encoding > TYPED_HEX;
}

static inline bool is_packed(const struct collection *collection) {
    return collection->encoding == PACKED || collection->encoding == PACKED_128;
}

/* Makes `bytes`, from memory_for, the collection's data. */
void replace_data(struct collection *collection, uint8_t *bytes);

/* A settled database, as the library takes it. For an index file it has no rows. */
bitmill_index_args index_args_of(const struct collection *database);

/* Shows the live rows in runs, by rising number, until `on_rows` returns false. */
typedef bool rows_visitor(void *user, uint64_t first_row, const void *rows, size_t count);
void visit_rows(const struct collection *collection, rows_visitor *on_rows, void *user);

/* From one row to the next, in those runs. */
size_t visited_row_bytes(const struct collection *collection);

/* NULL if the row has none. An index file's ids are known once it is on a device. */
const char *row_id(const struct collection *collection, size_t row);

#endif
