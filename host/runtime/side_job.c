#include "side_job.h"

#include "os_threads.h"
#include "parallel.h"

#include <stdlib.h>

/* A quarter of the 0.2 s within which a callback is promised its next turn. */
#define MILLISECONDS_BETWEEN_TURNS 50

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
struct crew {
    struct job *job; /* of the calling thread */
    device_function *function;
    void *user;
    bool has_steps;
    atomic_bool must_stop;

    os_mutex lock; /* of the rest */
    os_condition news;
    size_t running, ended_steps;
    struct errand {
        void (*function)(void *argument);
        void *argument;
    } * errand; /* which a worker waits for the calling thread to run */
};

struct worker {
    struct crew *crew;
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
    struct crew *crew = own_worker->crew;
    struct errand errand = {.function = function, .argument = argument};
    os_mutex_lock(&crew->lock);
    while (crew->errand)
        os_condition_wait(&crew->news, &crew->lock);
    crew->errand = &errand;
    os_condition_broadcast(&crew->news);
    while (crew->errand == &errand)
        os_condition_wait(&crew->news, &crew->lock);
    os_mutex_unlock(&crew->lock);
}

static bool record_progress(void *user, double fraction) {
    struct worker *worker = user;
    worker->fraction = fraction;
    return !worker->crew->must_stop;
}

static void *work(void *user) {
    struct worker *worker = user;
    struct crew *crew = worker->crew;
    own_worker = worker;
    crew->function(&worker->side.job, crew->user);
    end_side_job(&worker->side.job);
    worker->fraction = 1;
    os_mutex_lock(&crew->lock);
    crew->running--;
    os_condition_broadcast(&crew->news);
    os_mutex_unlock(&crew->lock);
    return NULL;
}

static bool start_worker(struct job *job, size_t device, struct worker *worker) {
    begin_side_job(job, device, worker->crew->has_steps ? job->call.queue : NULL, &worker->side);
    bool may_stop = job->call.on_progress || worker->crew->has_steps;
    worker->side.job.call.on_progress = may_stop ? record_progress : NULL;
    worker->side.job.call.user = worker;
    if (os_thread_start(&worker->thread, work, worker))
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

/* The crew's lock is held. */
static void serve_workers(struct job *job, struct crew *crew, const struct worker *workers,
                          size_t count) {
    while (crew->running > 0) {
        os_condition_wait_at_most(&crew->news, &crew->lock, MILLISECONDS_BETWEEN_TURNS);
        if (crew->errand) {
            crew->errand->function(crew->errand->argument);
            crew->errand = NULL;
            os_condition_broadcast(&crew->news);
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
        /* Only the crew cancels a worker, and the reason for that is recorded elsewhere. */
        if (!first.status && side->error.status != BITMILL_CANCELLED)
            first = side->error;
        longest.build_seconds = longer(longest.build_seconds, side->report.build_seconds);
        longest.transfer_seconds = longer(longest.transfer_seconds, side->report.transfer_seconds);
        longest.device_seconds = longer(longest.device_seconds, side->report.device_seconds);
    }
    adopt_outcome(job, &first, longest);
}

static void open_crew(struct crew *crew) {
    os_condition_init(&crew->news);
    os_mutex_init(&crew->lock);
}

/* Runs a worker on each device of a list, in which a device may repeat. */
static void run_crew(struct crew *crew, const size_t *devices, size_t count) {
    struct job *job = crew->job;
    struct worker *workers = allocate(&job->error, count, sizeof *workers);
    if (!workers)
        return;
    open_crew(crew);
    os_mutex_lock(&crew->lock);
    size_t started = 0;
    while (started < count && job_ok(job)) {
        workers[started].crew = crew;
        started += start_worker(job, devices[started], &workers[started]);
    }
    crew->running = started;
    serve_workers(job, crew, workers, started);
    os_mutex_unlock(&crew->lock);
    join_workers(job, workers, started);
    os_condition_destroy(&crew->news);
    os_mutex_destroy(&crew->lock);
    free(workers);
}

void job_run_on_devices(struct job *job, const bool wanted[MOST_DEVICES], device_function *function,
                        void *user) {
    size_t devices[MOST_DEVICES], count = 0;
    for (size_t device = 0; device < job_device_count(job); device++)
        if (wanted[device])
            devices[count++] = device;
    run_crew(&(struct crew){.job = job, .function = function, .user = user}, devices, count);
}

/* ---- Steps that overlap ---- */

struct steps {
    step_function *function;
    void *user;
    size_t count;
    atomic_size_t next; /* the first that no worker has taken */
};

/* Waits until the worker's step is the first that has not ended. The crew's lock is held. */
static void await_earlier_steps(const struct worker *worker) {
    while (worker->crew->ended_steps < worker->step)
        os_condition_wait(&worker->crew->news, &worker->crew->lock);
}

/* A step that is taken always ends, even after a failure, since later ones wait for it. */
static void take_steps(struct job *job, void *user) {
    struct steps *steps = user;
    struct worker *worker = own_worker;
    struct crew *crew = worker->crew;
    job->is_responsive = crew->job->is_responsive;
    while (!crew->must_stop && (worker->step = steps->next++) < steps->count) {
        struct phase outer = job_enter_phase(job, worker->step, 1, steps->count);
        steps->function(job, steps->user, worker->step);
        job_leave_phase(job, outer);
        os_mutex_lock(&crew->lock);
        await_earlier_steps(worker);
        if (!job_ok(job))
            crew->must_stop = true;
        crew->ended_steps++;
        os_condition_broadcast(&crew->news);
        os_mutex_unlock(&crew->lock);
    }
}

void job_overlap_steps(struct job *job, size_t count, size_t threads, step_function *function,
                       void *user) {
    struct steps steps = {.function = function, .user = user, .count = count};
    size_t devices[MOST_DEVICES], workers = smaller(smaller(threads, count), MOST_DEVICES);
    for (size_t i = 0; i < workers; i++)
        devices[i] = job->context->position;
    struct crew crew = {.job = job, .function = take_steps, .user = &steps, .has_steps = true};
    run_crew(&crew, devices, workers);
}

struct ordered_call {
    struct crew *crew;
    bool (*function)(struct job *job, void *user);
    void *user;
};

static void make_ordered_call(void *argument) {
    const struct ordered_call *call = argument;
    if (!call->crew->must_stop && !call->function(call->crew->job, call->user))
        call->crew->must_stop = true;
}

bool job_run_in_order(struct job *job, bool (*function)(struct job *job, void *user), void *user) {
    if (!job_ok(job))
        return false;
    if (!own_worker || job->context->trial) /* a self-test is no step, and has no callbacks */
        return function(job, user);
    struct crew *crew = own_worker->crew;
    os_mutex_lock(&crew->lock);
    await_earlier_steps(own_worker);
    os_mutex_unlock(&crew->lock);
    on_calling_thread(make_ordered_call, &(struct ordered_call){crew, function, user});
    return !crew->must_stop;
}
