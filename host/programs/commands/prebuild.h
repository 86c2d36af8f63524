/* Compiles variants on spare cores, ahead of the checks that will need them. */
#ifndef PREBUILD_H
#define PREBUILD_H

#include "options.h"
#include "os_threads.h"
#include "variants.h"

#include <stdatomic.h>

struct prebuild {
    bitmill_context *context;
    const struct options *options;
    bool (*is_wanted)(const struct options *options, const struct operation *operation,
                      const struct variant *variant);

    atomic_size_t taken; /* builds that some thread has claimed */
    size_t thread_count;
    os_thread threads[12];
};

/* Build failures are ignored here, and are reported when the variant is checked. */
void prebuild_start(struct prebuild *prebuild);
void prebuild_finish(struct prebuild *prebuild);

#endif
