/* Recording what went wrong. Inside the library an error is never NULL, and the first failure
 * stays in it, so a run of steps needs only one test at its end. */
#ifndef FAILURE_H
#define FAILURE_H

#include "basics.h"

#include <CL/cl.h>
#include <bitmill/context.h>

/* Records a failure unless one is there already. Returns false. */
bool fail(bitmill_error *error, bitmill_status status, const char *format, ...) PRINTF_LIKE(3, 4);

#define REJECT(error, ...) fail(error, BITMILL_INVALID_ARGUMENT, __VA_ARGS__)

/* Whether an OpenCL call succeeded. Records the failure if not. */
bool opencl_ok(bitmill_error *error, cl_int code, const char *function);

#define OPENCL(error, function, ...) opencl_ok(error, function(__VA_ARGS__), #function)

/* If a device caused the failure, puts the device's name before the message, unless it is there. */
void blame_device(const bitmill_device_info *device, bitmill_error *error);

/* Zeroed memory, or NULL with the failure recorded. */
void *allocate(bitmill_error *error, size_t count, size_t size);

/* Ends a public function: copies the outcome to the caller's `error`, if there is one. */
bitmill_status conclude(const bitmill_error *outcome, bitmill_error *error);

/* Copy a struct that starts with `struct_size` from or to a caller, who may have been compiled
 * against an older or a newer release. */
bool import_struct(void *ours, size_t size, const void *theirs, const char *name,
                   bitmill_error *error);
bool export_struct(const void *ours, size_t size, void *theirs, const char *name,
                   bitmill_error *error);

/* Whether the caller set a plausible `struct_size`. */
bool struct_is_sized(const void *theirs, const char *name, bitmill_error *error);

#endif
