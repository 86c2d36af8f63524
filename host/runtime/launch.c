/* Choosing a job's programs and enqueueing their kernels. */
#include "chain.h"
#include "choice.h"
#include "job.h"
#include "os_threads.h"

/* ABSENT in cl/lib/base.cl. */
#define ABSENT_OFFSET ((cl_ulong)1 << 63)

static void enqueue_nothing(struct job *job, const struct program *program, const void *problem) {
    (void)job;
    (void)program;
    (void)problem;
}

/* What a failed job gets, so that its plan can go on dividing by sizes. */
static const struct program no_program = {
    .variant = &(const struct variant){"none", .groups_per_unit = 1, .enqueue = enqueue_nothing},
    .geometry = {.group = 1,
                 .vector = 1,
                 .steps = 1,
                 .tile_m = 1,
                 .tile_n = 1,
                 .tile_k = 1,
                 .item_m = 1,
                 .item_n = 1},
};

static unsigned flavor_for(const struct job *job, const struct variant *variant,
                           const void *problem) {
    return variant->flavor ? variant->flavor(job->device, problem) : 0;
}

static const struct program *build(struct job *job, const struct operation *operation,
                                   const struct variant *variant, const void *problem) {
    unsigned flavor = flavor_for(job, variant, problem);
    /* A lap runs from its first pass to its last, so it must end before the compiler starts. */
    if (job->lap.last && !program_is_known(job->context, variant, flavor))
        job_time_passes(job);
    double start = wall_seconds();
    const struct program *program =
        program_get(job->context, operation, variant, flavor, &job->error);
    job->report.build_seconds += wall_seconds() - start;
    return program ? program : &no_program;
}

const struct program *job_helper(struct job *job, const struct operation *helper,
                                 const void *problem) {
    if (!job_ok(job))
        return &no_program;
    const struct variant *variant = choose_variant(helper, job->device, problem, NULL);
    if (!variant) {
        fail(&job->error, BITMILL_UNSUPPORTED, "the device can run no kernel of %s", helper->name);
        return &no_program;
    }
    for (;;) {
        const struct program *program = build(job, helper, variant, problem);
        bitmill_status status = job->error.status;
        if (status != BITMILL_BUILD_FAILED && status != BITMILL_UNSUPPORTED)
            return program;
        bool is_news = program_gives_way(job->context, variant, flavor_for(job, variant, problem));
        variant = choose_variant(helper, job->device, problem, variant);
        if (!variant)
            return &no_program;
        if (is_news)
            context_note(job->context, "%s; trying %s", job->error.message, variant->name);
        job->error = (bitmill_error){0};
    }
}

static const struct program *build_named(struct job *job, const struct operation *operation,
                                         const void *problem) {
    const struct variant *named =
        named_variant(operation, job->device, problem, job->call.variant, &job->error);
    return named ? build(job, operation, named, problem) : &no_program;
}

const struct program *job_choose(struct job *job, const struct operation *operation,
                                 const void *problem) {
    if (!job_ok(job))
        return &no_program;
    const struct program *program = job->call.variant ? build_named(job, operation, problem)
                                                      : job_helper(job, operation, problem);
    job->report.variant = program->variant->name;
    return program;
}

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

/* A launch gets a lap of its own, and whatever it takes beyond that is the compiler's time. */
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
    bool compiles = job->device->compiles_at_launch && program_marks_launch(program, name, groups);
    if (compiles && job->blocking && job->call.report)
        launch_and_time_compiler(job, program, name, groups, arguments);
    else
        launch(job, program, name, groups, arguments);
}
