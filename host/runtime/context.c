#include "context.h"

#include "fork.h"
#include "program.h"
#include "setup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void note_fault(void *context, const char *line) {
    context_note(context, "%s", line);
}

/* Without any device, the faults of the set-up are the error. */
static void add_fault(void *user, const char *line) {
    bitmill_error *error = user;
    size_t used = strlen(error->message);
    if (used == 0)
        fail(error, BITMILL_NO_DEVICE, "no OpenCL device: %s", line);
    else
        snprintf(error->message + used, sizeof error->message - used, "; also, %s", line);
}

/* Says what may have kept a GPU out of the choice. */
static void explain_missing_gpu(bitmill_context *context, const struct device *devices,
                                size_t count) {
    diagnose_idle_gpu((struct listener){note_fault, context});
    for (const struct device *device = devices; device < devices + count; device++)
        if (device->info.problem[0] && device->info.type != BITMILL_DEVICE_CPU)
            context_note(context, "device %s (%s) is passed over: %s", device->info.index,
                         device->info.name, device->info.problem);
}

static const struct device *choose_device(bitmill_context *context, const struct device *devices,
                                          size_t count, bitmill_error *error) {
    const char *spec = context->options.device ? context->options.device : getenv("BITMILL_DEVICE");
    if (count == 0)
        diagnose_setup((struct listener){add_fault, error});
    const struct device *chosen = device_select(devices, count, spec, error);
    if (count == 0 || !context->options.on_note)
        return chosen;
    if (error->status == BITMILL_NO_DEVICE)
        diagnose_setup((struct listener){note_fault, context});
    bool by_default = !spec || !*spec;
    if (chosen && by_default && chosen->info.type != BITMILL_DEVICE_GPU)
        explain_missing_gpu(context, devices, count);
    return chosen;
}

static bool open_device(bitmill_context *context, bitmill_error *error) {
    if (context->options.opencl_device)
        return REJECT(error, "options->opencl_device is set; it needs options->opencl_context");
    size_t count = 0;
    struct device *devices = device_list(&count, error);
    const struct device *chosen = devices ? choose_device(context, devices, count, error) : NULL;
    if (chosen) {
        cl_int code = CL_SUCCESS;
        context->device = *chosen;
        /* With a platform property, the loader would refuse a driver that is not registered. */
        context->opencl = clCreateContext(NULL, 1, &chosen->info.id, NULL, NULL, &code);
        opencl_ok(error, code, "clCreateContext");
    }
    free(devices);
    return !error->status;
}

static cl_device_id first_device(cl_context opencl, bitmill_error *error) {
    size_t bytes = 0;
    if (!OPENCL(error, clGetContextInfo, opencl, CL_CONTEXT_DEVICES, 0, NULL, &bytes))
        return NULL;
    cl_device_id *ids = allocate(error, bytes, 1), first = NULL;
    if (ids && OPENCL(error, clGetContextInfo, opencl, CL_CONTEXT_DEVICES, bytes, ids, NULL))
        first = ids[0];
    free(ids);
    return first;
}

static bool adopt_device(bitmill_context *context, bitmill_error *error) {
    const bitmill_context_options *options = &context->options;
    if (options->device)
        return REJECT(error, "options->device is '%s'; leave it NULL when adopting a context",
                      options->device);
    cl_device_id id = options->opencl_device ? options->opencl_device
                                             : first_device(options->opencl_context, error);
    if (!id || !device_describe(id, &context->device, error) ||
        !device_admit(&context->device, error) ||
        !OPENCL(error, clRetainContext, options->opencl_context))
        return false;
    context->opencl = options->opencl_context;
    return true;
}

static void open_queue(bitmill_context *context, bitmill_error *error) {
    cl_device_id id = context->device.info.id;
    cl_command_queue_properties offered = 0;
    if (!OPENCL(error, clGetDeviceInfo, id, CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered,
                NULL))
        return;
    cl_int code = CL_SUCCESS;
    context->queue =
        clCreateCommandQueue(context->opencl, id, offered & CL_QUEUE_PROFILING_ENABLE, &code);
    if (!opencl_ok(error, code, "clCreateCommandQueue"))
        return;
    context->placeholder = clCreateBuffer(context->opencl, CL_MEM_READ_ONLY, 16, NULL, &code);
    opencl_ok(error, code, "clCreateBuffer");
}

static bitmill_context *create(const bitmill_context_options *options, bitmill_error *error) {
    bitmill_context *context = may_use_drivers(error) ? allocate(error, 1, sizeof *context) : NULL;
    if (!context)
        return NULL;
    pthread_mutex_init(&context->programs_lock, NULL);
    scratch_pool_init(&context->scratch);
    ring_pool_init(&context->rings);
    if ((!options ||
         import_struct(&context->options, sizeof *options, options, "options", error)) &&
        (context->options.opencl_context ? adopt_device : open_device)(context, error))
        open_queue(context, error);
    if (error->status) {
        bitmill_context_destroy(context);
        return NULL;
    }
    if (context->device.info.problem[0])
        context_note(context, "%s", context->device.info.problem);
    context->options.device = NULL; /* the caller's text need not outlive this call */
    context->device.portable = context->options.portable;
    context->scratch.limit = context->device.info.memory_bytes / 16;
    return context;
}

bitmill_status bitmill_context_create(const bitmill_context_options *options,
                                      bitmill_context **context, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (context)
        *context = create(options, &outcome);
    else
        REJECT(&outcome, "context is NULL; it must point to where the context goes");
    return conclude(&outcome, error);
}

void bitmill_context_destroy(bitmill_context *context) {
    if (!context || in_forked_child())
        return;
    scratch_pool_destroy(&context->scratch);
    ring_pool_destroy(&context->rings);
    programs_destroy(context->programs);
    if (context->placeholder)
        clReleaseMemObject(context->placeholder);
    if (context->queue)
        clReleaseCommandQueue(context->queue);
    if (context->opencl)
        clReleaseContext(context->opencl);
    pthread_mutex_destroy(&context->programs_lock);
    free(context);
}

bitmill_status bitmill_context_device(const bitmill_context *context, bitmill_device_info *info,
                                      bitmill_error *error) {
    bitmill_error outcome = {0};
    if (context)
        export_struct(&context->device.info, sizeof *info, info, "info", &outcome);
    else
        REJECT(&outcome, "context is NULL");
    return conclude(&outcome, error);
}

cl_context bitmill_context_opencl(const bitmill_context *context) {
    return context ? context->opencl : NULL;
}

void bitmill_context_trim(bitmill_context *context) {
    if (context && !in_forked_child()) {
        scratch_pool_empty(&context->scratch);
        ring_pool_empty(&context->rings);
    }
}

void context_note(const bitmill_context *context, const char *format, ...) {
    if (!context->options.on_note)
        return;
    char note[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    context->options.on_note(context->options.user, note);
}
