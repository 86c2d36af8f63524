/* The inside of a bitmill_context. */
#ifndef CONTEXT_H
#define CONTEXT_H

#include "device.h"
#include "scratch.h"
#include "staging.h"

#include <pthread.h>
#include <stdatomic.h>

struct bitmill_context {
    struct device device;
    bitmill_context_options options;
    cl_context opencl;

    /* One in-order queue for all threads: with a queue each, PoCL 3.1 aborts in its
     * kernel cache. */
    cl_command_queue queue;

    pthread_mutex_t programs_lock;
    struct program *programs;

    atomic_size_t wall_clock_laps; /* see probes.h */

    struct scratch_pool scratch;
    struct ring_pool rings;
    cl_mem placeholder; /* what a kernel gets for an operand that is left out */
};

void context_note(const bitmill_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
