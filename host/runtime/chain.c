/* A job's chain of commands: adding commands to it, and waiting for them. */
#include "chain.h"

struct waits job_waits(const struct job *job) {
    if (job->last)
        return job->in_order ? (struct waits){0} : (struct waits){1, &job->last};
    return (struct waits){(cl_uint)job->call.wait_count,
                          job->call.wait_count ? job->call.wait_list : NULL};
}

void job_extend(struct job *job, cl_event event) {
    if (job->last)
        clReleaseEvent(job->last);
    job->last = event;
    job->lacks_event = false;
}

void job_follow(struct job *job, cl_event event) {
    job_extend(job, event);
    if (job->blocking)
        lap_extend(&job->lap, event, &job->error);
}

void job_mark_start(struct job *job) {
    struct waits waits = job_waits(job);
    if (job_ok(job) && !job->last)
        OPENCL(&job->error, clEnqueueMarkerWithWaitList, job->queue, waits.count, waits.events,
               &job->last);
}

void job_mark_end(struct job *job) {
    cl_event marker = NULL;
    if (!job->lacks_event)
        return;
    job->lacks_event = false;
    if (OPENCL(&job->error, clEnqueueMarkerWithWaitList, job->queue, 0, NULL, &marker))
        job_follow(job, marker);
    else
        clFinish(job->queue);
}

bool job_wait_for(struct job *job, cl_command_queue queue, cl_event event) {
    /* Whatever went wrong, no command may go on using host memory. */
    if (!OPENCL(&job->error, clWaitForEvents, 1, &event))
        clFinish(queue);
    return job_ok(job);
}

void job_retire_copy(struct job *job, struct ring *ring) {
    struct copy *copy = copy_at(ring, ring->oldest++);
    job_wait_for(job, ring == job->upload_ring ? ring->queue : job->queue, copy->done);
    clReleaseEvent(copy->done);
    if (copy->to.first && job_poll(job))
        scatter_rows(copy->staged, copy->to, copy->first_byte, copy->bytes);
}

void job_retire_copies(struct job *job, struct ring *ring) {
    while (ring && ring->oldest < ring->end)
        job_retire_copy(job, ring);
}

/* Completes the reads that were enqueued before this fence. */
static void complete_reads(struct job *job, size_t fence) {
    struct ring *ring = job->chain_ring;
    if (!ring)
        return;
    size_t end = ring->oldest;
    for (size_t number = ring->oldest; number < ring->end; number++)
        if (copy_at(ring, number)->to.first && copy_at(ring, number)->fence < fence)
            end = number + 1;
    while (ring->oldest < end)
        job_retire_copy(job, ring);
}

void job_return_rings(struct job *job) {
    job_retire_copies(job, job->chain_ring);
    if (job->upload_ring)
        ring_return(&job->context->owner->rings, job->upload_ring);
    if (job->chain_ring)
        ring_return(&job->context->owner->rings, job->chain_ring);
}

static void time_lap(struct job *job, const struct lap *lap) {
    double start = wall_seconds();
    if (!job_wait_for(job, job->queue, lap->last))
        return;
    double seconds = job->profiled ? lap_device_seconds(lap, wall_seconds() - start) : 0;
    if (seconds == 0) {
        seconds = wall_seconds() - lap->started_at;
        job->context->wall_clock_laps++;
    }
    job->report.device_seconds += seconds;
}

static void finish_lap(struct job *job, struct lap *lap) {
    if (lap->last && job->call.report)
        time_lap(job, lap);
    lap_clear(lap);
}

void job_time_passes(struct job *job) {
    finish_lap(job, &job->earlier_lap);
    finish_lap(job, &job->lap);
}

bool job_wait(struct job *job) {
    job_mark_end(job);
    job_time_passes(job);
    double start = wall_seconds();
    complete_reads(job, SIZE_MAX);
    if (job->last)
        job_wait_for(job, job->queue, job->last);
    if (job->receives)
        job->report.transfer_seconds += wall_seconds() - start;
    job->receives = false;
    return job_ok(job);
}

bool job_run_ahead(struct job *job) {
    job_mark_end(job);
    if (!job->lap.last || !OPENCL(&job->error, clFlush, job->queue))
        return job_ok(job);
    if (job->earlier_lap.last && !job->call.report)
        job_wait_for(job, job->queue, job->earlier_lap.last);
    finish_lap(job, &job->earlier_lap);
    job->earlier_lap = job->lap;
    job->lap = (struct lap){0};
    return job_ok(job);
}

bool job_reach_host(struct job *job) {
    bool follows_caller = job->call.wait_count > 0 || (job->call.queue && job->in_order);
    job->blocking = true;
    if (follows_caller && !job->reached_host) {
        job_mark_start(job);
        job_wait(job);
    }
    job->reached_host = true;
    return job_ok(job);
}

size_t job_fence(struct job *job) {
    job_mark_end(job);
    if (!job_ok(job) || !job->last || !OPENCL(&job->error, clFlush, job->queue) ||
        !OPENCL(&job->error, clRetainEvent, job->last))
        return job->fence_count;
    cl_event *place = &job->fences[++job->fence_count % MOST_FENCES];
    if (*place)
        clReleaseEvent(*place);
    *place = job->last;
    return job->fence_count;
}

bool job_await(struct job *job, size_t fence) {
    /* After a failure the fence may not exist, but no command may go on using the caller's
     * memory. */
    if (!job_ok(job))
        return job_wait(job);
    complete_reads(job, fence);
    /* If a later fence has replaced this one, waiting for the later one is correct too. */
    return fence == 0 ? job_ok(job)
                      : job_wait_for(job, job->queue, job->fences[fence % MOST_FENCES]);
}

void job_be_responsive(struct job *job) {
    job->is_responsive = true;
}

bool job_limit_backlog(struct job *job, size_t steps) {
    job->backlog_steps = size_sum(job->backlog_steps, steps);
    if (job->backlog_steps < job_launch_steps(job) / 2)
        return job_ok(job);
    size_t earlier = job->backlog_fence;
    job->backlog_steps = 0;
    job->backlog_fence = job_fence(job);
    return job_await(job, earlier);
}

static bool advance(struct job *job, double fraction) {
    if (!job->call.on_progress || !job_ok(job))
        return job_ok(job);
    struct progress earlier = job->progress;
    job->progress.fence = job_fence(job);
    job->progress.at_fence = fraction;
    return job_await(job, earlier.fence) && job_tell_progress(job, earlier.at_fence);
}

bool job_progress(struct job *job, size_t done, size_t total) {
    return advance(job, job_fraction(job, done, total));
}

bool job_pace(struct job *job) {
    return advance(job, job->progress.at_fence);
}
