/* The inside of a bitmill_context. */
#ifndef CONTEXT_H
#define CONTEXT_H

#include "device.h"
#include "scratch.h"

#include <pthread.h>

struct bitmill_context {
    struct device device;
    bitmill_context_options options;
    cl_context opencl;

    /* One in-order queue for all threads: with a queue each, PoCL 3.1 aborts in its
     * kernel cache. */
    cl_command_queue queue;

    pthread_mutex_t programs_lock;
    struct program *programs;

    /* The last variant to give way after a failed build, so that a loop of calls says it once. */
    _Atomic(const struct variant *) gave_way;

    struct scratch_pool scratch;
    cl_mem placeholder; /* what a kernel gets for an operand that is left out */
};

void context_note(const bitmill_context *context, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
