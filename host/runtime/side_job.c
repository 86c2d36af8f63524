/* Side jobs, and the worker threads that run them. See side_job.h. */
#include "side_job.h"

#include "os_threads.h"
#include "parallel.h"

#include <stdlib.h>

/* A quarter of the 0.2 s that call.h promises between two calls of the progress callback. */
#define MILLISECONDS_BETWEEN_CALLBACKS 50

size_t job_least_budget(const struct job *job, size_t wanted) {
    for (size_t device = 0; device < job_device_count(job); device++)
        wanted = device_budget(job_device_at(job, device), wanted);
    return wanted;
}

static void begin_side_job(const struct job *job, size_t device, cl_command_queue queue,
                           struct side_job *side) {
    side->report = (bitmill_report){.struct_size = sizeof side->report};
    bitmill_call call = {.struct_size = sizeof call,
                         .variant = job->call.variant,
                         .queue = queue,
                         .report = job->call.report ? &side->report : NULL};
    job_start(&side->job, job->context->set->members[device], &call);
    if (!job_ok(job))
        side->job.error = job->error;
}

static void end_side_job(struct job *side) {
    side->call.on_progress = NULL; /* a side job must not report 100% for the whole call */
    job_end(side, NULL);
}

static void adopt_outcome(struct job *job, const bitmill_error *error, bitmill_report times) {
    if (job_ok(job))
        job->error = *error;
    job->report.build_seconds += times.build_seconds;
    job->report.transfer_seconds += times.transfer_seconds;
    job->report.device_seconds += times.device_seconds;
}

/* Copies everything but the fence, since a fence's number is valid only in the job that set it. */
static void hand_over_progress(const struct job *from, struct job *to) {
    size_t fence = to->progress.fence;
    to->progress = from->progress;
    to->progress.fence = fence;
}

static struct job *move_to_side(struct job *job, size_t device, struct side_job *side) {
    begin_side_job(job, device, NULL, side);
    side->job.call.on_progress = job->call.on_progress;
    side->job.call.user = job->call.user;
    hand_over_progress(job, &side->job);
    return &side->job;
}

struct job *job_move_to(struct job *job, size_t device, struct side_job *side) {
    return job_is_on(job, device) ? job : move_to_side(job, device, side);
}

void job_move_back(struct job *job, struct job *moved) {
    if (moved == job)
        return;
    end_side_job(moved);
    hand_over_progress(moved, job);
    adopt_outcome(job, &moved->error, moved->report);
}

struct job *job_begin_attempt(struct job *job, size_t device, struct side_job *side) {
    struct job *attempt = move_to_side(job, device, side);
    job_enter_phase(attempt, 0, 0, 1);
    return attempt;
}

bool job_end_attempt(struct job *job, struct job *attempt, bool is_needed) {
    bool may_lack_memory = job_ok(job) && !is_needed;
    attempt->progress.phase = job->progress.phase;
    job_move_back(job, attempt);
    if (may_lack_memory && job->error.status == BITMILL_OUT_OF_MEMORY)
        job->error = (bitmill_error){0};
    return job_ok(attempt);
}

/* The threads of one job_run_on_devices or job_overlap_steps. */
struct worker_pool {
    struct job *job; /* of the calling thread */
    device_function *function;
    void *user;
    bool has_steps;
    atomic_bool must_stop;

    os_mutex lock; /* guards the fields below */
    os_condition changed;
    size_t running, ended_steps;
    struct callback {
        void (*function)(void *argument);
        void *argument;
    } * callback; /* a callback that a worker needs the calling thread to run */
};

struct worker {
    struct worker_pool *pool;
    struct side_job side;
    os_thread thread;
    _Atomic double fraction;
    size_t step; /* that it is working on */
};

static _Thread_local struct worker *own_worker; /* NULL on the application's threads */

void on_calling_thread(void (*function)(void *argument), void *argument) {
    if (!own_worker) {
        function(argument);
        return;
    }
    struct worker_pool *pool = own_worker->pool;
    struct callback callback = {.function = function, .argument = argument};
    os_mutex_lock(&pool->lock);
    while (pool->callback)
        os_condition_wait(&pool->changed, &pool->lock);
    pool->callback = &callback;
    os_condition_broadcast(&pool->changed);
    while (pool->callback == &callback)
        os_condition_wait(&pool->changed, &pool->lock);
    os_mutex_unlock(&pool->lock);
}

static bool record_progress(void *user, double fraction) {
    struct worker *worker = user;
    worker->fraction = fraction;
    return !worker->pool->must_stop;
}

static void *work(void *user) {
    struct worker *worker = user;
    struct worker_pool *pool = worker->pool;
    own_worker = worker;
    pool->function(&worker->side.job, pool->user);
    end_side_job(&worker->side.job);
    worker->fraction = 1;
    os_mutex_lock(&pool->lock);
    pool->running--;
    os_condition_broadcast(&pool->changed);
    os_mutex_unlock(&pool->lock);
    return NULL;
}

static bool start_worker(struct job *job, size_t device, struct worker *worker) {
    begin_side_job(job, device, worker->pool->has_steps ? job->call.queue : NULL, &worker->side);
    bool may_stop = job->call.on_progress || worker->pool->has_steps;
    worker->side.job.call.on_progress = may_stop ? record_progress : NULL;
    worker->side.job.call.user = worker;
    if (os_thread_start(&worker->thread, work, worker))
        return true;
    end_side_job(&worker->side.job);
    return fail(&job->error, BITMILL_OUT_OF_MEMORY, "no thread could be started for device %s",
                job_device_at(job, device)->info.index);
}

/* Reports the progress of the slowest worker. */
static void pass_on_progress(struct job *job, const struct worker *workers, size_t count) {
    const size_t steps = 1 << 20;
    size_t done = steps;
    for (size_t i = 0; i < count; i++)
        done = smaller(done, (size_t)(workers[i].fraction * (double)steps));
    if (!job_progress(job, done, steps))
        workers->pool->must_stop = true;
}

/* Runs the workers' callbacks until all workers have ended. The caller holds the pool's lock. */
static void serve_workers(struct job *job, struct worker_pool *pool, const struct worker *workers,
                          size_t count) {
    while (pool->running > 0) {
        os_condition_wait_at_most(&pool->changed, &pool->lock, MILLISECONDS_BETWEEN_CALLBACKS);
        if (pool->callback) {
            pool->callback->function(pool->callback->argument);
            pool->callback = NULL;
            os_condition_broadcast(&pool->changed);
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
        os_thread_join(worker->thread);
        /* A worker is cancelled only through `must_stop`, whose cause is recorded elsewhere. */
        if (!first.status && side->error.status != BITMILL_CANCELLED)
            first = side->error;
        longest.build_seconds = longer(longest.build_seconds, side->report.build_seconds);
        longest.transfer_seconds = longer(longest.transfer_seconds, side->report.transfer_seconds);
        longest.device_seconds = longer(longest.device_seconds, side->report.device_seconds);
    }
    adopt_outcome(job, &first, longest);
}

static void init_pool(struct worker_pool *pool) {
    os_condition_init(&pool->changed);
    os_mutex_init(&pool->lock);
}

/* Runs a worker on each device of a list, in which a device may repeat. */
static void run_workers(struct worker_pool *pool, const size_t *devices, size_t count) {
    struct job *job = pool->job;
    struct worker *workers = allocate(&job->error, count, sizeof *workers);
    if (!workers)
        return;
    init_pool(pool);
    os_mutex_lock(&pool->lock);
    size_t started = 0;
    while (started < count && job_ok(job)) {
        workers[started].pool = pool;
        started += start_worker(job, devices[started], &workers[started]);
    }
    pool->running = started;
    serve_workers(job, pool, workers, started);
    os_mutex_unlock(&pool->lock);
    join_workers(job, workers, started);
    os_condition_destroy(&pool->changed);
    os_mutex_destroy(&pool->lock);
    free(workers);
}

void job_run_on_devices(struct job *job, const bool wanted[MOST_DEVICES], device_function *function,
                        void *user) {
    size_t devices[MOST_DEVICES], count = 0;
    for (size_t device = 0; device < job_device_count(job); device++)
        if (wanted[device])
            devices[count++] = device;
    run_workers(&(struct worker_pool){.job = job, .function = function, .user = user}, devices,
                count);
}

/* ---- Steps that overlap ---- */

struct steps {
    step_function *function;
    void *user;
    size_t count;
    atomic_size_t next; /* the first that no worker has taken */
};

/* Waits until all steps before the worker's have ended. The caller holds the pool's lock. */
static void await_earlier_steps(const struct worker *worker) {
    while (worker->pool->ended_steps < worker->step)
        os_condition_wait(&worker->pool->changed, &worker->pool->lock);
}

/* A step that is taken always ends, even after a failure, since later ones wait for it. */
static void take_steps(struct job *job, void *user) {
    struct steps *steps = user;
    struct worker *worker = own_worker;
    struct worker_pool *pool = worker->pool;
    job->is_responsive = pool->job->is_responsive;
    while (!pool->must_stop && (worker->step = steps->next++) < steps->count) {
        struct phase outer = job_enter_phase(job, worker->step, 1, steps->count);
        steps->function(job, steps->user, worker->step);
        job_leave_phase(job, outer);
        os_mutex_lock(&pool->lock);
        await_earlier_steps(worker);
        if (!job_ok(job))
            pool->must_stop = true;
        pool->ended_steps++;
        os_condition_broadcast(&pool->changed);
        os_mutex_unlock(&pool->lock);
    }
}

void job_overlap_steps(struct job *job, size_t count, size_t threads, step_function *function,
                       void *user) {
    struct steps steps = {.function = function, .user = user, .count = count};
    size_t devices[MOST_DEVICES], workers = smaller(smaller(threads, count), MOST_DEVICES);
    for (size_t i = 0; i < workers; i++)
        devices[i] = job->context->position;
    struct worker_pool pool = {
        .job = job, .function = take_steps, .user = &steps, .has_steps = true};
    run_workers(&pool, devices, workers);
}

struct ordered_call {
    struct worker_pool *pool;
    bool (*function)(struct job *job, void *user);
    void *user;
};

static void make_ordered_call(void *argument) {
    const struct ordered_call *call = argument;
    if (!call->pool->must_stop && !call->function(call->pool->job, call->user))
        call->pool->must_stop = true;
}

bool job_run_in_order(struct job *job, bool (*function)(struct job *job, void *user), void *user) {
    if (!job_ok(job))
        return false;
    if (!own_worker || job->context->trial) /* a self-test is no step, and has no callbacks */
        return function(job, user);
    struct worker_pool *pool = own_worker->pool;
    os_mutex_lock(&pool->lock);
    await_earlier_steps(own_worker);
    os_mutex_unlock(&pool->lock);
    on_calling_thread(make_ordered_call, &(struct ordered_call){pool, function, user});
    return !pool->must_stop;
}
