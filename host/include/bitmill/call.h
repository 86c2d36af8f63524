/* What all operations share: where their operands live, and how one call runs.
 *
 * A call blocks until its results are in place, unless it is given a queue and all its operands are
 * buffers: then it only enqueues, and does not flush the queue. Host memory of any size is
 * processed in chunks, and is never touched after the call returns. Kernels are compiled by the
 * first call that needs them.
 *
 * An output may not overlap an input unless its operation says so. An empty problem succeeds, and
 * an operand of no bytes may be left zero. */
#ifndef BITMILL_CALL_H
#define BITMILL_CALL_H

#include <bitmill/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pointers to these are OpenCL's cl_mem, cl_command_queue and cl_event. */
struct _cl_mem;
struct _cl_command_queue;
struct _cl_event;

/* Set `host` or `buffer`, not both. The data starts `offset` bytes in; in a buffer, that must be
 * a multiple of the element size. These two structs will not grow. */
typedef struct bitmill_input {
    const void *host;
    struct _cl_mem *buffer;
    size_t offset;
} bitmill_input;

typedef struct bitmill_output {
    void *host;
    struct _cl_mem *buffer;
    size_t offset;
} bitmill_output;

/* Set `struct_size`; a successful call fills in the rest. */
typedef struct bitmill_report {
    size_t struct_size;
    const char *variant;     /* the variant that ran; the text is static */
    double build_seconds;    /* compiling kernels */
    double transfer_seconds; /* copying host operands to and from the device */
    double device_seconds;   /* first launch to last; 0 if the call did not block */
    char plan[128];          /* how a search was done, in words; empty for other operations */
} bitmill_report;

/* Optional settings for one call. NULL in its place means all the defaults. */
typedef struct bitmill_call {
    size_t struct_size;

    /* Runs the variant of this name, or fails with the reason. Default: the best for the device and
     * the problem. */
    const char *variant;

    /* Your queue on the context's device, in order or not. Default: the context's own. */
    struct _cl_command_queue *queue;

    /* Events that must complete before any operand is touched. */
    size_t wait_count;
    struct _cl_event *const *wait_list;

    /* Receives one event that completes after all of the call's work. You release it. It is NULL on
     * failure. */
    struct _cl_event **event;

    bitmill_report *report;

    /* Receives the fraction that is done, on the calling thread. The fraction never falls, and ends
     * at 1. The callback runs at least every 0.2 s, except while a kernel compiles, while the call
     * waits for your own commands, or on a slow emulated device.
     *
     * Returning false ends the call with BITMILL_CANCELLED, and leaves its outputs partly written.
     * The callback must not call bitmill. A call that has this callback always blocks. */
    bool (*on_progress)(void *user, double fraction);
    void *user;
} bitmill_call;

#ifdef __cplusplus
}
#endif
#endif
