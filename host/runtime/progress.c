/* Keeping launches short, and telling the caller how far a job has come. */
#include "chain.h"

/* A quarter of the 0.2 s that call.h promises between two calls of the progress callback. */
#define SECONDS_BETWEEN_CALLBACKS 0.05

/* Far below the two seconds of the strictest watchdog. */
#define SECONDS_UNDER_WATCHDOG 0.1

/* Another thread's search should wait at most 0.05 s, and may find two launches ahead of it. */
#define SECONDS_IF_RESPONSIVE 0.01

enum {
    UNTUNED_SLOWDOWN = 16, /* of a naive kernel, or of a GPU's kernel on a CPU */
    ROUND_ITEMS = 1024     /* launches take a multiple of this, to keep operands aligned */
};

/* A low estimate for one compute unit. A unit is a core on a CPU, and has 64 lanes or more on
 * NVIDIA's cards, but as few as 8 on other GPUs. */
static size_t steps_per_cycle(const struct device *device) {
    if (device->info.type == BITMILL_DEVICE_CPU)
        return 1;
    return device->info.ptx ? 16 : 4;
}

size_t job_launch_steps(const struct job *job) {
    const struct device *device = job->device;
    if (!device->has_watchdog && !job->call.on_progress && !job->is_responsive)
        return SIZE_MAX;
    double seconds = job->call.on_progress ? SECONDS_BETWEEN_CALLBACKS : SECONDS_UNDER_WATCHDOG;
    if (job->is_responsive)
        seconds = SECONDS_IF_RESPONSIVE;
    size_t cycles = (size_t)(seconds * 1e6) * larger(device->clock_mhz, 300);
    return cycles * device->info.compute_units * steps_per_cycle(device);
}

size_t job_launch_items(const struct job *job, const struct program *program, size_t item_steps) {
    size_t steps = job_launch_steps(job);
    if (steps == SIZE_MAX)
        return SIZE_MAX;
    enum audience audience = program->variant->audience;
    bool on_cpu = job->device->info.type == BITMILL_DEVICE_CPU;
    if (audience == FOR_COMPARISON || (on_cpu && audience != FOR_CPUS))
        steps /= UNTUNED_SLOWDOWN;
    size_t items = larger(steps / larger(item_steps, 1), 1);
    return items > ROUND_ITEMS ? items / ROUND_ITEMS * ROUND_ITEMS : items;
}

bool job_tell_progress(struct job *job, double fraction) {
    struct progress *progress = &job->progress;
    if (fraction > progress->reported)
        progress->reported = fraction < 1 ? fraction : 1;
    if (!job->call.on_progress(job->call.user, progress->reported))
        fail(&job->error, BITMILL_CANCELLED, "the call was cancelled");
    progress->reported_at = wall_seconds();
    return job_ok(job);
}

static double part_of(struct phase phase, size_t count, size_t total) {
    return phase.width * (double)count / (double)larger(total, 1);
}

double job_fraction(const struct job *job, size_t done, size_t total) {
    return job->progress.phase.start + part_of(job->progress.phase, done, total);
}

bool job_poll(struct job *job) {
    if (job->call.on_progress && job_ok(job) &&
        wall_seconds() - job->progress.reported_at >= SECONDS_BETWEEN_CALLBACKS)
        job_tell_progress(job, job->progress.reported);
    return job_ok(job);
}

struct phase job_enter_phase(struct job *job, size_t first, size_t count, size_t total) {
    struct phase outer = job->progress.phase;
    job->progress.phase = (struct phase){.start = outer.start + part_of(outer, first, total),
                                         .width = part_of(outer, count, total)};
    return outer;
}

void job_leave_phase(struct job *job, struct phase outer) {
    job->progress.phase = outer;
}
