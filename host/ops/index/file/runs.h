/* Sets of row numbers, as runs of consecutive ones.
 *
 * In a file, a run is two unsigned LEB128 numbers: how far it starts after the end of the run
 * before (or after 0), and its length. So a gap among the rows costs about two bytes. */
#ifndef FILE_RUNS_H
#define FILE_RUNS_H

#include "failure.h"

struct run {
    uint64_t first, count;
};

static inline uint64_t end_of_run(struct run run) {
    return run.first + run.count;
}

struct runs {
    struct run *items; /* for the owner to free */
    size_t count;
};

/* Lengthens the last run if this one follows on from it. */
bool runs_append(struct runs *runs, struct run run, bitmill_error *error);

void runs_sort(struct runs *runs);

enum {
    MOST_RUN_BYTES = 20
};

/* Returns the bytes used. */
size_t encode_run(struct run run, struct run before, uint8_t bytes[MOST_RUN_BYTES]);

/* Replaces `*run` with the next, and moves `*at` on. False unless the bytes before `end` hold a
 * run of one or more numbers, all below `limit`. */
bool decode_run(const uint8_t **at, const uint8_t *end, uint64_t limit, struct run *run);

/* For lists that only grow: the `count` items with room for one more, which may have moved. On
 * failure it is NULL, and they are where they were. */
void *with_room(void *items, size_t count, size_t size, bitmill_error *error);

#endif
