/* An array of numbers in C order and the host's byte order. */
#ifndef ARRAY_H
#define ARRAY_H

#include "basics.h"

struct element_type {
    char kind; /* NumPy's dtype.kind: 'b' for bool, 'i', 'u' or 'f' */
    unsigned bytes;
};

#define UNSIGNED_TYPE(size) ((struct element_type){'u', (unsigned)(size)})
#define SIGNED_TYPE(size) ((struct element_type){'i', (unsigned)(size)})
#define FLOAT_TYPE(size) ((struct element_type){'f', (unsigned)(size)})

static inline bool same_type(struct element_type a, struct element_type b) {
    return a.kind == b.kind && a.bytes == b.bytes;
}

enum {
    MOST_DIMENSIONS = 64
};

struct shape {
    unsigned rank;
    size_t extents[MOST_DIMENSIONS];
};

/* The number of elements, or SIZE_MAX if that overflows. */
size_t shape_count(const struct shape *shape);

struct array {
    const char *name; /* of its file, for messages */
    struct element_type type;
    struct shape shape;
    size_t count;
    void *data;
    bool from_text;
    bool is_borrowed;    /* the caller owns the data; do not change or free it */
    bool may_exceed_ram; /* it is in a mapped file, so a converted copy should be too */
    size_t mapped_bytes; /* not 0 if the data is a read-only mapping of its file */
};

void array_free(struct array *array);

/* An element as a double, which is exact for integers of up to 53 bits. */
double array_real(const struct array *array, size_t index);

/* Whether an element is a whole number from -2^63 to 2^64 - 1. If so, gives its low 64 bits. */
bool array_integer(const struct array *array, size_t index, uint64_t *bits, bool *negative);

/* Texts for messages: "float32", "(2, 3)". */
struct phrase {
    char text[96];
};
struct phrase type_phrase(struct element_type type);
struct phrase shape_phrase(const struct shape *shape);

#endif
