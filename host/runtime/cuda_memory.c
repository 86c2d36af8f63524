/* Sharing memory with CUDA. CUDA allocates it with its virtual memory functions and exports it as a
 * file descriptor, which OpenCL imports by the extension cl_khr_external_memory_opaque_fd.
 *
 * The library is built without CUDA's headers, and for OpenCL 1.2. So the few functions and
 * constants that it needs are declared here, and the functions are found at run time. */
#include "context.h"
#include "fork.h"
#include "os_files.h"
#include "os_process.h"
#include "os_threads.h"

#include <bitmill/cuda_memory.h>
#include <stdlib.h>
#include <string.h>

/* ---- The drivers' interfaces ---- */

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_PINNED = 1,
    CUDA_ON_DEVICE = 1,
    CUDA_FILE_DESCRIPTOR = 1,
    CUDA_READ_WRITE = 3,
    CUDA_LEAST_GRANULARITY = 0,

    OPENCL_DEVICE_UUID = 0x106A,
    OPENCL_FILE_DESCRIPTOR = 0x2060,

    UUID_BYTES = 16
};

struct cuda_location {
    int kind, ordinal;
};

/* CUmemAllocationProp. */
struct cuda_allocation {
    int kind, handle_kinds;
    struct cuda_location location;
    void *for_windows;
    unsigned char flags[8];
};

/* CUmemAccessDesc. */
struct cuda_access {
    struct cuda_location location;
    int rights;
};

/* Each function's name and parameters. All of them return 0 or the number of an error. Addresses,
 * handles of allocations, and flags have 64 bits. */
#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuInit, unsigned)                                                                            \
    F(cuGetErrorString, int, const char **)                                                        \
    F(cuDeviceGet, int *, int)                                                                     \
    F(cuDeviceGetUuid_v2, unsigned char *, int)                                                    \
    F(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    F(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    F(cuCtxPushCurrent_v2, void *)                                                                 \
    F(cuCtxPopCurrent_v2, void **)                                                                 \
    F(cuMemGetAllocationGranularity, size_t *, const struct cuda_allocation *, int)                \
    F(cuMemCreate, uint64_t *, size_t, const struct cuda_allocation *, uint64_t)                   \
    F(cuMemRelease, uint64_t)                                                                      \
    F(cuMemAddressReserve, uint64_t *, size_t, size_t, uint64_t, uint64_t)                         \
    F(cuMemAddressFree, uint64_t, size_t)                                                          \
    F(cuMemMap, uint64_t, size_t, size_t, uint64_t, uint64_t)                                      \
    F(cuMemUnmap, uint64_t, size_t)                                                                \
    F(cuMemSetAccess, uint64_t, size_t, const struct cuda_access *, size_t)                        \
    F(cuMemExportToShareableHandle, int *, uint64_t, int, uint64_t)                                \
    F(cuMemcpyAsync, uint64_t, uint64_t, size_t, struct CUstream_st *)                             \
    F(cuStreamSynchronize, struct CUstream_st *)

#define DECLARE(name, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */

static struct {
    bool is_loaded;
    CUDA_FUNCTIONS(DECLARE)
} cuda;

/* clCreateBufferWithProperties, of OpenCL 3.0. */
typedef cl_mem import_function(cl_context opencl, const cl_ulong *properties, cl_mem_flags flags,
                               size_t bytes, void *host, cl_int *code);

#define FIND(name, ...)                                                                            \
    cuda.name = __extension__(__typeof__(cuda.name)) os_find_function(driver, #name);              \
    has_all &= cuda.name != NULL;

static void load_cuda(void) {
    void *driver = os_load_library("libcuda.so.1");
    if (!driver)
        return;
    bool has_all = true;
    CUDA_FUNCTIONS(FIND)
    cuda.is_loaded = has_all && cuda.cuInit(0) == 0;
}

static bool cuda_ok(bitmill_error *error, int code, const char *function) {
    if (code == 0)
        return true;
    const char *text = NULL;
    cuda.cuGetErrorString(code, &text);
    return fail(error, code == CUDA_OUT_OF_MEMORY ? BITMILL_OUT_OF_MEMORY : BITMILL_DEVICE_FAILED,
                "CUDA's %s failed with error %d, %s", function, code, text ? text : "unknown");
}

#define CUDA(error, function, ...) cuda_ok(error, cuda.function(__VA_ARGS__), #function)

/* ---- Devices ---- */

/* The two drivers may number the GPUs in different orders, but agree on their UUIDs. */
int bitmill_cuda_ordinal(const bitmill_device_info *device) {
    static os_once_flag once = OS_ONCE_INIT;
    unsigned char wanted[UUID_BYTES], uuid[UUID_BYTES];
    if (!device || in_forked_child() ||
        clGetDeviceInfo(device->id, OPENCL_DEVICE_UUID, sizeof wanted, wanted, NULL) != CL_SUCCESS)
        return -1;
    os_once(&once, load_cuda);
    for (int ordinal = 0, gpu = 0; cuda.is_loaded && cuda.cuDeviceGet(&gpu, ordinal) == 0;
         ordinal++)
        if (cuda.cuDeviceGetUuid_v2(uuid, gpu) == 0 && !memcmp(uuid, wanted, sizeof uuid))
            return ordinal;
    return -1;
}

/* ---- Memory ---- */

/* Each field is zero until its resource has been created. */
struct bitmill_cuda_memory {
    int gpu;
    void *cuda_context;
    size_t bytes;
    uint64_t allocation, address;
    bool is_allocated, is_mapped;
    cl_mem buffer;
};

static bool enter_context(const bitmill_cuda_memory *memory, bitmill_error *error) {
    return CUDA(error, cuCtxPushCurrent_v2, memory->cuda_context);
}

static void leave_context(void) {
    cuda.cuCtxPopCurrent_v2(&(void *){NULL});
}

static bool allocate_in_cuda(bitmill_cuda_memory *memory, int ordinal, size_t bytes,
                             bitmill_error *error) {
    struct cuda_location location = {CUDA_ON_DEVICE, ordinal};
    struct cuda_allocation wanted = {CUDA_PINNED, CUDA_FILE_DESCRIPTOR, location};
    size_t granularity = 0;
    if (!CUDA(error, cuMemGetAllocationGranularity, &granularity, &wanted, CUDA_LEAST_GRANULARITY))
        return false;
    memory->bytes = round_up(larger(bytes, 1), granularity);
    memory->is_allocated = CUDA(error, cuMemCreate, &memory->allocation, memory->bytes, &wanted, 0);
    memory->is_mapped =
        memory->is_allocated &&
        CUDA(error, cuMemAddressReserve, &memory->address, memory->bytes, 0, 0, 0) &&
        CUDA(error, cuMemMap, memory->address, memory->bytes, 0, memory->allocation, 0);
    return memory->is_mapped && CUDA(error, cuMemSetAccess, memory->address, memory->bytes,
                                     &(struct cuda_access){location, CUDA_READ_WRITE}, 1);
}

static void import_into_opencl(bitmill_cuda_memory *memory, cl_context opencl,
                               bitmill_error *error) {
    import_function *import =
        __extension__(import_function *) os_find_function(NULL, "clCreateBufferWithProperties");
    if (!import) {
        fail(error, BITMILL_UNSUPPORTED, "the OpenCL loader is older than 3.0");
        return;
    }
    int file = -1;
    if (!CUDA(error, cuMemExportToShareableHandle, &file, memory->allocation, CUDA_FILE_DESCRIPTOR,
              0))
        return;
    cl_int code = CL_SUCCESS;
    memory->buffer = import(opencl, (const cl_ulong[]){OPENCL_FILE_DESCRIPTOR, (cl_ulong)file, 0},
                            CL_MEM_READ_WRITE, memory->bytes, NULL, &code);
    /* After a success, the descriptor belongs to OpenCL. */
    if (!opencl_ok(error, code, "clCreateBufferWithProperties"))
        os_close(file);
}

static void create_shared(bitmill_cuda_memory *memory, const bitmill_context *context, size_t bytes,
                          bitmill_error *error) {
    const bitmill_device_info *device = &context->device.info;
    int ordinal = bitmill_cuda_ordinal(device);
    if (ordinal < 0) {
        fail(error, BITMILL_UNSUPPORTED, "CUDA does not know the device %s, or has no driver",
             device->name);
    } else if (bytes > device->max_allocation_bytes) {
        fail(error, BITMILL_OUT_OF_MEMORY, "bytes is %zu; the device's largest allocation is %zu",
             bytes, (size_t)device->max_allocation_bytes);
    } else if (CUDA(error, cuDeviceGet, &memory->gpu, ordinal) &&
               CUDA(error, cuDevicePrimaryCtxRetain, &memory->cuda_context, memory->gpu) &&
               enter_context(memory, error)) {
        if (allocate_in_cuda(memory, ordinal, bytes, error))
            import_into_opencl(memory, context->opencl, error);
        leave_context();
    }
    /* Old drivers, and those of virtual machines, refuse one step or another. */
    if (error->status == BITMILL_DEVICE_FAILED)
        error->status = BITMILL_UNSUPPORTED;
}

bitmill_status bitmill_cuda_memory_create(bitmill_context *context, size_t bytes,
                                          bitmill_cuda_memory **memory, bitmill_error *error) {
    bitmill_error outcome = {0};
    bitmill_cuda_memory *made = NULL;
    if (!context || !memory)
        REJECT(&outcome, "%s is NULL", context ? "memory" : "context");
    else if (may_use_drivers(&outcome))
        made = allocate(&outcome, 1, sizeof *made);
    if (made)
        create_shared(made, context, bytes, &outcome);
    if (outcome.status)
        bitmill_cuda_memory_destroy(made);
    if (memory)
        *memory = outcome.status ? NULL : made;
    return conclude(&outcome, error);
}

void bitmill_cuda_memory_destroy(bitmill_cuda_memory *memory) {
    if (!memory || in_forked_child())
        return;
    if (memory->buffer)
        clReleaseMemObject(memory->buffer);
    if (memory->is_mapped)
        cuda.cuMemUnmap(memory->address, memory->bytes);
    if (memory->address)
        cuda.cuMemAddressFree(memory->address, memory->bytes);
    if (memory->is_allocated)
        cuda.cuMemRelease(memory->allocation);
    if (memory->cuda_context)
        cuda.cuDevicePrimaryCtxRelease_v2(memory->gpu);
    free(memory);
}

void *bitmill_cuda_memory_pointer(const bitmill_cuda_memory *memory) {
    return memory ? (void *)(uintptr_t)memory->address : NULL; /* NOLINT(*-no-int-to-ptr) */
}

cl_mem bitmill_cuda_memory_buffer(const bitmill_cuda_memory *memory) {
    return memory ? memory->buffer : NULL;
}

static bitmill_status copy(const bitmill_cuda_memory *memory, void *to, const void *from,
                           size_t bytes, struct CUstream_st *stream, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!memory || (bytes > 0 && (!to || !from))) {
        REJECT(&outcome, "%s is NULL", !memory ? "memory" : to ? "from" : "to");
    } else if (bytes > memory->bytes) {
        REJECT(&outcome, "bytes is %zu, but the memory has %zu", bytes, memory->bytes);
    } else if (may_use_drivers(&outcome) && enter_context(memory, &outcome)) {
        if (CUDA(&outcome, cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream))
            CUDA(&outcome, cuStreamSynchronize, stream);
        leave_context();
    }
    return conclude(&outcome, error);
}

bitmill_status bitmill_cuda_memory_write(bitmill_cuda_memory *memory, const void *from,
                                         size_t bytes, struct CUstream_st *stream,
                                         bitmill_error *error) {
    return copy(memory, bitmill_cuda_memory_pointer(memory), from, bytes, stream, error);
}

bitmill_status bitmill_cuda_memory_read(const bitmill_cuda_memory *memory, void *to, size_t bytes,
                                        struct CUstream_st *stream, bitmill_error *error) {
    return copy(memory, to, bitmill_cuda_memory_pointer(memory), bytes, stream, error);
}
