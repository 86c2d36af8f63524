/* The private fields of a bitmill_context. */
#ifndef CONTEXT_H
#define CONTEXT_H

#include "device.h"
#include "os_threads.h"
#include "scratch.h"
#include "staging.h"

#include <stdatomic.h>

/* Internally, each context has one device. An application that asks for several devices gets the
 * first device's context, which owns the other contexts of the set. */
struct context_set {
    size_t count;
    bitmill_context *members[MOST_DEVICES];
    bool has_weights; /* given by the application, and used in place of measured speeds */
    double weights[MOST_DEVICES];
};

enum product {
    BIT_PRODUCT,
    BYTE_PRODUCT,
    PRODUCT_COUNT
};

/* See upload_cache.h. */
struct upload_cache {
    os_mutex lock;
    uint64_t generation; /* never 0 */
    cl_mem buffer;
    size_t bytes, used;
};

/* The caller must hold the cache's lock, unless no call is running. */
static inline void upload_cache_empty(struct upload_cache *cache) {
    if (cache->buffer)
        clReleaseMemObject(cache->buffer);
    cache->buffer = NULL;
    cache->bytes = cache->used = 0;
    cache->generation++;
}

struct self_test;
struct trial_run;

struct bitmill_context {
    struct device device;
    bitmill_context_options options; /* its strings are valid only during creation */
    cl_context opencl;

    /* One in-order queue for all threads: with a queue each, PoCL 3.1 aborts in its
     * kernel cache. */
    cl_command_queue queue;

    /* For calls that want no report, unless the device is a CPU. Recording a command's times costs
     * an H100 three microseconds. */
    cl_command_queue untimed_queue;

    os_mutex programs_lock;
    struct program *programs;

    atomic_size_t wall_clock_laps; /* see probes.h */

    struct scratch_pool scratch;
    struct ring_pool rings;
    struct upload_cache uploads;
    cl_mem placeholder; /* what a kernel gets for an operand that is left out */

    struct context_set *set, own_set;     /* all members point to the first's own_set */
    size_t position;                      /* in the set */
    _Atomic double speeds[PRODUCT_COUNT]; /* 0 until an index needs them measured */

    /* See self_test.h. */
    const struct self_test *const *self_tests; /* ending in NULL */
    enum self_testing {
        USUAL_SELF_TESTS,
        NO_SELF_TESTS,
        AUDITED_SELF_TESTS /* with a note for each kernel that no self-test has launched */
    } self_testing;
    struct trial_run *trial; /* set only in the context of a self-test's trial */
    bitmill_context *owner;  /* owns the programs and rings: this context, except in a trial */
};

/* Implements bitmill_context_create. The self-tests are an argument, because they are defined in
 * host/ops/, which the runtime must not depend on. */
bitmill_status create_context(const bitmill_context_options *options,
                              const struct self_test *const *self_tests, bitmill_context **context,
                              bitmill_error *error);

/* A trial's context has the owner's device and no other. It has its own scratch memory and upload
 * cache, and borrows everything else from the owner. */
void open_trial_context(bitmill_context *context, bitmill_context *owner, struct trial_run *trial);
void close_trial_context(bitmill_context *context);

void context_note(const bitmill_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
