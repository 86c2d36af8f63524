/* Memory that CUDA and OpenCL share, through which data that is in CUDA's memory reaches bitmill
 * without passing through the host.
 *
 * CUDA's ordinary allocations cannot be shared. Copy them into such memory, or let your own kernels
 * write there, and give its buffer to any call. The two sides do not wait for each other: finish
 * CUDA's work on the memory before a call reads it, and a call's work before CUDA does.
 *
 * The library loads CUDA's driver (libcuda.so.1) when one of these functions first needs it, and
 * links nothing of CUDA. It works in the GPU's primary context, as CUDA's runtime does. The
 * thread's current context stays as it was. */
#ifndef BITMILL_CUDA_MEMORY_H
#define BITMILL_CUDA_MEMORY_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pointer to this is a cudaStream_t, or a CUstream. */
struct CUstream_st;

/* CUDA's number for a device that bitmill has described, as cudaSetDevice takes it. It is -1 if
 * CUDA does not know the device, or has no driver. */
BITMILL_API int bitmill_cuda_ordinal(const bitmill_device_info *device);

typedef struct bitmill_cuda_memory bitmill_cuda_memory;

/* Allocates at least `bytes` on the context's first device. That takes about a millisecond, so keep
 * the memory for later calls. Where the drivers cannot share memory, the status is
 * BITMILL_UNSUPPORTED. On failure `*memory` is NULL. */
BITMILL_API bitmill_status bitmill_cuda_memory_create(bitmill_context *context, size_t bytes,
                                                      bitmill_cuda_memory **memory,
                                                      bitmill_error *error);

/* Neither CUDA nor OpenCL may still be using the memory. It may outlive its context. NULL is
 * ignored. */
BITMILL_API void bitmill_cuda_memory_destroy(bitmill_cuda_memory *memory);

/* The memory as a device pointer for CUDA, and as a cl_mem, which is not retained for you. */
BITMILL_API void *bitmill_cuda_memory_pointer(const bitmill_cuda_memory *memory);
BITMILL_API struct _cl_mem *bitmill_cuda_memory_buffer(const bitmill_cuda_memory *memory);

/* These copy between the start of the memory and a pointer of CUDA's. The copy follows the earlier
 * work of `stream`, where NULL is the default stream, and is complete when the call returns. */
BITMILL_API bitmill_status bitmill_cuda_memory_write(bitmill_cuda_memory *memory, const void *from,
                                                     size_t bytes, struct CUstream_st *stream,
                                                     bitmill_error *error);
BITMILL_API bitmill_status bitmill_cuda_memory_read(const bitmill_cuda_memory *memory, void *to,
                                                    size_t bytes, struct CUstream_st *stream,
                                                    bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
