/* Enqueueing the kernels of a job's programs. */
#include "chain.h"
#include "job.h"
#include "os_threads.h"

/* ABSENT in cl/lib/base.cl. */
#define ABSENT_OFFSET ((cl_ulong)1 << 63)

static void set_view(struct job *job, cl_kernel kernel, cl_uint index, struct view view) {
    cl_mem buffer = view.buffer ? view.buffer : job->context->placeholder;
    cl_ulong offset = view.buffer ? view.offset : ABSENT_OFFSET;
    OPENCL(&job->error, clSetKernelArg, kernel, index, sizeof(cl_mem), &buffer);
    OPENCL(&job->error, clSetKernelArg, kernel, index + 1, sizeof offset, &offset);
}

static bool set_arguments(struct job *job, cl_kernel kernel, const struct kernel_argument *next) {
    for (cl_uint index = 0; next->value && job_ok(job); next++) {
        if (next->is_view)
            set_view(job, kernel, index, *(const struct view *)next->value);
        else
            OPENCL(&job->error, clSetKernelArg, kernel, index, next->bytes, next->value);
        index += next->is_view ? 2 : 1;
    }
    return job_ok(job);
}

static void launch(struct job *job, const struct program *program, const char *name, size_t groups,
                   const struct kernel_argument *arguments) {
    cl_kernel kernel = program_kernel(program, name);
    size_t group = program->geometry.group, items = groups * group;
    struct waits waits = job_waits(job);
    cl_event event = NULL;
    bool needs_event =
        !job->is_responsive || job->call.report || job->call.queue || waits.count > 0;
    os_mutex *lock = (os_mutex *)&program->lock;
    os_mutex_lock(lock);
    if (set_arguments(job, kernel, arguments))
        OPENCL(&job->error, clEnqueueNDRangeKernel, job->queue, kernel, 1, NULL, &items, &group,
               waits.count, waits.events, needs_event ? &event : NULL);
    os_mutex_unlock(lock);
    if (job_ok(job) && needs_event)
        job_follow(job, event);
    else if (job_ok(job))
        job->lacks_event = true;
}

/* For drivers that compile at a kernel's first launch. The launch is timed alone, and any
 * wall-clock time beyond its device time counts as building. */
static void launch_and_time_compiler(struct job *job, const struct program *program,
                                     const char *name, size_t groups,
                                     const struct kernel_argument *arguments) {
    job_time_passes(job);
    if (job->last && !job_wait_for(job, job->queue, job->last))
        return;
    double start = wall_seconds(), run_before = job->report.device_seconds;
    launch(job, program, name, groups, arguments);
    job_time_passes(job);
    double compiling = wall_seconds() - start - (job->report.device_seconds - run_before);
    job->report.build_seconds += compiling > 0 ? compiling : 0;
}

void job_launch(struct job *job, const struct program *program, const char *name, size_t groups,
                const struct kernel_argument *arguments) {
    if (!job_ok(job) || groups == 0)
        return;
    if (job->context->owner->self_testing == AUDITED_SELF_TESTS &&
        program_first_audit(program, name) && !job->context->trial)
        context_note(job->context, "no self-test has launched %s of %s, variant %s", name,
                     program->variant->source, program->variant->name);
    bool compiles = job->device->compiles_at_launch && program_first_launch(program, name, groups);
    if (compiles && job->blocking && job->call.report)
        launch_and_time_compiler(job, program, name, groups, arguments);
    else
        launch(job, program, name, groups, arguments);
}
