/* What tests can set and see of the mock of CUDA's driver. mock_cupy.py mirrors the struct. */
#ifndef MOCK_CUDA_H
#define MOCK_CUDA_H

#include <stddef.h>
#include <stdint.h>

/* A device pointer is a host address plus this, so the host crashes if it follows one. */
#define DEVICE_TAG ((uint64_t)1 << 62)

/* Of two GPUs, the one that is the first OpenCL platform's first device. */
#define SHARED_GPU 1

struct mock_cuda {
    long calls_until_fault; /* counts down, and the call that brings it to 0 fails */
    long fault;             /* with this error */
    long room_bytes; /* if not 0, OpenCL's own buffers may be no larger while any is shared */

    long objects;      /* allocations, addresses, mappings and contexts that are held or current */
    long allocations;  /* made so far */
    long bytes_copied; /* by CUDA */
    long bytes_across_bus; /* that OpenCL read or wrote for the host */
};

extern struct mock_cuda mock_cuda;

/* Enqueues a copy between device pointers, as a caller's own kernel would write. */
void mock_cuda_enqueue(uint64_t to, uint64_t from, size_t bytes, void *stream);

#endif
