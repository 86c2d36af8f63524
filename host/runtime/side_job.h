/* Work on a context's other devices, or on other threads. A job uses one device and one thread, so
 * it hands such work to a side job. The side job's error, times and progress then become the main
 * job's. A device is identified by its position in the context's set. */
#ifndef SIDE_JOB_H
#define SIDE_JOB_H

#include "job.h"

struct side_job {
    struct job job;
    bitmill_report report;
};

static inline size_t job_device_count(const struct job *job) {
    return job->context->set->count;
}

static inline bool job_is_on(const struct job *job, size_t device) {
    return job->context->position == device;
}

static inline const struct device *job_device_at(const struct job *job, size_t device) {
    return &job->context->set->members[device]->device;
}

/* The least job_budget of all the devices. */
size_t job_least_budget(const struct job *job, size_t wanted);

/* Returns a job on that device: `job` itself if it is on that device, or else a new one in
 * `side`. */
struct job *job_move_to(struct job *job, size_t device, struct side_job *side);

/* `moved` is the result of job_move_to. If it is a side job, this waits for it and ends it. */
void job_move_back(struct job *job, struct job *moved);

/* An attempt is a side job for optional work, and reports no progress. If it runs out of memory,
 * the main job does not fail, unless `is_needed` is set. job_end_attempt returns whether the
 * attempt succeeded. */
struct job *job_begin_attempt(struct job *job, size_t device, struct side_job *side);
bool job_end_attempt(struct job *job, struct job *attempt, bool is_needed);

typedef void device_function(struct job *job, void *user);

/* Calls `function` for all the wanted devices at once, each with a job and a thread of its own.
 * Meanwhile the calling thread runs the callbacks that they cause. */
void job_run_on_devices(struct job *job, const bool wanted[MOST_DEVICES], device_function *function,
                        void *user);

typedef void step_function(struct job *job, void *user, size_t step);

/* Calls `function` for the steps from 0 up to `count`, on `threads` threads at once, each with a
 * side job on this job's queue. So the device works for one step while the host prepares or
 * finishes another. Each step is an equal share of the progress. */
void job_overlap_steps(struct job *job, size_t count, size_t threads, step_function *function,
                       void *user);

/* Calls `function` on the thread that called the library, with that thread's job. Within
 * job_overlap_steps, it first waits for all earlier steps to end, and a result of false ends the
 * steps early. Returns whether to go on. */
bool job_run_in_order(struct job *job, bool (*function)(struct job *job, void *user), void *user);

/* Runs one of the application's callbacks on the thread that called the library, and waits. */
void on_calling_thread(void (*function)(void *argument), void *argument);

#endif
