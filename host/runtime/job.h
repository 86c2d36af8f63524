/* One call of an operation, from its arguments to its last event.
 *
 * Each command of a job waits for the one before, so jobs are correct on out-of-order queues.
 * After the first failure every function here does nothing: launch plans read as straight-line
 * code, and job_end reports what happened. */
#ifndef JOB_H
#define JOB_H

#include "program.h"

#include <bitmill/call.h>

/* Where a kernel finds an operand: a buffer, perhaps NULL, and a byte offset. */
struct view {
    cl_mem buffer;
    size_t offset;
};

/* Rows of an operand, in bytes. */
struct region {
    size_t offset, row_bytes, rows, pitch;
};

enum {
    MOST_HELD = 24
};

struct job {
    bitmill_context *context;
    const struct device *device;
    bitmill_call call;
    bitmill_error error;
    bitmill_report report;

    const struct variant *variant;
    struct program *program;

    cl_command_queue queue;
    bool in_order, profiled, blocking;
    bool stages;          /* some operand is in host memory */
    cl_event last;        /* the latest command */
    cl_event first_timed; /* the first pass since the job last waited */
    double first_timed_at;

    struct held {
        struct scratch scratch; /* of no bytes for an image */
        char *host;             /* where the contents go on release, or NULL */
        struct region region;
    } held[MOST_HELD];
    size_t held_count;
};

static inline bool job_ok(const struct job *job) {
    return job->error.status == BITMILL_OK;
}

/* Starts a job, and copies the caller's arguments into `args`. Always pair it with job_end. */
bool job_begin(struct job *job, bitmill_context *context, const bitmill_call *call, void *args,
               size_t args_bytes, const void *callers_args);

/* Picks the variant and builds it. */
bool job_choose(struct job *job, const struct operation *operation, const void *problem);

/* Switches to the kernels of a helping variant. Returns the job's own program, to be put back in
 * `job->program`. */
struct program *job_borrow(struct job *job, const struct operation *operation,
                           const struct variant *variant, const void *problem);

/* How many multiply-adds or the like one launch may make, lest a display's watchdog end it. */
size_t job_launch_steps(const struct job *job);

bitmill_status job_end(struct job *job, bitmill_error *error);

static inline const struct geometry *job_geometry(const struct job *job) {
    return &job->program->geometry;
}

struct kernel_argument {
    size_t bytes;
    const void *value;
};

#define ARGUMENT(type, value) ((struct kernel_argument){sizeof(type), &(type){value}})
#define U32(value) ARGUMENT(cl_uint, (cl_uint)(value))
#define U64(value) ARGUMENT(cl_ulong, (cl_ulong)(value))
#define F32(value) ARGUMENT(cl_float, value)
#define BUFFER(value) ARGUMENT(cl_mem, value)
/* The two arguments behind a kernel's INPUT or OUTPUT. */
#define VIEW(view) BUFFER((view).buffer), U64((view).offset)

/* Enqueues a kernel of the job's program in a line of `groups` groups. */
#define LAUNCH(job, kernel, groups, ...)                                                           \
    job_launch(job, kernel, groups, (const struct kernel_argument[]){__VA_ARGS__, {0}})

void job_launch(struct job *job, const char *name, size_t groups,
                const struct kernel_argument *arguments);

/* For enqueueing any other command: pass these as its wait list, then its event to job_follow. */
struct waits {
    cl_uint count;
    const cl_event *events;
};
struct waits job_waits(const struct job *job);
void job_follow(struct job *job, cl_event event);

/* Waits for the passes so far, and adds their time to the report. */
bool job_wait(struct job *job);

#endif
