/* Creates and destroys contexts: chooses their devices, and opens their queues and memory pools. */
#include "context.h"

#include "fork.h"
#include "os_process.h"
#include "os_threads.h"
#include "program.h"
#include "setup.h"
#include "side_job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void note_fault(void *context, const char *line) {
    context_note(context, "%s", line);
}

/* If there is no device at all, the faults of the OpenCL set-up become the error message. */
static void add_fault(void *user, const char *line) {
    bitmill_error *error = user;
    size_t used = strlen(error->message);
    if (used == 0)
        fail(error, BITMILL_NO_DEVICE, "no OpenCL device: %s", line);
    else
        snprintf(error->message + used, sizeof error->message - used, "; also, %s", line);
}

/* Sends notes that may explain why no GPU was chosen. */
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

static void choose_devices(bitmill_context *context, const struct device *devices, size_t count,
                           struct device_set *set, bitmill_error *error) {
    const bitmill_context_options *options = &context->options;
    if (options->devices && count > 0) {
        device_select_set(devices, count, options->devices, set, error);
    } else {
        set->devices[0] = choose_device(context, devices, count, error);
        set->count = set->devices[0] != NULL;
    }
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
    if (options->devices)
        return REJECT(error, "options->devices is '%s'; leave it NULL when adopting a context",
                      options->devices);
    cl_device_id id = options->opencl_device ? options->opencl_device
                                             : first_device(options->opencl_context, error);
    if (!id || !device_describe(id, &context->device, error) ||
        !device_check_usable(&context->device, error) ||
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
    if (code == CL_SUCCESS && context->device.info.type != BITMILL_DEVICE_CPU)
        context->untimed_queue = clCreateCommandQueue(context->opencl, id, 0, &code);
    if (!opencl_ok(error, code, "clCreateCommandQueue"))
        return;
    context->placeholder = clCreateBuffer(context->opencl, CL_MEM_READ_ONLY, 16, NULL, &code);
    opencl_ok(error, code, "clCreateBuffer");
}

/* The context must already have its device and its cl_context. */
static void finish_member(bitmill_context *context, bitmill_error *error) {
    open_queue(context, error);
    if (!error->status && context->device.info.problem[0])
        context_note(context, "%s", context->device.info.problem);
    context->device.portable = context->options.portable;
    context->scratch.limit = context->device.info.memory_bytes / 16;
}

static void open_memory(bitmill_context *context) {
    os_mutex_init(&context->uploads.lock);
    context->uploads.generation = 1;
    scratch_pool_init(&context->scratch);
}

static void close_memory(bitmill_context *context) {
    upload_cache_empty(&context->uploads);
    os_mutex_destroy(&context->uploads.lock);
    scratch_pool_destroy(&context->scratch);
}

/* Creates a context as a member of `set`, or as the first member of a new set if `set` is NULL. */
static bitmill_context *new_member(struct context_set *set, const bitmill_context_options *options,
                                   bitmill_error *error) {
    bitmill_context *context = allocate(error, 1, sizeof *context);
    if (!context)
        return NULL;
    os_mutex_init(&context->programs_lock);
    open_memory(context);
    ring_pool_init(&context->rings);
    context->options = *options;
    context->owner = context;
    context->set = set ? set : &context->own_set;
    context->position = context->set->count++;
    context->set->members[context->position] = context;
    return context;
}

static void open_member(bitmill_context *context, const struct device *device,
                        bitmill_error *error) {
    cl_int code = CL_SUCCESS;
    context->device = *device;
    /* With a platform property, the loader would refuse a driver that is not registered. */
    context->opencl = clCreateContext(NULL, 1, &device->info.id, NULL, NULL, &code);
    if (opencl_ok(error, code, "clCreateContext"))
        finish_member(context, error);
}

static void open_set(bitmill_context *first, bitmill_error *error) {
    const bitmill_context_options *options = &first->options;
    if (options->opencl_device)
        REJECT(error, "options->opencl_device is set; it needs options->opencl_context");
    if (options->device && options->devices)
        REJECT(error, "device is '%s' and devices is '%s'; give one of them", options->device,
               options->devices);
    size_t count = 0;
    struct device *devices = error->status ? NULL : device_list(&count, error);
    struct device_set set = {0};
    if (devices)
        choose_devices(first, devices, count, &set, error);
    for (size_t i = 0; i < set.count && !error->status; i++) {
        bitmill_context *member = i == 0 ? first : new_member(first->set, options, error);
        if (member)
            open_member(member, set.devices[i], error);
        if (set.count > 1)
            blame_device(&set.devices[i]->info, error);
        first->set->weights[i] = set.weights[i];
    }
    first->set->has_weights = set.has_weights;
    free(devices);
}

static bitmill_context *create(const bitmill_context_options *given, bitmill_error *error) {
    bitmill_context_options options = {0};
    if (!may_use_drivers(error) ||
        (given && !import_struct(&options, sizeof options, given, "options", error)))
        return NULL;
    bitmill_context *context = new_member(NULL, &options, error);
    if (!context)
        return NULL;
    if (!options.opencl_context)
        open_set(context, error);
    else if (adopt_device(context, error))
        finish_member(context, error);
    if (error->status) {
        bitmill_context_destroy(context);
        return NULL;
    }
    return context;
}

static enum self_testing read_self_testing(bitmill_error *error) {
    const char *value = setting("BITMILL_SELF_TEST");
    if (!value || !strcmp(value, "on"))
        return USUAL_SELF_TESTS;
    if (!strcmp(value, "audit"))
        return AUDITED_SELF_TESTS;
    if (strcmp(value, "off") != 0)
        REJECT(error, "BITMILL_SELF_TEST is '%s'; it must be on, off or audit", value);
    return NO_SELF_TESTS;
}

bitmill_status create_context(const bitmill_context_options *options,
                              const struct self_test *const *self_tests, bitmill_context **context,
                              bitmill_error *error) {
    bitmill_error outcome = {0};
    enum self_testing self_testing = read_self_testing(&outcome);
    if (context)
        *context = outcome.status ? NULL : create(options, &outcome);
    else
        REJECT(&outcome, "context is NULL; it must point to where the context goes");
    for (size_t i = 0; context && *context && i < (*context)->set->count; i++) {
        (*context)->set->members[i]->self_tests = self_tests;
        (*context)->set->members[i]->self_testing = self_testing;
    }
    return conclude(&outcome, error);
}

void skip_self_tests(bitmill_context *context) {
    for (size_t i = 0; i < context->set->count; i++)
        if (context->set->members[i]->self_testing == USUAL_SELF_TESTS)
            context->set->members[i]->self_testing = NO_SELF_TESTS;
}

void open_trial_context(bitmill_context *context, bitmill_context *owner, struct trial_run *trial) {
    *context = (bitmill_context){.device = owner->device,
                                 .options = owner->options,
                                 .opencl = owner->opencl,
                                 .queue = owner->queue,
                                 .untimed_queue = owner->untimed_queue,
                                 .placeholder = owner->placeholder,
                                 .set = &context->own_set,
                                 .own_set = {.count = 1, .members = {context}},
                                 .self_tests = owner->self_tests,
                                 .trial = trial,
                                 .owner = owner};
    open_memory(context);
    context->scratch.limit = owner->scratch.limit;
}

void close_trial_context(bitmill_context *context) {
    close_memory(context);
}

static void destroy_member(bitmill_context *context) {
    close_memory(context);
    ring_pool_destroy(&context->rings);
    programs_destroy(context->programs);
    if (context->placeholder)
        clReleaseMemObject(context->placeholder);
    if (context->queue)
        clReleaseCommandQueue(context->queue);
    if (context->untimed_queue)
        clReleaseCommandQueue(context->untimed_queue);
    if (context->opencl)
        clReleaseContext(context->opencl);
    os_mutex_destroy(&context->programs_lock);
    free(context);
}

void bitmill_context_destroy(bitmill_context *context) {
    if (!context || in_forked_child())
        return;
    for (size_t i = 1; i < context->set->count; i++)
        destroy_member(context->set->members[i]);
    destroy_member(context);
}

size_t bitmill_context_device_count(const bitmill_context *context) {
    return context ? context->set->count : 0;
}

bitmill_status bitmill_context_device_at(const bitmill_context *context, size_t position,
                                         bitmill_device_info *info, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!context)
        REJECT(&outcome, "context is NULL");
    else if (position >= context->set->count)
        REJECT(&outcome, "position is %zu; it must be below the context's device count, %zu",
               position, context->set->count);
    else
        export_struct(&context->set->members[position]->device.info, sizeof *info, info, "info",
                      &outcome);
    return conclude(&outcome, error);
}

bitmill_status bitmill_context_device(const bitmill_context *context, bitmill_device_info *info,
                                      bitmill_error *error) {
    return bitmill_context_device_at(context, 0, info, error);
}

cl_context bitmill_context_opencl(const bitmill_context *context) {
    return context ? context->opencl : NULL;
}

void bitmill_context_trim(bitmill_context *context) {
    for (size_t i = 0; context && !in_forked_child() && i < context->set->count; i++) {
        scratch_pool_empty(&context->set->members[i]->scratch);
        ring_pool_empty(&context->set->members[i]->rings);
        struct upload_cache *uploads = &context->set->members[i]->uploads;
        os_mutex_lock(&uploads->lock);
        upload_cache_empty(uploads);
        os_mutex_unlock(&uploads->lock);
    }
}

/* The arguments of an `on_note` callback, which must run on the application's thread. */
struct note_call {
    const bitmill_context_options *options;
    const char *text;
};

static void call_on_note(void *argument) {
    const struct note_call *call = argument;
    call->options->on_note(call->options->user, call->text);
}

void context_note(const bitmill_context *context, const char *format, ...) {
    if (!context->options.on_note)
        return;
    char note[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    on_calling_thread(call_on_note, &(struct note_call){&context->options, note});
}
