#include "side_job.h"

#include "parallel.h"

#include <stdlib.h>

/* A quarter of the 0.2 s within which a callback is promised its next turn. */
#define NANOSECONDS_BETWEEN_TURNS 50000000L
#define NANOSECONDS_PER_SECOND 1000000000L

size_t team_budget(const struct job *job, size_t wanted) {
    for (size_t device = 0; device < job_device_count(job); device++)
        wanted = device_budget(job_device_at(job, device), wanted);
    return wanted;
}

static void begin_side_job(const struct job *job, size_t device, struct side_job *side) {
    side->report = (bitmill_report){.struct_size = sizeof side->report};
    bitmill_call call = {.struct_size = sizeof call,
                         .variant = job->call.variant,
                         .report = job->call.report ? &side->report : NULL};
    job_start(&side->job, job->context->team->members[device], &call);
    if (!job_ok(job))
        side->job.error = job->error;
}

static void end_side_job(struct job *side) {
    side->call.on_progress = NULL; /* its end is not the call's */
    job_end(side, NULL);
}

static void adopt_outcome(struct job *job, const bitmill_error *error, bitmill_report times) {
    if (job_ok(job))
        job->error = *error;
    job->report.build_seconds += times.build_seconds;
    job->report.transfer_seconds += times.transfer_seconds;
    job->report.device_seconds += times.device_seconds;
}

/* Fences are a job's own. */
static void hand_over_progress(const struct job *from, struct job *to) {
    size_t fence = to->progress.fence;
    to->progress = from->progress;
    to->progress.fence = fence;
}

struct job *job_move_to(struct job *job, size_t device, struct side_job *side) {
    if (job_is_on(job, device))
        return job;
    begin_side_job(job, device, side);
    side->job.call.on_progress = job->call.on_progress;
    side->job.call.user = job->call.user;
    hand_over_progress(job, &side->job);
    return &side->job;
}

void job_move_back(struct job *job, struct job *moved) {
    if (moved == job)
        return;
    end_side_job(moved);
    hand_over_progress(moved, job);
    adopt_outcome(job, &moved->error, moved->report);
}

/* The threads of one job_run_on_devices. */
struct crew {
    device_function *function;
    void *user;
    atomic_bool must_stop;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t news;
    size_t running;
    struct errand {
        void (*function)(void *argument);
        void *argument;
    } * errand; /* which a worker waits for the calling thread to run */
};

struct worker {
    struct crew *crew;
    struct side_job side;
    pthread_t thread;
    _Atomic double fraction;
};

static _Thread_local struct crew *own_crew; /* NULL on the application's threads */

void on_calling_thread(void (*function)(void *argument), void *argument) {
    struct crew *crew = own_crew;
    if (!crew) {
        function(argument);
        return;
    }
    struct errand errand = {.function = function, .argument = argument};
    pthread_mutex_lock(&crew->lock);
    while (crew->errand)
        pthread_cond_wait(&crew->news, &crew->lock);
    crew->errand = &errand;
    pthread_cond_broadcast(&crew->news);
    while (crew->errand == &errand)
        pthread_cond_wait(&crew->news, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

static bool record_progress(void *user, double fraction) {
    struct worker *worker = user;
    worker->fraction = fraction;
    return !worker->crew->must_stop;
}

static void *work(void *user) {
    struct worker *worker = user;
    struct crew *crew = worker->crew;
    own_crew = crew;
    crew->function(&worker->side.job, crew->user);
    end_side_job(&worker->side.job);
    worker->fraction = 1;
    pthread_mutex_lock(&crew->lock);
    crew->running--;
    pthread_cond_broadcast(&crew->news);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static bool start_worker(struct job *job, size_t device, struct worker *worker) {
    begin_side_job(job, device, &worker->side);
    worker->side.job.call.on_progress = job->call.on_progress ? record_progress : NULL;
    worker->side.job.call.user = worker;
    if (start_thread(&worker->thread, work, worker))
        return true;
    end_side_job(&worker->side.job);
    return fail(&job->error, BITMILL_OUT_OF_MEMORY, "no thread could be started for device %s",
                job_device_at(job, device)->info.index);
}

/* The call has come as far as its slowest worker. */
static void pass_on_progress(struct job *job, const struct worker *workers, size_t count) {
    const size_t steps = 1 << 20;
    size_t done = steps;
    for (size_t i = 0; i < count; i++)
        done = smaller(done, (size_t)(workers[i].fraction * (double)steps));
    if (!job_progress(job, done, steps))
        workers->crew->must_stop = true;
}

static void await_news(struct crew *crew) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += NANOSECONDS_BETWEEN_TURNS;
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS_PER_SECOND;
    deadline.tv_nsec %= NANOSECONDS_PER_SECOND;
    pthread_cond_timedwait(&crew->news, &crew->lock, &deadline);
}

/* The crew's lock is held. */
static void serve_workers(struct job *job, struct crew *crew, const struct worker *workers,
                          size_t count) {
    while (crew->running > 0) {
        await_news(crew);
        if (crew->errand) {
            crew->errand->function(crew->errand->argument);
            crew->errand = NULL;
            pthread_cond_broadcast(&crew->news);
        }
        pass_on_progress(job, workers, count);
    }
}

static double longer(double a, double b) {
    return a > b ? a : b;
}

static void join_workers(struct job *job, const struct worker *workers, size_t count) {
    bitmill_error first = {0};
    bitmill_report longest = {0};
    for (const struct worker *worker = workers; worker < workers + count; worker++) {
        const struct job *side = &worker->side.job;
        pthread_join(worker->thread, NULL);
        if (!first.status)
            first = side->error;
        longest.build_seconds = longer(longest.build_seconds, side->report.build_seconds);
        longest.transfer_seconds = longer(longest.transfer_seconds, side->report.transfer_seconds);
        longest.device_seconds = longer(longest.device_seconds, side->report.device_seconds);
    }
    adopt_outcome(job, &first, longest);
}

static void open_crew(struct crew *crew) {
    pthread_condattr_t settings;
    pthread_condattr_init(&settings);
    pthread_condattr_setclock(&settings, CLOCK_MONOTONIC);
    pthread_cond_init(&crew->news, &settings);
    pthread_condattr_destroy(&settings);
    pthread_mutex_init(&crew->lock, NULL);
}

void job_run_on_devices(struct job *job, const bool wanted[MOST_DEVICES], device_function *function,
                        void *user) {
    struct worker *workers = allocate(&job->error, job_device_count(job), sizeof *workers);
    if (!workers)
        return;
    struct crew crew = {.function = function, .user = user};
    open_crew(&crew);
    pthread_mutex_lock(&crew.lock);
    size_t count = 0;
    for (size_t device = 0; device < job_device_count(job) && job_ok(job); device++) {
        workers[count].crew = &crew;
        count += wanted[device] && start_worker(job, device, &workers[count]);
    }
    crew.running = count;
    serve_workers(job, &crew, workers, count);
    pthread_mutex_unlock(&crew.lock);
    join_workers(job, workers, count);
    pthread_cond_destroy(&crew.news);
    pthread_mutex_destroy(&crew.lock);
    free(workers);
}
