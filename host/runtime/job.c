#include "job.h"

#include "choice.h"
#include "operands.h"

#include <stdatomic.h>

static bool use_queue(struct job *job) {
    cl_command_queue queue = job->call.queue ? job->call.queue : job->context->queue;
    cl_command_queue_properties properties = 0;
    cl_context opencl = NULL;
    cl_device_id id = NULL;
    if (!OPENCL(&job->error, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                &properties, NULL) ||
        !OPENCL(&job->error, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context),
                &opencl, NULL) ||
        !OPENCL(&job->error, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                &id, NULL))
        return false;
    if (opencl != job->context->opencl || id != job->device->info.id)
        return REJECT(&job->error, "call->queue belongs to another OpenCL context or device");
    job->queue = queue;
    job->in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    job->profiled = properties & CL_QUEUE_PROFILING_ENABLE;
    job->blocking = !job->call.queue;
    return true;
}

bool job_begin(struct job *job, bitmill_context *context, const bitmill_call *call, void *args,
               size_t args_bytes, const void *callers_args) {
    *job = (struct job){.context = context};
    if (call && !import_struct(&job->call, sizeof *call, call, "call", &job->error))
        return false;
    if (job->call.event)
        *job->call.event = NULL;
    if (!context)
        return REJECT(&job->error, "context is NULL");
    if (job->call.wait_count > 0 && !job->call.wait_list)
        return REJECT(&job->error, "call->wait_count is %zu, but call->wait_list is NULL",
                      job->call.wait_count);
    job->device = &context->device;
    return (!job->call.report || struct_is_sized(job->call.report, "call->report", &job->error)) &&
           import_struct(args, args_bytes, callers_args, "args", &job->error) && use_queue(job);
}

static bool use_program(struct job *job, const struct operation *operation,
                        const struct variant *variant, const void *problem) {
    double start = wall_seconds();
    job->program =
        program_get(job->context, operation, variant,
                    variant->flavor ? variant->flavor(job->device, problem) : 0, &job->error);
    job->report.build_seconds += wall_seconds() - start;
    return job->program != NULL;
}

static bool use_variant(struct job *job, const struct operation *operation,
                        const struct variant *variant, const void *problem) {
    job->variant = variant;
    job->report.variant = variant->name;
    return use_program(job, operation, variant, problem);
}

bool job_choose(struct job *job, const struct operation *operation, const void *problem) {
    if (!job_ok(job))
        return false;
    if (job->call.variant) {
        const struct variant *named =
            named_variant(operation, job->device, problem, job->call.variant, &job->error);
        return named && use_variant(job, operation, named, problem);
    }
    const struct variant *variant = choose_variant(operation, job->device, problem, NULL);
    while (!use_variant(job, operation, variant, problem)) {
        bitmill_status status = job->error.status;
        bool is_news = atomic_exchange(&job->context->gave_way, variant) != variant;
        variant = choose_variant(operation, job->device, problem, variant);
        if (!variant || (status != BITMILL_BUILD_FAILED && status != BITMILL_UNSUPPORTED))
            return false;
        if (is_news)
            context_note(job->context, "%s; trying %s", job->error.message, variant->name);
        job->error = (bitmill_error){0};
    }
    return true;
}

struct program *job_borrow(struct job *job, const struct operation *operation,
                           const struct variant *variant, const void *problem) {
    struct program *own = job->program;
    if (job_ok(job))
        use_program(job, operation, variant, problem);
    return own;
}

size_t job_launch_steps(const struct job *job) {
    const struct device *device = job->device;
    if (!device->has_watchdog)
        return SIZE_MAX;
    /* A tenth of a second, at a modest four steps a cycle in each compute unit. */
    size_t cycles = larger(device->clock_mhz, 300) * 100000;
    return cycles * device->info.compute_units * 4;
}

struct waits job_waits(const struct job *job) {
    if (job->last)
        return job->in_order ? (struct waits){0} : (struct waits){1, &job->last};
    return (struct waits){(cl_uint)job->call.wait_count,
                          job->call.wait_count ? job->call.wait_list : NULL};
}

void job_follow(struct job *job, cl_event event) {
    if (job->last)
        clReleaseEvent(job->last);
    job->last = event;
    if (job->blocking && !job->first_timed && OPENCL(&job->error, clRetainEvent, event)) {
        job->first_timed = event;
        job->first_timed_at = wall_seconds();
    }
}

void job_launch(struct job *job, const char *name, size_t groups,
                const struct kernel_argument *arguments) {
    if (!job_ok(job) || groups == 0)
        return;
    cl_kernel kernel = program_kernel(job->program, name);
    size_t group = job_geometry(job)->group, items = groups * group;
    struct waits waits = job_waits(job);
    cl_event event = NULL;
    pthread_mutex_lock(&job->program->lock);
    for (cl_uint i = 0; arguments[i].value && job_ok(job); i++)
        OPENCL(&job->error, clSetKernelArg, kernel, i, arguments[i].bytes, arguments[i].value);
    if (job_ok(job))
        OPENCL(&job->error, clEnqueueNDRangeKernel, job->queue, kernel, 1, NULL, &items, &group,
               waits.count, waits.events, &event);
    pthread_mutex_unlock(&job->program->lock);
    if (job_ok(job))
        job_follow(job, event);
}

static double timed_seconds(struct job *job) {
    if (!job->profiled)
        return wall_seconds() - job->first_timed_at;
    cl_ulong start = 0, end = 0;
    OPENCL(&job->error, clGetEventProfilingInfo, job->first_timed, CL_PROFILING_COMMAND_START,
           sizeof start, &start, NULL);
    OPENCL(&job->error, clGetEventProfilingInfo, job->last, CL_PROFILING_COMMAND_END, sizeof end,
           &end, NULL);
    return end > start ? (double)(end - start) * 1e-9 : 0;
}

bool job_wait(struct job *job) {
    if (job_ok(job) && job->last && OPENCL(&job->error, clWaitForEvents, 1, &job->last) &&
        job->first_timed)
        job->report.device_seconds += timed_seconds(job);
    if (job->first_timed)
        clReleaseEvent(job->first_timed);
    job->first_timed = NULL;
    return job_ok(job);
}

bitmill_status job_end(struct job *job, bitmill_error *error) {
    job_release(job, 0);

    /* An empty problem still owes an event that follows the wait list. */
    if (job_ok(job) && !job->last && (job->call.event || job->call.wait_count)) {
        struct waits waits = job_waits(job);
        OPENCL(&job->error, clEnqueueMarkerWithWaitList, job->queue, waits.count, waits.events,
               &job->last);
    }
    if (job->blocking && !job_ok(job) && job->last)
        clWaitForEvents(1, &job->last); /* the caller may free its buffers' memory next */
    if (job->blocking)
        job_wait(job);

    if (job_ok(job) && job->call.report)
        export_struct(&job->report, sizeof job->report, job->call.report, "call->report",
                      &job->error);
    if (job_ok(job) && job->call.event)
        *job->call.event = job->last;
    else if (job->last)
        clReleaseEvent(job->last);
    return conclude(&job->error, error);
}
