/* Memory that several indexes share, and that goes when the last of them does. */
#ifndef INDEX_SHARED_H
#define INDEX_SHARED_H

#include "operands.h"

#include <stdatomic.h>

/* The first member of anything that is reference-counted. */
struct shared {
    atomic_size_t references;
    void (*destroy)(struct shared *shared); /* frees the whole object */
};

/* It starts with one reference. The other two ignore NULL. */
void shared_init(struct shared *shared, void (*destroy)(struct shared *));
void shared_retain(struct shared *shared);
void shared_release(struct shared *shared);

/* Zeroed host memory, which lasts as long as `*owner`. NULL on failure. */
void *share_memory(bitmill_error *error, size_t bytes, struct shared **owner);

/* The same on the device, not zeroed. */
struct view share_buffer(struct job *job, size_t bytes, struct shared **owner);

#endif
