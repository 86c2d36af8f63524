/* One side of a search: the database or the queries. A bad file ends the program. */
#ifndef COLLECTION_H
#define COLLECTION_H

#include "array.h"
#include "fps.h"
#include "options.h"

/* The first four are the choices for --encoding. */
enum encoding {
    BITS,
    PACKED,
    PACKED_128,
    SIGN,
    FPS,
    TYPED_HEX,
    UNDECIDED
};

struct collection {
    const char *name;
    enum encoding encoding;
    struct array array; /* as it was loaded, and then as bytes if it needed converting */
    struct fingerprints fingerprints;
    size_t rows, width; /* the width is in elements of the file */
    size_t word_bytes;  /* of a packed row's elements; 1 for the other encodings */
    size_t bits;        /* 0 while no length is declared */

    /* Once it is encoded. */
    const uint8_t *data;
    size_t row_bytes;
    bool high_bit_first;
};

/* A .npy file, or else FPS. */
struct collection load_collection(const char *path);

/* The values of --query. */
struct collection typed_collection(const struct options *options);

void collection_free(struct collection *collection);

const char *encoding_name(enum encoding encoding);
enum encoding encoding_option(const struct options *options, enum option_id id);

static inline bool is_array(const struct collection *collection) {
    return collection->encoding != FPS && collection->encoding != TYPED_HEX;
}

static inline bool is_packed(const struct collection *collection) {
    return collection->encoding == PACKED || collection->encoding == PACKED_128;
}

/* NULL if the row has none. */
const char *row_id(const struct collection *collection, size_t row);

#endif
