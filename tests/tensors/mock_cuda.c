/* A mock of CUDA's driver, and of the part of OpenCL that imports its memory. It comes before the
 * OpenCL loader. Shared memory is a file in RAM, which each side maps for itself.
 *
 * It is as unkind as the real driver may be. A copy happens only when its stream is waited for, new
 * memory holds garbage, and a copy needs a current context. It serves one thread at a time. */
#include "mock_cuda.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

/* Neither header that declares these is at hand: CUDA's, or that of OpenCL 3.0. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    INVALID_VALUE = 1,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    GRANULARITY = 2 << 20,
    MOST_PENDING = 16
};

struct mock_cuda mock_cuda;

static int current_contexts, live_allocations;

static struct pending {
    uint64_t to, from;
    size_t bytes;
    void *stream;
} pending[MOST_PENDING];
static size_t pending_count;

static void *on_host(uint64_t address) {
    return (void *)(uintptr_t)(address - DEVICE_TAG); /* NOLINT(*-no-int-to-ptr) */
}

/* The error of a call that is due to fail, or 0. */
static int due_fault(void) {
    bool strikes = mock_cuda.calls_until_fault > 0 && --mock_cuda.calls_until_fault == 0;
    return strikes ? (int)mock_cuda.fault : 0;
}

/* For a call that makes an object if it succeeds. */
static int make_object(bool is_valid) {
    int code = is_valid ? due_fault() : INVALID_VALUE;
    mock_cuda.objects += code == 0;
    return code;
}

static int drop_object(void) {
    mock_cuda.objects--;
    return 0;
}

/* ---- Devices and contexts ---- */

int cuInit(unsigned flags) {
    return flags ? INVALID_VALUE : 0;
}

int cuGetErrorString(int code, const char **text) {
    *text = code == 2 ? "out of memory" : "a mocked fault";
    return 0;
}

int cuDeviceGet(int *gpu, int ordinal) {
    *gpu = ordinal;
    return ordinal < 2 ? 0 : INVALID_DEVICE;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int gpu) {
    memset(uuid, 'a' + gpu, CL_UUID_SIZE_KHR);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int gpu) {
    int code = make_object(gpu == SHARED_GPU);
    if (code == 0)
        *context = &current_contexts;
    return code;
}

int cuDevicePrimaryCtxRelease_v2(int gpu) {
    return gpu == SHARED_GPU ? drop_object() : INVALID_DEVICE;
}

int cuCtxPushCurrent_v2(const void *context) {
    int code = make_object(context == &current_contexts);
    current_contexts += code == 0;
    return code;
}

int cuCtxPopCurrent_v2(void **context) {
    *context = &current_contexts;
    current_contexts--;
    return drop_object();
}

/* ---- Memory. An allocation's handle is its file's descriptor. ---- */

/* The first words of the properties are the kind of memory, of handle and of place, and the GPU. */
static bool asks_for_shared_memory(const int *properties) {
    return !memcmp(properties, (const int[]){1, 1, 1, SHARED_GPU}, 4 * sizeof(int));
}

int cuMemGetAllocationGranularity(size_t *bytes, const int *properties, int option) {
    *bytes = GRANULARITY;
    return asks_for_shared_memory(properties) && option == 0 ? due_fault() : INVALID_VALUE;
}

int cuMemCreate(uint64_t *handle, size_t bytes, const int *properties, uint64_t flags) {
    int code =
        make_object(bytes % GRANULARITY == 0 && asks_for_shared_memory(properties) && !flags);
    if (code)
        return code;
    mock_cuda.allocations++;
    live_allocations++;
    *handle = (uint64_t)memfd_create("mock CUDA", 0);
    return ftruncate((int)*handle, (off_t)bytes);
}

int cuMemRelease(uint64_t handle) {
    close((int)handle);
    live_allocations--;
    return drop_object();
}

int cuMemAddressReserve(uint64_t *address, size_t bytes, size_t alignment, uint64_t hint,
                        uint64_t flags) {
    int code = make_object(!alignment && !hint && !flags);
    if (code == 0)
        *address = DEVICE_TAG +
                   (uintptr_t)mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return code;
}

int cuMemAddressFree(uint64_t address, size_t bytes) {
    munmap(on_host(address), bytes);
    return drop_object();
}

int cuMemMap(uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags) {
    int code = make_object(!offset && !flags);
    if (code == 0 && mmap(on_host(address), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle,
                          0) == MAP_FAILED)
        abort();
    return code;
}

int cuMemUnmap(uint64_t address, size_t bytes) {
    mprotect(on_host(address), bytes, PROT_NONE);
    return drop_object();
}

int cuMemSetAccess(uint64_t address, size_t bytes, const int *access, size_t count) {
    bool is_valid = count == 1 && !memcmp(access, (const int[]){1, SHARED_GPU, 3}, 3 * sizeof(int));
    int code = is_valid ? due_fault() : INVALID_VALUE;
    if (code == 0 && mprotect(on_host(address), bytes, PROT_READ | PROT_WRITE) == 0)
        memset(on_host(address), 0xFF, bytes);
    return code;
}

int cuMemExportToShareableHandle(int *file, uint64_t handle, int kind, uint64_t flags) {
    int code = kind == 1 && !flags ? due_fault() : INVALID_VALUE;
    if (code == 0)
        *file = dup((int)handle);
    return code;
}

/* ---- Streams ---- */

void mock_cuda_enqueue(uint64_t to, uint64_t from, size_t bytes, void *stream) {
    if (pending_count == MOST_PENDING)
        abort();
    pending[pending_count++] = (struct pending){to, from, bytes, stream};
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, void *stream) {
    int code = current_contexts ? due_fault() : INVALID_CONTEXT;
    if (code == 0) {
        mock_cuda_enqueue(to, from, bytes, stream);
        mock_cuda.bytes_copied += (long)bytes;
    }
    return code;
}

int cuStreamSynchronize(const void *stream) {
    size_t kept = 0;
    for (const struct pending *copy = pending; copy < pending + pending_count; copy++) {
        if (copy->stream == stream)
            memcpy(on_host(copy->to), on_host(copy->from), copy->bytes);
        else
            pending[kept++] = *copy;
    }
    pending_count = kept;
    return due_fault();
}

/* ---- OpenCL. Parameters are named as in cl.h. ---- */

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    if (param_name != CL_DEVICE_UUID_KHR)
        return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    cl_platform_id platform = NULL;
    cl_device_id first = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    memset(param_value, device == first ? 'a' + SHARED_GPU : 'z', param_value_size);
    return CL_SUCCESS;
}

struct mapping {
    void *start;
    size_t bytes;
};

static void unmap(cl_mem buffer, void *user) {
    struct mapping *mapping = user;
    (void)buffer;
    munmap(mapping->start, mapping->bytes);
    free(mapping);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong *properties,
                                    cl_mem_flags flags, size_t size, const void *host_ptr,
                                    cl_int *errcode_ret) {
    *errcode_ret = CL_INVALID_PROPERTY;
    if (properties[0] != 0x2060 || properties[2] != 0 || host_ptr || due_fault())
        return NULL;
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        abort();
    int file = (int)properties[1];
    *mapping =
        (struct mapping){mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size};
    close(file);
    cl_mem buffer = REAL(clCreateBuffer)(context, flags | CL_MEM_USE_HOST_PTR, size, mapping->start,
                                         errcode_ret);
    clSetMemObjectDestructorCallback(buffer, unmap, mapping);
    return buffer;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
    if (!mock_cuda.room_bytes || live_allocations == 0 || size <= (size_t)mock_cuda.room_bytes)
        return REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
    if (errcode_ret)
        *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
    mock_cuda.bytes_across_bus += (long)size;
    return REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset, size, ptr,
                                     num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
    mock_cuda.bytes_across_bus += (long)size;
    return REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size, ptr,
                                      num_events_in_wait_list, event_wait_list, event);
}
