/* Begins and ends a job. See job.h. */
#include "job.h"

#include "chain.h"
#include "operands.h"

static bool use_queue(struct job *job) {
    cl_command_queue queue = job->call.queue ? job->call.queue : job->context->queue;
    if (!job->call.queue && !job->call.report && job->context->untimed_queue)
        queue = job->context->untimed_queue;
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
    job->blocking = !job->call.queue || job->call.on_progress;
    return true;
}

bool job_start(struct job *job, bitmill_context *context, const bitmill_call *call) {
    *job = (struct job){.context = context, .progress.phase.width = 1};
    if (call && !import_struct(&job->call, sizeof *call, call, "call", &job->error))
        return false;
    if (job->call.event)
        *job->call.event = NULL;
    if (!may_use_drivers(&job->error))
        return false;
    if (!context)
        return REJECT(&job->error, "context is NULL");
    if (job->call.wait_count > 0 && !job->call.wait_list)
        return REJECT(&job->error, "call->wait_count is %zu, but call->wait_list is NULL",
                      job->call.wait_count);
    job->device = &context->device;
    return (!job->call.report || struct_is_sized(job->call.report, "call->report", &job->error)) &&
           use_queue(job);
}

bool job_begin(struct job *job, bitmill_context *context, const bitmill_call *call, void *args,
               size_t args_bytes, const void *callers_args) {
    return job_start(job, context, call) &&
           import_struct(args, args_bytes, callers_args, "args", &job->error);
}

bitmill_status job_end(struct job *job, bitmill_error *error) {
    job_release(job, 0);

    /* Even an empty problem must wait for the wait list, and give an event if one is wanted. */
    if (job->call.event || job->call.wait_count)
        job_mark_start(job);
    if (job->blocking)
        job_wait(job);
    job_return_rings(job);
    for (size_t i = 0; i < MOST_FENCES; i++)
        if (job->fences[i])
            clReleaseEvent(job->fences[i]);
    if (job_ok(job) && job->call.on_progress)
        job->call.on_progress(job->call.user, 1); /* nothing is left to cancel */

    if (job_ok(job) && job->call.report)
        export_struct(&job->report, sizeof job->report, job->call.report, "call->report",
                      &job->error);
    if (job_ok(job) && job->call.event)
        *job->call.event = job->last;
    else if (job->last)
        clReleaseEvent(job->last);
    if (job->device && job->context->set->count > 1)
        blame_device(&job->device->info, &job->error);
    return conclude(&job->error, error);
}
