/* Devices, and the context that holds their compiled kernels and scratch memory. */
#ifndef BITMILL_CONTEXT_H
#define BITMILL_CONTEXT_H

#include <bitmill/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pointers to these are OpenCL's cl_context and cl_device_id. Naming the structs spares callers
 * who never touch OpenCL its headers. */
struct _cl_context;
struct _cl_device_id;

typedef enum bitmill_device_type {
    BITMILL_DEVICE_OTHER = 0,
    BITMILL_DEVICE_CPU = 1,
    BITMILL_DEVICE_GPU = 2,
} bitmill_device_type;

/* Set `struct_size`; the library fills in the rest. Longer driver strings are cut short. */
typedef struct bitmill_device_info {
    size_t struct_size;
    char index[24]; /* "platform:device" as `clinfo -l` numbers them; empty for a sub-device */
    char name[256];
    char vendor[256];
    char platform[256];
    char driver[256];
    bitmill_device_type type;
    unsigned compute_units;
    unsigned compute_capability; /* NVIDIA's, as 90 for 9.0; otherwise 0 */
    bool ptx;                    /* inline PTX can be compiled for it */
    bool unified_memory;         /* it computes in the host's memory */
    uint64_t memory_bytes;
    uint64_t max_allocation_bytes;
    uint64_t cache_bytes; /* as reported, which on GPUs is often too little */
    struct _cl_device_id *id;

    /* Why bitmill never chooses this device by itself; empty if it may. Other fields can then be
     * empty too. Naming such a device gives BITMILL_NO_DEVICE, unless small problems still work on
     * it. */
    char problem[256];
} bitmill_device_info;

/* Counts the devices of all platforms. Having none is a success. */
BITMILL_API bitmill_status bitmill_device_count(size_t *count, bitmill_error *error);

/* Describes the device at `position`, which is below the count of bitmill_device_count. */
BITMILL_API bitmill_status bitmill_device_describe(size_t position, bitmill_device_info *info,
                                                   bitmill_error *error);

/* One run of the driver's compiler. The strings last until the callback returns. */
typedef struct bitmill_build {
    size_t struct_size;
    const char *name; /* for bitmill's own kernels, usable as a file name */
    const char *source;
    const char *options;
    const char *log; /* may hold warnings after a success */
    const char *ptx; /* the PTX that NVIDIA's driver generated; otherwise NULL */
    bool succeeded;
    double seconds;
} bitmill_build;

typedef struct bitmill_context_options {
    size_t struct_size;

    /* "0:1", "cpu", "gpu", or part of a name in any case. No match is BITMILL_NO_DEVICE, and a
     * name that matches several is BITMILL_INVALID_ARGUMENT. Default: the environment's
     * BITMILL_DEVICE, else the strongest GPU, else the CPU. */
    const char *device;

    /* Adopts your context, which is retained, in place of choosing a device. `opencl_device`
     * defaults to the context's first. */
    struct _cl_context *opencl_context;
    struct _cl_device_id *opencl_device;

    bool portable; /* compile no vendor code: neither PTX nor a CPU's own instructions */

    /* Optional callbacks. They run on the thread of the call that causes them, perhaps on several
     * threads at once, and must not call bitmill. A note is one line, such as why a variant was
     * replaced by another. */
    void (*on_note)(void *user, const char *note);
    void (*on_build)(void *user, const bitmill_build *build);
    void *user;

    /* In place of `device`: several devices, among which every index divides its rows. "all", or a
     * list such as "0:0,0:1", in which "gpu" or "cpu" stands for all of that kind, the strongest
     * first. Rows are divided by each device's memory and measured speed, or by weights, as in
     * "0:0=3,0:1=1". Other operations run on the first device, and your buffers and queues belong
     * to it. */
    const char *devices;
} bitmill_context_options;

/* Any number of threads may share a context. Contexts share nothing but a pool of up to 16 host
 * threads, which ends with the last context.
 *
 * No driver survives fork. Once a process has listed devices or made a context, calls in its child
 * give BITMILL_DEVICE_FAILED, and those that only destroy or trim do nothing. The calls on index
 * files that take no context still work. */
typedef struct bitmill_context bitmill_context;

/* `options` may be NULL. On failure `*context` is NULL. */
BITMILL_API bitmill_status bitmill_context_create(const bitmill_context_options *options,
                                                  bitmill_context **context, bitmill_error *error);

/* No call may be running on the context. Work that is only enqueued still completes. NULL is
 * ignored. */
BITMILL_API void bitmill_context_destroy(bitmill_context *context);

/* Describes the context's first device. */
BITMILL_API bitmill_status bitmill_context_device(const bitmill_context *context,
                                                  bitmill_device_info *info, bitmill_error *error);

/* 1, unless `devices` named more. */
BITMILL_API size_t bitmill_context_device_count(const bitmill_context *context);

/* Describes the context's device at `position`, which is below bitmill_context_device_count(). */
BITMILL_API bitmill_status bitmill_context_device_at(const bitmill_context *context,
                                                     size_t position, bitmill_device_info *info,
                                                     bitmill_error *error);

/* The cl_context in which to create your buffers and queues. It is not retained for you. */
BITMILL_API struct _cl_context *bitmill_context_opencl(const bitmill_context *context);

/* Frees the memory that the context keeps between calls. Scratch buffers take at most a sixteenth
 * of the device's memory. Pinned host memory takes at most 128 MiB for each of the calls that have
 * run at the same time. */
BITMILL_API void bitmill_context_trim(bitmill_context *context);

#ifdef __cplusplus
}
#endif
#endif
