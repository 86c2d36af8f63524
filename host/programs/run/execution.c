/* Runs and times one build of a user's kernel, with guard bytes after each array. */
#include "execution.h"

#include "console.h"
#include "reports/text.h"

#include <stdlib.h>
#include <string.h>

#define TIMING_SECONDS 0.2
#define LEAST_GUARD_BYTES (4 * KIB)
#define MOST_GUARD_BYTES (256 * MIB)
#define USUAL_GROUP 256

/* An argument's memory on the device: its bytes, and then guard bytes that no kernel may change. */
struct buffer {
    cl_mem handle;
    size_t guard_bytes;
    bool needs_reset; /* before each run, since the kernel writes to it */
};

struct launch {
    const struct invocation *invocation;
    cl_command_queue queue;
    cl_kernel kernel;
    struct buffer *buffers; /* one for each argument */
};

static cl_kernel find_kernel(cl_program program, const char *wanted) {
    cl_uint count = 0;
    require_opencl(clCreateKernelsInProgram(program, 0, NULL, &count), "counting the kernels");
    cl_kernel *kernels = memory_for(count, sizeof(cl_kernel)), found = NULL;
    if (count > 0)
        require_opencl(clCreateKernelsInProgram(program, count, kernels, NULL),
                       "making the kernels");
    char names[1024] = "";
    for (cl_uint i = 0; i < count; i++) {
        char name[1024] = "";
        require_opencl(
            clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL),
            "asking for a kernel's name");
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%.80s", i ? ", " : "",
                 name);
        if (!strcmp(name, wanted))
            found = kernels[i];
        else
            clReleaseKernel(kernels[i]);
    }
    free(kernels);
    if (!found)
        quit(EXIT_USAGE, "the file has no kernel '%s'; it has %s", wanted, count ? names : "none");
    return found;
}

static struct phrase extents_phrase(const struct shape *shape) {
    struct phrase phrase = {""};
    for (unsigned axis = 0; axis < shape->rank; axis++)
        snprintf(phrase.text + strlen(phrase.text), sizeof phrase.text - strlen(phrase.text),
                 "%s%zu", axis ? "x" : "", shape->extents[axis]);
    return phrase;
}

static void ask_kernel(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what,
                       size_t bytes, void *answer) {
    require_opencl(clGetKernelWorkGroupInfo(kernel, id, what, bytes, answer, NULL),
                   "asking for the kernel's limits");
}

/* Chooses the work-group size here, because the driver could choose differently for each build. */
static void choose_group(cl_kernel kernel, cl_device_id id, struct invocation *invocation) {
    const struct shape *global = &invocation->global;
    struct shape *local = &invocation->local, required = {.rank = global->rank};
    ask_kernel(kernel, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 3 * sizeof(size_t), required.extents);
    while (required.rank < 3 && required.extents[required.rank] > 1)
        required.rank++;
    if (required.extents[0] && local->rank == 0)
        *local = required;
    if (required.extents[0] &&
        (required.rank != global->rank ||
         memcmp(local->extents, required.extents, local->rank * sizeof(size_t)) != 0))
        quit(EXIT_USAGE, "%s requires groups of %s; --global and --local must agree with that",
             invocation->kernel_name, extents_phrase(&required).text);

    size_t room = 0;
    ask_kernel(kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof room, &room);
    room = smaller(room, USUAL_GROUP);
    while (local->rank < global->rank) {
        size_t extent = larger(room, 1);
        while (extent > 1 && global->extents[local->rank] % extent != 0)
            extent--;
        local->extents[local->rank++] = extent;
        room /= extent;
    }
    for (unsigned axis = 0; axis < global->rank; axis++)
        if (global->extents[axis] % local->extents[axis] != 0)
            quit(EXIT_USAGE,
                 "--global %s is not a whole number of groups of %s; round %zu up to %zu, and let "
                 "the kernel skip the extra items",
                 extents_phrase(global).text, extents_phrase(local).text, global->extents[axis],
                 round_up(global->extents[axis], local->extents[axis]));
}

/* Some drivers end the process if a group takes more local memory than there is. */
static void check_local_memory(cl_kernel kernel, cl_device_id id,
                               const struct invocation *invocation) {
    cl_ulong needed = 0, available = 0;
    ask_kernel(kernel, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof needed, &needed);
    require_opencl(
        clGetDeviceInfo(id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof available, &available, NULL),
        "asking for the device's local memory");
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (invocation->arguments[i].kind == LOCAL_ARGUMENT)
            needed = size_sum(needed, argument_bytes(&invocation->arguments[i]));
    if (needed > available)
        quit(EXIT_USAGE, "%s takes %s of local memory; the device has %s", invocation->kernel_name,
             format_bytes(needed).text, format_bytes(available).text);
}

/* Each buffer has its own guard value, so that a copy from one guard to another is detected. */
static unsigned char guard_value(size_t index) {
    return (unsigned char)(0xA5 + 2 * index);
}

static void fill(const struct launch *launch, cl_mem buffer, unsigned char value, size_t first,
                 size_t bytes) {
    if (bytes > 0)
        require_opencl(
            clEnqueueFillBuffer(launch->queue, buffer, &value, 1, first, bytes, 0, NULL, NULL),
            "filling a buffer");
}

static void reset_buffers(void *state) {
    const struct launch *launch = state;
    for (size_t i = 0; i < launch->invocation->argument_count; i++) {
        const struct argument *argument = &launch->invocation->arguments[i];
        const struct buffer *buffer = &launch->buffers[i];
        if (!buffer->needs_reset)
            continue;
        if (argument->array.data && argument->array.count > 0)
            require_opencl(clEnqueueWriteBuffer(launch->queue, buffer->handle, CL_TRUE, 0,
                                                argument_bytes(argument), argument->array.data, 0,
                                                NULL, NULL),
                           "uploading an array");
        else
            fill(launch, buffer->handle, 0, 0, argument_bytes(argument));
    }
    require_opencl(clFinish(launch->queue), "preparing the arrays");
}

/* Most overruns come from having more work-items than elements, so the guard has room for one
 * element per work-item. */
static void create_buffer(cl_context context, const bitmill_device_info *device,
                          const struct launch *launch, size_t index) {
    const struct argument *argument = &launch->invocation->arguments[index];
    struct buffer *buffer = &launch->buffers[index];
    size_t bytes = argument_bytes(argument);
    if (bytes >= device->max_allocation_bytes)
        quit(EXIT_USAGE, "'%s' takes %s; the device's largest buffer is %s", argument->text,
             format_bytes(bytes).text, format_bytes(device->max_allocation_bytes).text);
    size_t reach =
        size_product(shape_count(&launch->invocation->global), argument->array.type.bytes);
    size_t guard = smaller(larger(reach, bytes) - bytes, MOST_GUARD_BYTES) + LEAST_GUARD_BYTES;
    /* Constant memory is too small for a guard. */
    buffer->guard_bytes =
        argument->is_constant ? bytes == 0 : smaller(guard, device->max_allocation_bytes - bytes);
    cl_int code = CL_SUCCESS;
    buffer->handle =
        clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + buffer->guard_bytes, NULL, &code);
    require_opencl(code, "creating a buffer");
    fill(launch, buffer->handle, guard_value(index), bytes, buffer->guard_bytes);
    buffer->needs_reset = true;
}

static void set_argument(const struct launch *launch, size_t index) {
    const struct argument *argument = &launch->invocation->arguments[index];
    cl_int code = argument->kind == BUFFER_ARGUMENT
                      ? clSetKernelArg(launch->kernel, (cl_uint)index, sizeof(cl_mem),
                                       &launch->buffers[index].handle)
                      : clSetKernelArg(launch->kernel, (cl_uint)index, argument_bytes(argument),
                                       argument->array.data);
    if (code == CL_INVALID_ARG_SIZE)
        quit(EXIT_USAGE, "argument %zu is '%s', whose size differs from its parameter's", index + 1,
             argument->text);
    require_opencl(code, "setting an argument");
}

/* Returns the device's time, or 0 if the driver reports none. */
static double launch_once(void *state) {
    const struct launch *launch = state;
    const struct invocation *invocation = launch->invocation;
    cl_event event = NULL;
    cl_int code = clEnqueueNDRangeKernel(launch->queue, launch->kernel, invocation->global.rank,
                                         NULL, invocation->global.extents,
                                         invocation->local.extents, 0, NULL, &event);
    if (code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE)
        quit(EXIT_USAGE, "the device cannot run %s in groups of %s; pass a smaller --local",
             invocation->kernel_name, extents_phrase(&invocation->local).text);
    require_opencl(code, "launching the kernel");
    require_opencl(clWaitForEvents(1, &event), "running the kernel");
    cl_ulong start = 0, end = 0;
    bool is_timed =
        !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) &&
        !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    return is_timed && end > start ? (double)(end - start) * 1e-9 : 0;
}

/* Returns a buffer's contents, or exits if its guard bytes were changed. */
static void *download(const struct launch *launch, size_t index) {
    const struct argument *argument = &launch->invocation->arguments[index];
    const struct buffer *buffer = &launch->buffers[index];
    size_t bytes = argument_bytes(argument), whole = bytes + buffer->guard_bytes;
    unsigned char *contents = memory_for(whole, 1);
    require_opencl(clEnqueueReadBuffer(launch->queue, buffer->handle, CL_TRUE, 0, whole, contents,
                                       0, NULL, NULL),
                   "downloading an array");
    for (size_t at = bytes; at < whole; at++)
        if (contents[at] != guard_value(index))
            quit(EXIT_WRONG, "%s wrote to element %zu of '%s', which has only %zu",
                 launch->invocation->kernel_name, at / argument->array.type.bytes, argument->text,
                 argument->array.count);
    return contents;
}

static struct execution run_and_time(struct launch *launch) {
    const struct invocation *invocation = launch->invocation;
    struct execution execution = {memory_for(invocation->argument_count, sizeof(void *))};
    reset_buffers(launch);
    double start = wall_seconds(), seconds = launch_once(launch);
    execution.timing = (struct timing){1, seconds > 0 ? seconds : wall_seconds() - start,
                                       .by_wall_clock = seconds == 0};
    for (size_t i = 0; i < invocation->argument_count; i++) {
        const struct argument *argument = &invocation->arguments[i];
        const void *before = argument->array.data;
        void *after = execution.results[i] = argument->is_writable ? download(launch, i) : NULL;
        launch->buffers[i].needs_reset =
            after && (!before || memcmp(before, after, argument_bytes(argument)) != 0);
    }
    if (!invocation->once)
        execution.timing = time_with_resets(reset_buffers, launch_once, launch, TIMING_SECONDS);
    return execution;
}

struct execution execute(cl_context context, const bitmill_device_info *device, cl_program program,
                         struct invocation *invocation) {
    size_t count = invocation->argument_count;
    struct launch launch = {invocation, .kernel = find_kernel(program, invocation->kernel_name),
                            .buffers = memory_for(count, sizeof *launch.buffers)};
    check_arguments(launch.kernel, invocation->kernel_name, invocation->arguments, count);
    choose_group(launch.kernel, device->id, invocation);
    /* NVIDIA's driver allows more local memory than it reports, and itself rejects too much. */
    if (!device->ptx)
        check_local_memory(launch.kernel, device->id, invocation);
    cl_int code = CL_SUCCESS;
    launch.queue = clCreateCommandQueue(context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    require_opencl(code, "creating a queue");
    for (size_t i = 0; i < count; i++) {
        if (invocation->arguments[i].kind == BUFFER_ARGUMENT)
            create_buffer(context, device, &launch, i);
        set_argument(&launch, i);
    }

    struct execution execution = run_and_time(&launch);

    for (size_t i = 0; i < count; i++)
        if (launch.buffers[i].handle)
            clReleaseMemObject(launch.buffers[i].handle);
    free(launch.buffers);
    clReleaseCommandQueue(launch.queue);
    clReleaseKernel(launch.kernel);
    return execution;
}

void execution_free(struct execution *execution, const struct invocation *invocation) {
    for (size_t i = 0; execution->results && i < invocation->argument_count; i++)
        free(execution->results[i]);
    free(execution->results);
}
