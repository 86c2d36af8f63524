/* Allocates the rings of pinned memory, and copies rows into and out of them. See staging.h. */
#include "staging.h"

#include "parallel.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Large enough that the cost of a command and of waking the threads is negligible, and small enough
 * that the bus does not wait long for the first slot. */
#define SLOT_BYTES (16 * MIB)

/* Pinning a whole slot takes 10 ms, which a program with only short copies should not pay. */
#define FIRST_SLOT_BYTES MIB

/* About 40 microseconds of one thread's copying. A copy of fewer than four grains uses one
 * thread. */
#define GRAIN_BYTES (128 * KIB)
#define LONG_MOVE_BYTES (4 * GRAIN_BYTES)

static void free_slot(const struct ring *ring, struct slot *slot) {
    if (slot->pinned) {
        clEnqueueUnmapMemObject(ring->queue, slot->pinned, slot->host, 0, NULL, NULL);
        clFinish(ring->queue);
        clReleaseMemObject(slot->pinned);
    } else {
        free(slot->host);
    }
    *slot = (struct slot){0};
}

static void destroy_ring(struct ring *ring) {
    for (size_t i = 0; i < RING_SLOTS; i++)
        free_slot(ring, &ring->slots[i]);
    if (ring->queue)
        clReleaseCommandQueue(ring->queue);
    free(ring);
}

static struct ring *take_idle(struct ring_pool *pool) {
    os_mutex_lock(&pool->lock);
    struct ring *ring = pool->idle;
    if (ring)
        pool->idle = ring->next;
    os_mutex_unlock(&pool->lock);
    return ring;
}

void ring_pool_init(struct ring_pool *pool) {
    os_mutex_init(&pool->lock);
    parallel_retain();
}

void ring_pool_empty(struct ring_pool *pool) {
    for (struct ring *ring = take_idle(pool); ring; ring = take_idle(pool))
        destroy_ring(ring);
}

void ring_pool_destroy(struct ring_pool *pool) {
    ring_pool_empty(pool);
    os_mutex_destroy(&pool->lock);
    parallel_release();
}

struct ring *ring_take(struct ring_pool *pool, cl_context opencl, const struct device *device,
                       bitmill_error *error) {
    struct ring *ring = take_idle(pool);
    if (ring)
        return ring;
    ring = allocate(error, 1, sizeof *ring);
    if (!ring)
        return NULL;
    ring->slot_bytes = device_budget(device, SLOT_BYTES);
    cl_int code = CL_SUCCESS;
    if (!device->info.unified_memory)
        ring->queue = clCreateCommandQueue(opencl, device->info.id, 0, &code);
    if (opencl_ok(error, code, "clCreateCommandQueue"))
        return ring;
    free(ring);
    return NULL;
}

void ring_return(struct ring_pool *pool, struct ring *ring) {
    os_mutex_lock(&pool->lock);
    ring->next = pool->idle;
    pool->idle = ring;
    os_mutex_unlock(&pool->lock);
}

/* OpenCL has no function that pins memory, but drivers pin a mapped CL_MEM_ALLOC_HOST_PTR
 * buffer. */
static struct slot pin(const struct ring *ring, size_t bytes, cl_context opencl,
                       bitmill_error *error) {
    cl_int code = CL_SUCCESS;
    cl_mem pinned = clCreateBuffer(opencl, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &code);
    if (!opencl_ok(error, code, "clCreateBuffer"))
        return (struct slot){0};
    char *host = clEnqueueMapBuffer(ring->queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    bytes, 0, NULL, NULL, &code);
    if (opencl_ok(error, code, "clEnqueueMapBuffer"))
        return (struct slot){pinned, host};
    clReleaseMemObject(pinned);
    return (struct slot){0};
}

char *ring_memory(struct ring *ring, size_t bytes, cl_context opencl, bitmill_error *error) {
    struct slot *slot = &ring->slots[ring->slot];
    if (bytes <= slot->bytes)
        return slot->host;
    free_slot(ring, slot);
    bool starts_short = ring->slot == 0 && bytes <= FIRST_SLOT_BYTES;
    bytes = smaller(ring->slot_bytes, starts_short ? FIRST_SLOT_BYTES : SLOT_BYTES);
    if (ring->queue)
        *slot = pin(ring, bytes, opencl, error);
    else
        slot->host = allocate(error, bytes, 1);
    slot->bytes = slot->host ? bytes : 0;
    return slot->host;
}

/* memcpy with non-temporal stores, which avoid reading the cache lines that they overwrite. That
 * fills a slot a third faster. The C library uses such stores only for much larger copies. */
static void copy_past_cache(char *to, const char *from, size_t bytes) {
    size_t at = 0;
#ifdef __SSE2__
    if (bytes >= 4 * KIB) {
        at = -(uintptr_t)to % sizeof(__m128i);
        memcpy(to, from, at);
        for (; at + sizeof(__m128i) <= bytes; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
        _mm_sfence();
    }
#endif
    memcpy(to + at, from + at, bytes - at);
}

struct move {
    char *staged;
    struct host_rows rows;
    size_t first_byte, bytes;
    bool gathers;
};

static void move_range(void *user, size_t at, size_t end) {
    const struct move *move = user;
    struct host_rows rows = move->rows;
    size_t row = (move->first_byte + at) / rows.row_bytes;
    size_t column = (move->first_byte + at) % rows.row_bytes;
    for (; at < end; row++, column = 0) {
        size_t bytes = smaller(rows.row_bytes - column, end - at);
        char *host = rows.first + row * rows.pitch + column;
        if (!move->gathers)
            memcpy(host, move->staged + at, bytes);
        else if (move->bytes < LONG_MOVE_BYTES)
            memcpy(move->staged + at, host, bytes);
        else
            copy_past_cache(move->staged + at, host, bytes);
        at += bytes;
    }
}

static void run_move(struct move move) {
    size_t grain = move.bytes < LONG_MOVE_BYTES ? move.bytes : GRAIN_BYTES;
    parallel_for(move.bytes, grain, move_range, &move);
}

void gather_rows(char *staged, struct host_rows from, size_t first_byte, size_t bytes) {
    run_move((struct move){staged, from, first_byte, bytes, .gathers = true});
}

void scatter_rows(char *staged, struct host_rows to, size_t first_byte, size_t bytes) {
    run_move((struct move){staged, to, first_byte, bytes, .gathers = false});
}
