/* A pseudo-random rotation, which spreads a vector's length evenly over its dimensions so that
 * their signs say as much as they can. Saved indexes depend on it, so it never changes. */
#ifndef SEARCH_VECTORS_ROTATION_H
#define SEARCH_VECTORS_ROTATION_H

#include "failure.h"

struct rotation {
    size_t length;  /* the dimensions, padded with zeros */
    size_t block;   /* the largest power of two in that */
    float *factors; /* `length` for each round */
};

static inline size_t rotated_length(size_t dimensions) {
    return round_up(dimensions, 64);
}

bool rotation_open(struct rotation *rotation, size_t dimensions, uint64_t seed,
                   bitmill_error *error);
void rotation_close(struct rotation *rotation);

/* In place, on `length` floats. */
void rotate(const struct rotation *rotation, float *vector);

#endif
