/* Keeping launches short, and telling the caller how far a job has come. */
#include "job.h"

/* A quarter of the 0.2 s within which a callback is promised its next turn. */
#define SECONDS_BETWEEN_TURNS 0.05

/* Far below the two seconds of the strictest watchdog. */
#define SECONDS_UNDER_WATCHDOG 0.1

size_t job_launch_steps(const struct job *job) {
    const struct device *device = job->device;
    if (!device->has_watchdog && !job->call.on_progress)
        return SIZE_MAX;
    double seconds = job->call.on_progress ? SECONDS_BETWEEN_TURNS : SECONDS_UNDER_WATCHDOG;
    size_t cycles = (size_t)(seconds * 1e6) * larger(device->clock_mhz, 300);
    size_t steps_per_cycle = device->info.type == BITMILL_DEVICE_CPU ? 1 : 4; /* modest guesses */
    return cycles * device->info.compute_units * steps_per_cycle;
}

static bool tell(struct job *job, double fraction) {
    struct progress *progress = &job->progress;
    if (fraction > progress->told)
        progress->told = fraction < 1 ? fraction : 1;
    if (!job->call.on_progress(job->call.user, progress->told))
        fail(&job->error, BITMILL_CANCELLED, "the call was cancelled");
    progress->told_at = wall_seconds();
    return job_ok(job);
}

static double part_of(struct share share, size_t count, size_t total) {
    return share.width * (double)count / (double)larger(total, 1);
}

bool job_progress(struct job *job, size_t done, size_t total) {
    if (!job->call.on_progress || !job_ok(job))
        return job_ok(job);
    struct progress *progress = &job->progress;
    struct progress earlier = *progress;
    progress->fence = job_fence(job);
    progress->at_fence = progress->share.start + part_of(progress->share, done, total);
    return job_await(job, earlier.fence) && tell(job, earlier.at_fence);
}

bool job_poll(struct job *job) {
    if (job->call.on_progress && job_ok(job) &&
        wall_seconds() - job->progress.told_at >= SECONDS_BETWEEN_TURNS)
        tell(job, job->progress.told);
    return job_ok(job);
}

struct share job_enter_share(struct job *job, size_t first, size_t count, size_t total) {
    struct share outer = job->progress.share;
    job->progress.share = (struct share){.start = outer.start + part_of(outer, first, total),
                                         .width = part_of(outer, count, total)};
    return outer;
}

void job_leave_share(struct job *job, struct share outer) {
    job->progress.share = outer;
}
