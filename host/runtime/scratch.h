/* Device buffers that are kept between calls, since allocating one takes longer than many
 * kernels. */
#ifndef SCRATCH_H
#define SCRATCH_H

#include "failure.h"
#include "os_threads.h"

struct scratch {
    cl_mem buffer;
    size_t bytes;
    cl_event last_use; /* by its last holder; may be NULL */
};

enum {
    POOL_SLOTS = 32
};

struct scratch_pool {
    os_mutex lock;
    struct pooled {
        struct scratch scratch;
        cl_command_queue ordered_queue; /* the queue of `last_use`, if it runs in order */
    } slots[POOL_SLOTS];                /* oldest first */
    size_t count, bytes, limit;
};

void scratch_pool_init(struct scratch_pool *pool);
void scratch_pool_empty(struct scratch_pool *pool);
void scratch_pool_destroy(struct scratch_pool *pool);

/* A buffer of at least `bytes` that is safe to use next on `queue`, or on any if that is NULL. Its
 * contents are arbitrary. */
struct scratch scratch_take(struct scratch_pool *pool, cl_context opencl, cl_command_queue queue,
                            size_t bytes, bitmill_error *error);

void scratch_release(struct scratch scratch);

/* Hands a buffer back, to be reused after `last_use` (which may be NULL). */
void scratch_return(struct scratch_pool *pool, struct scratch scratch, cl_event last_use,
                    cl_command_queue ordered_queue);

#endif
