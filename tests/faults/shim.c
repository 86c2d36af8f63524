#include "shim.h"

#include <CL/cl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local struct {
    bool armed, paused;
    enum fault_kind kind;
    size_t n;
    struct trace trace;
} plan;

static atomic_long alive[OBJECT_KINDS];

void shim_arm(enum fault_kind kind, size_t n) {
    plan.armed = true;
    plan.kind = kind;
    plan.n = n;
    plan.trace = (struct trace){0};
}

struct trace shim_disarm(void) {
    plan.armed = false;
    return plan.trace;
}

void shim_pause(bool paused) {
    plan.paused = paused;
}

struct census shim_census(void) {
    struct census census;
    for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
        census.alive[kind] = alive[kind];
    return census;
}

const char *leak_since(struct census before) {
    static const char *const names[] = {"contexts", "queues",   "programs", "kernels",
                                        "buffers",  "mappings", "events",   "host blocks"};
    for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
        if (alive[kind] != before.alive[kind])
            return names[kind];
    return NULL;
}

static bool strikes(enum fault_kind kind, const char *function) {
    if (plan.kind == COMPILER_FAULT &&
        (strstr(function, "Program") || strstr(function, "GetKernel")))
        kind = COMPILER_FAULT;
    if (!plan.armed || plan.paused || plan.kind != kind)
        return false;
    for (const char *letter = function; *letter; letter++)
        plan.trace.signature = plan.trace.signature * 131 + (unsigned char)*letter;
    if (++plan.trace.calls != plan.n)
        return false;
    plan.trace.failed = function;
    return true;
}

/* Each line below that starts with one of these macros wraps a function: CMakeLists.txt reads
 * their names. `parameters` and `arguments` are lists in parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(name, type, parameters)                                                               \
    __typeof__(name) real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name);   \
    type wrap_##name parameters

#define STEP(name, parameters, arguments, on_success)                                              \
    WRAP(name, cl_int, parameters) {                                                               \
        cl_int code = strikes(OPENCL_FAULT, #name) ? CL_OUT_OF_RESOURCES : real_##name arguments;  \
        if (code == CL_SUCCESS)                                                                    \
            (on_success);                                                                          \
        return code;                                                                               \
    }
#define PLAIN(name, parameters, arguments) STEP(name, parameters, arguments, (void)0)
#define QUERY(name, type)                                                                          \
    PLAIN(name, (type object, cl_uint what, size_t room, void *to, size_t *size),                  \
          (object, what, room, to, size))
#define QUERY_ON_DEVICE(name, type)                                                                \
    PLAIN(name, (type object, cl_device_id id, cl_uint what, size_t room, void *to, size_t *size), \
          (object, id, what, room, to, size))

#define UNPACK(...) __VA_ARGS__
#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event
#define ENQUEUE(name, parameters, arguments)                                                       \
    STEP(name, (UNPACK parameters, WAITS), (UNPACK arguments, wait_count, waits, event),           \
         alive[EVENTS] += event != NULL)

#define MAKE(name, type, parameters, arguments, on_success)                                        \
    WRAP(name, type, (UNPACK parameters, cl_int * code)) {                                         \
        bool struck = strikes(OPENCL_FAULT, #name);                                                \
        type made = struck ? NULL : real_##name(UNPACK arguments, code);                           \
        if (struck && code)                                                                        \
            *code = CL_OUT_OF_HOST_MEMORY;                                                         \
        if (made)                                                                                  \
            (void)(on_success);                                                                    \
        return made;                                                                               \
    }
#define CREATE(name, type, kind, parameters, arguments)                                            \
    MAKE(name, type, parameters, arguments, alive[kind]++)
#define RETAIN(name, type, kind) STEP(name, (type object), (object), alive[kind]++)

/* Letting go never fails here, since a caller could do nothing about it. */
#define RELEASE(name, type, kind)                                                                  \
    WRAP(name, cl_int, (type object)) {                                                            \
        alive[kind]--;                                                                             \
        return real_##name(object);                                                                \
    }

#define ALLOCATE(name, parameters, arguments, is_new)                                              \
    WRAP(name, void *, parameters) {                                                               \
        bool counts = (is_new);                                                                    \
        void *block = strikes(MEMORY_FAULT, #name) ? NULL : real_##name arguments;                 \
        alive[HOST_BLOCKS] += block && counts;                                                     \
        return block;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
PLAIN(clGetPlatformIDs, (cl_uint room, cl_platform_id *to, cl_uint *count), (room, to, count))
PLAIN(clGetDeviceIDs, (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *to,
      cl_uint *count), (platform, type, room, to, count))
QUERY(clGetPlatformInfo, cl_platform_id)
QUERY(clGetDeviceInfo, cl_device_id)
QUERY(clGetContextInfo, cl_context)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetMemObjectInfo, cl_mem)
QUERY(clGetProgramInfo, cl_program)
QUERY(clGetKernelInfo, cl_kernel)
QUERY(clGetEventInfo, cl_event)
QUERY(clGetEventProfilingInfo, cl_event)
QUERY_ON_DEVICE(clGetProgramBuildInfo, cl_program)
QUERY_ON_DEVICE(clGetKernelWorkGroupInfo, cl_kernel)

CREATE(clCreateContext, cl_context, CONTEXTS, (const cl_context_properties *properties,
       cl_uint count, const cl_device_id *ids,
       void (*notify)(const char *, const void *, size_t, void *), void *user),
       (properties, count, ids, notify, user))
CREATE(clCreateCommandQueue, cl_command_queue, QUEUES, (cl_context context, cl_device_id id,
       cl_command_queue_properties properties), (context, id, properties))
WRAP(clCreateBuffer, cl_mem, (cl_context context, cl_mem_flags flags, size_t bytes, void *host,
     cl_int *code)) {
    bool struck = strikes(OPENCL_FAULT, flags & CL_MEM_USE_HOST_PTR ? WRAPPING : "clCreateBuffer");
    cl_mem made = struck ? NULL : real_clCreateBuffer(context, flags, bytes, host, code);
    if (struck && code)
        *code = CL_OUT_OF_HOST_MEMORY;
    alive[BUFFERS] += made != NULL;
    return made;
}
CREATE(clCreateImage, cl_mem, BUFFERS, (cl_context context, cl_mem_flags flags,
       const cl_image_format *format, const cl_image_desc *shape, void *host),
       (context, flags, format, shape, host))
/* It takes effect even when it is said to fail, or the queue would never move again. */
WRAP(clSetUserEventStatus, cl_int, (cl_event event, cl_int status)) {
    cl_int code = real_clSetUserEventStatus(event, status);
    return strikes(OPENCL_FAULT, "clSetUserEventStatus") ? CL_OUT_OF_RESOURCES : code;
}
CREATE(clCreateUserEvent, cl_event, EVENTS, (cl_context context), (context))
CREATE(clCreateProgramWithSource, cl_program, PROGRAMS, (cl_context context, cl_uint count,
       const char **texts, const size_t *lengths), (context, count, texts, lengths))
CREATE(clCreateProgramWithBinary, cl_program, PROGRAMS, (cl_context context, cl_uint count,
       const cl_device_id *ids, const size_t *lengths, const unsigned char **binaries,
       cl_int *codes), (context, count, ids, lengths, binaries, codes))
STEP(clCreateKernelsInProgram, (cl_program program, cl_uint room, cl_kernel *to, cl_uint *count),
     (program, room, to, count), alive[KERNELS] += to ? *count : 0)

RETAIN(clRetainContext, cl_context, CONTEXTS)
RETAIN(clRetainCommandQueue, cl_command_queue, QUEUES)
RETAIN(clRetainMemObject, cl_mem, BUFFERS)
RETAIN(clRetainEvent, cl_event, EVENTS)
RELEASE(clReleaseContext, cl_context, CONTEXTS)
RELEASE(clReleaseCommandQueue, cl_command_queue, QUEUES)
RELEASE(clReleaseProgram, cl_program, PROGRAMS)
RELEASE(clReleaseKernel, cl_kernel, KERNELS)
RELEASE(clReleaseMemObject, cl_mem, BUFFERS)
RELEASE(clReleaseEvent, cl_event, EVENTS)

PLAIN(clBuildProgram, (cl_program program, cl_uint count, const cl_device_id *ids,
      const char *options, void (*notify)(cl_program, void *), void *user),
      (program, count, ids, options, notify, user))
PLAIN(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t bytes, const void *value),
      (kernel, index, bytes, value))
PLAIN(clWaitForEvents, (cl_uint count, const cl_event *events), (count, events))
PLAIN(clFlush, (cl_command_queue queue), (queue))
PLAIN(clFinish, (cl_command_queue queue), (queue))

#define SPAN(pointer) (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, \
    size_t bytes, pointer host)
#define RECTANGLE(pointer) (cl_command_queue queue, cl_mem buffer, cl_bool blocks, \
    const size_t *at, const size_t *host_at, const size_t *extent, size_t row, size_t slice, \
    size_t host_row, size_t host_slice, pointer host)
ENQUEUE(clEnqueueReadBuffer, SPAN(void *), (queue, buffer, blocks, at, bytes, host))
ENQUEUE(clEnqueueWriteBuffer, SPAN(const void *), (queue, buffer, blocks, at, bytes, host))
ENQUEUE(clEnqueueReadBufferRect, RECTANGLE(void *),
        (queue, buffer, blocks, at, host_at, extent, row, slice, host_row, host_slice, host))
ENQUEUE(clEnqueueWriteBufferRect, RECTANGLE(const void *),
        (queue, buffer, blocks, at, host_at, extent, row, slice, host_row, host_slice, host))
ENQUEUE(clEnqueueCopyBuffer, (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at,
        size_t to_at, size_t bytes), (queue, from, to, from_at, to_at, bytes))
ENQUEUE(clEnqueueFillBuffer, (cl_command_queue queue, cl_mem buffer, const void *pattern,
        size_t pattern_bytes, size_t at, size_t bytes),
        (queue, buffer, pattern, pattern_bytes, at, bytes))
ENQUEUE(clEnqueueNDRangeKernel, (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
        const size_t *first, const size_t *items, const size_t *group),
        (queue, kernel, dimensions, first, items, group))
ENQUEUE(clEnqueueMarkerWithWaitList, (cl_command_queue queue), (queue))
MAKE(clEnqueueMapBuffer, void *, (cl_command_queue queue, cl_mem buffer, cl_bool blocks,
     cl_map_flags flags, size_t at, size_t bytes, WAITS),
     (queue, buffer, blocks, flags, at, bytes, wait_count, waits, event),
     ((void)alive[MAPPINGS]++, alive[EVENTS] += event != NULL))

ALLOCATE(malloc, (size_t bytes), (bytes), true)
ALLOCATE(calloc, (size_t count, size_t bytes), (count, bytes), true)
ALLOCATE(realloc, (void *old, size_t bytes), (old, bytes), !old)
ALLOCATE(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), true)
/* clang-format on */

WRAP(clEnqueueUnmapMemObject, cl_int, (cl_command_queue queue, cl_mem buffer, void *host, WAITS)) {
    alive[MAPPINGS]--;
    alive[EVENTS] += event != NULL;
    return real_clEnqueueUnmapMemObject(queue, buffer, host, wait_count, waits, event);
}

WRAP(free, void, (void *block)) {
    alive[HOST_BLOCKS] -= block != NULL;
    real_free(block);
}
