/* Compiled programs, built on first use and kept for the life of the context. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include "context.h"
#include "variants.h"

enum {
    MOST_KERNELS = 12
};

struct program {
    struct program *next;
    const struct variant *variant;
    unsigned flavor;
    struct geometry geometry;
    cl_program handle;
    char *ptx;
    bitmill_error build_error; /* a source that did not compile is not tried again */

    /* Held while building, and from setting a kernel's arguments until it is enqueued. */
    pthread_mutex_t lock;
    cl_uint kernel_count;
    cl_kernel kernels[MOST_KERNELS];
    char kernel_names[MOST_KERNELS][40];
};

/* NULL on failure. */
struct program *program_get(bitmill_context *context, const struct operation *operation,
                            const struct variant *variant, unsigned flavor, bitmill_error *error);

cl_kernel program_kernel(const struct program *program, const char *name);

void programs_destroy(struct program *list);

#endif
