/* Stands between bitmill and OpenCL, and between bitmill and the allocator, by the linker's --wrap.
 * It fails one chosen call and counts what is alive. The driver's own calls do not pass through. */
#ifndef SHIM_H
#define SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum fault_kind {
    OPENCL_FAULT,
    MEMORY_FAULT,
    COMPILER_FAULT, /* only in the OpenCL calls that build a program and find its kernels */
};

/* A trace's name for a clCreateBuffer over the caller's memory. */
#define WRAPPING "wrapping host memory"

/* What this thread did between shim_arm and shim_disarm. */
struct trace {
    size_t calls;       /* of the armed kind */
    uint64_t signature; /* differs if the functions or their order did */
    const char *failed; /* the function that was made to fail, or NULL */
};

/* Fails this thread's n-th call of the kind, counting from 1. With 0 it only traces. */
void shim_arm(enum fault_kind kind, size_t n);
struct trace shim_disarm(void);

/* Lets the test's own calls, in a callback, pass uncounted. */
void shim_pause(bool paused);

enum object_kind {
    CONTEXTS,
    QUEUES,
    PROGRAMS,
    KERNELS,
    BUFFERS,
    MAPPINGS,
    EVENTS,
    HOST_BLOCKS,
    OBJECT_KINDS
};

/* The references that are held, by all threads. */
struct census {
    long alive[OBJECT_KINDS];
};

struct census shim_census(void);

/* The name of a kind whose count has changed since `before`, or NULL. */
const char *leak_since(struct census before);

#endif
