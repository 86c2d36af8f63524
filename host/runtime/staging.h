/* Host memory that copies pass through. A device reads pinned memory at the speed of the bus, and
 * other memory at a seventh of that, but pinning is slow: so a context keeps what it has pinned. */
#ifndef STAGING_H
#define STAGING_H

#include "device.h"
#include "os_threads.h"

enum {
    RING_SLOTS = 4,
    RING_COPIES = 64
};

/* Rows in host memory, `pitch` bytes apart. In a slot and on the device, they have no padding. */
struct host_rows {
    char *first;
    size_t row_bytes, pitch;
};

/* A copy between a slot and the device, which may still be running. */
struct copy {
    cl_event done;
    size_t slot;
    char *staged;
    size_t bytes;

    /* For a read: the rows that receive the bytes, and the offset within those rows. */
    struct host_rows to;
    size_t first_byte;
    size_t fence; /* the latest fence that was set before this copy */
};

/* Slots that one job fills in turn, while the device empties the earlier ones. For reads, the
 * device fills them. Short copies share a slot. */
struct ring {
    struct ring *next;      /* in the pool */
    cl_command_queue queue; /* for uploads during kernels; none on unified memory */
    size_t slot_bytes;      /* at most */
    struct slot {
        cl_mem pinned; /* none on unified memory */
        char *host;    /* NULL until it is first needed */
        size_t bytes;
    } slots[RING_SLOTS];
    size_t slot, used_bytes;

    struct copy copies[RING_COPIES]; /* a queue, each at its number modulo RING_COPIES */
    size_t oldest, end;
};

static inline struct copy *copy_at(struct ring *ring, size_t number) {
    return &ring->copies[number % RING_COPIES];
}

struct ring_pool {
    os_mutex lock;
    struct ring *idle;
};

void ring_pool_init(struct ring_pool *pool);
void ring_pool_empty(struct ring_pool *pool);
void ring_pool_destroy(struct ring_pool *pool);

/* Returns a ring for one thread, or NULL. The ring must have no copies left when it is returned. */
struct ring *ring_take(struct ring_pool *pool, cl_context opencl, const struct device *device,
                       bitmill_error *error);
void ring_return(struct ring_pool *pool, struct ring *ring);

/* Returns the memory of the current slot, or NULL. A slot that is smaller than `bytes` is allocated
 * again, so no copy may be using it. */
char *ring_memory(struct ring *ring, size_t bytes, cl_context opencl, bitmill_error *error);

/* Copy `bytes` of the rows, from their byte `first_byte` on. Long copies take several threads. */
void gather_rows(char *staged, struct host_rows from, size_t first_byte, size_t bytes);
void scatter_rows(char *staged, struct host_rows to, size_t first_byte, size_t bytes);

#endif
