/* Work on a context's other devices. A job is of one device, so it hands such work to a side job,
 * whose failure, times and progress become its own. Devices go by their place in the team. */
#ifndef SIDE_JOB_H
#define SIDE_JOB_H

#include "job.h"

struct side_job {
    struct job job;
    bitmill_report report;
};

static inline size_t job_device_count(const struct job *job) {
    return job->context->team->count;
}

static inline bool job_is_on(const struct job *job, size_t device) {
    return job->context->place == device;
}

static inline const struct device *job_device_at(const struct job *job, size_t device) {
    return &job->context->team->members[device]->device;
}

/* The least job_budget of all the devices. */
size_t team_budget(const struct job *job, size_t wanted);

/* A job on that device: `job` itself if it is there, and otherwise one that begins in `side`. */
struct job *job_move_to(struct job *job, size_t device, struct side_job *side);

/* Takes what job_move_to returned. It ends a side job, and waits for it. */
void job_move_back(struct job *job, struct job *moved);

typedef void device_function(struct job *job, void *user);

/* Calls `function` for all the wanted devices at once, each with a job and a thread of its own.
 * Meanwhile the calling thread runs the callbacks that they cause. */
void job_run_on_devices(struct job *job, const bool wanted[MOST_DEVICES], device_function *function,
                        void *user);

/* Runs one of the application's callbacks on the thread that called the library, and waits. */
void on_calling_thread(void (*function)(void *argument), void *argument);

#endif
