/* Running and timing one build of a user's kernel. A failure ends the program. */
#ifndef RUN_EXECUTION_H
#define RUN_EXECUTION_H

#include "arguments.h"
#include "harness.h"

/* The launch that the command line asks for, which is the same for both builds. */
struct invocation {
    const char *kernel_name;
    struct shape global;
    struct shape local; /* of rank 0 until it is chosen, if the user gave none */
    struct argument *arguments;
    size_t argument_count;
    bool once; /* run once, and use that run's time */
};

struct execution {
    /* For each argument, the buffer's contents after one run; NULL if the kernel cannot write it.
     */
    void **results;
    struct timing timing;
};

/* Checks the arguments against the kernel, and chooses a group size if the invocation has none. */
struct execution execute(cl_context context, const bitmill_device_info *device, cl_program program,
                         struct invocation *invocation);

void execution_free(struct execution *execution, const struct invocation *invocation);

#endif
