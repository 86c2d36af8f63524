/* The context's pool of scratch buffers. See scratch.h. */
#include "scratch.h"

#include <string.h>

void scratch_pool_init(struct scratch_pool *pool) {
    os_mutex_init(&pool->lock);
}

void scratch_release(struct scratch scratch) {
    if (scratch.last_use)
        clReleaseEvent(scratch.last_use);
    clReleaseMemObject(scratch.buffer);
}

static struct scratch remove_slot(struct scratch_pool *pool, size_t at) {
    struct pooled slot = pool->slots[at];
    pool->count--;
    pool->bytes -= slot.scratch.bytes;
    memmove(&pool->slots[at], &pool->slots[at + 1], (pool->count - at) * sizeof slot);
    return slot.scratch;
}

void scratch_pool_empty(struct scratch_pool *pool) {
    os_mutex_lock(&pool->lock);
    while (pool->count > 0)
        scratch_release(remove_slot(pool, 0));
    os_mutex_unlock(&pool->lock);
}

void scratch_pool_destroy(struct scratch_pool *pool) {
    scratch_pool_empty(pool);
    os_mutex_destroy(&pool->lock);
}

/* Waiting for a busy buffer could deadlock, if its user waits on an event that the caller sets
 * later. So a busy buffer is reused only on the in-order queue of its last use. */
static bool is_free_for(const struct pooled *slot, cl_command_queue queue) {
    cl_int state = CL_QUEUED;
    return !slot->scratch.last_use || (queue && slot->ordered_queue == queue) ||
           (clGetEventInfo(slot->scratch.last_use, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                           &state, NULL) == CL_SUCCESS &&
            state == CL_COMPLETE);
}

struct scratch scratch_take(struct scratch_pool *pool, cl_context opencl, cl_command_queue queue,
                            size_t bytes, bitmill_error *error) {
    bytes = larger(bytes, 4 * KIB);
    struct scratch found = {0};
    os_mutex_lock(&pool->lock);
    size_t best = pool->count, best_bytes = size_product(bytes, 2);
    for (size_t at = 0; at < pool->count; at++) {
        size_t held = pool->slots[at].scratch.bytes;
        if (held >= bytes && held <= best_bytes && is_free_for(&pool->slots[at], queue)) {
            best = at;
            best_bytes = held;
        }
    }
    if (best < pool->count)
        found = remove_slot(pool, best);
    os_mutex_unlock(&pool->lock);
    if (found.buffer)
        return found;

    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(opencl, CL_MEM_READ_WRITE, bytes, NULL, &code);
    opencl_ok(error, code, "clCreateBuffer");
    return (struct scratch){buffer, bytes};
}

void scratch_return(struct scratch_pool *pool, struct scratch scratch, cl_event last_use,
                    cl_command_queue ordered_queue) {
    if (scratch.bytes > pool->limit || (last_use && clRetainEvent(last_use) != CL_SUCCESS)) {
        scratch_release(scratch);
        return;
    }
    if (scratch.last_use)
        clReleaseEvent(scratch.last_use);
    scratch.last_use = last_use;
    os_mutex_lock(&pool->lock);
    while (pool->count == POOL_SLOTS || pool->bytes + scratch.bytes > pool->limit)
        scratch_release(remove_slot(pool, 0));
    pool->slots[pool->count++] = (struct pooled){scratch, ordered_queue};
    pool->bytes += scratch.bytes;
    os_mutex_unlock(&pool->lock);
}
