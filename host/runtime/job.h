/* One call of an operation, from its arguments to its last event.
 *
 * Each command of a job waits for the one before, so jobs are correct on out-of-order queues.
 * After the first failure every function here does nothing: launch plans read as straight-line
 * code, and job_end reports what happened. */
#ifndef JOB_H
#define JOB_H

#include "fork.h"
#include "lap.h"
#include "program.h"

#include <bitmill/call.h>

/* Where a kernel finds an operand: a buffer and a byte offset. One without a buffer is absent. */
struct view {
    cl_mem buffer;
    size_t offset;
    bool is_loose; /* the buffer lies in the caller's memory, and may be aligned to nothing more
                      than its elements */
};

/* Rows of an operand, in bytes. */
struct region {
    size_t offset, row_bytes, rows, pitch;
};

static inline struct region span(size_t offset, size_t bytes) {
    return (struct region){offset, bytes, 1, bytes};
}

static inline struct view view_at(struct view view, size_t bytes) {
    view.offset += bytes;
    return view;
}

/* What OpenCL promises of a buffer that it allocates, on the least of devices. */
#define BUFFER_ALIGNMENT 64

/* For a power of two up to BUFFER_ALIGNMENT. */
static inline bool view_is_aligned(struct view view, size_t bytes) {
    return !view.is_loose && view.offset % bytes == 0;
}

enum {
    MOST_HELD = 48,
    MOST_FENCES = 8
};

struct job {
    bitmill_context *context;
    const struct device *device;
    bitmill_call call;
    bitmill_error error;
    bitmill_report report;

    cl_command_queue queue;
    bool in_order, profiled, blocking;
    bool stages;        /* some operand is in host memory */
    bool reached_host;  /* the caller's commands are known to be complete */
    bool receives;      /* a read was enqueued since the job last waited */
    bool is_responsive; /* see job_be_responsive */
    bool lacks_event;   /* the latest command made no event, so `last` is an earlier one's */
    cl_event last;      /* the latest command */
    struct lap lap, earlier_lap; /* the passes since the last upload, and those before it */
    struct ring *chain_ring, *upload_ring; /* NULL until needed */

    cl_event fences[MOST_FENCES]; /* the latest ones, each at its number modulo MOST_FENCES */
    size_t fence_count;
    size_t backlog_steps, backlog_fence; /* the work since that fence of job_limit_backlog */

    struct progress {
        struct phase {
            double start, width;
        } phase;         /* of the whole call, which the running plan stands for */
        size_t fence;    /* set by the latest job_progress */
        double at_fence; /* the fraction that is done once the device is there */
        double told, told_at;
    } progress;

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

/* The same for a call that has no struct of arguments. */
bool job_start(struct job *job, bitmill_context *context, const bitmill_call *call);

bitmill_status job_end(struct job *job, bitmill_error *error);

/* Picks an operation's variant, or takes the one that the caller named, builds it, and names it in
 * the report. Never NULL: a failed job gets a program that launches nothing, with a geometry of
 * ones. */
const struct program *job_choose(struct job *job, const struct operation *operation,
                                 const void *problem);

/* The same for kernels that serve the operation: the caller neither names nor hears of them. */
const struct program *job_helper(struct job *job, const struct operation *helper,
                                 const void *problem);

/* How many of the program's groups fill the device. */
static inline size_t resident_groups(const struct job *job, const struct program *program) {
    return (size_t)job->device->info.compute_units * program->variant->groups_per_unit;
}

struct kernel_argument {
    size_t bytes;
    const void *value;
    bool is_view; /* which becomes two arguments: those behind a kernel's INPUT or OUTPUT */
};

#define ARGUMENT(type, value) ((struct kernel_argument){sizeof(type), &(type){value}})
#define U32(value) ARGUMENT(cl_uint, (cl_uint)(value))
#define U64(value) ARGUMENT(cl_ulong, (cl_ulong)(value))
#define F32(value) ARGUMENT(cl_float, value)
#define IMAGE(value) ARGUMENT(cl_mem, value)
#define VIEW(operand) ((struct kernel_argument){.value = (struct view[]){operand}, .is_view = true})

/* Enqueues one of the program's kernels in a line of `groups` groups. */
#define LAUNCH(job, program, kernel, groups, ...)                                                  \
    job_launch(job, program, kernel, groups, (const struct kernel_argument[]){__VA_ARGS__, {0}})

void job_launch(struct job *job, const struct program *program, const char *name, size_t groups,
                const struct kernel_argument *arguments);

/* How many multiply-adds or the like one launch may make, lest a display's watchdog end it or the
 * caller's progress callback wait for it. SIZE_MAX where there is neither, unless the job is
 * responsive. */
size_t job_launch_steps(const struct job *job);

/* How many items of so many steps each one launch of this program may take: at least 1. It allows
 * for kernels that are slow on this kind of device. */
size_t job_launch_items(const struct job *job, const struct program *program, size_t item_steps);

/* For enqueueing any other command: pass these as its wait list, then its event to job_follow. */
struct waits {
    cl_uint count;
    const cl_event *events;
};
struct waits job_waits(const struct job *job);
void job_follow(struct job *job, cl_event event);

/* For a job whose latency matters, and which may run beside other such jobs. Its launches then make
 * no events unless the caller wants a report, since each costs a GPU's driver microseconds. And
 * job_launch_steps keeps them short, so that job_limit_backlog can let other threads in. */
void job_be_responsive(struct job *job);

/* Counts work that was just enqueued, in the steps of job_launch_steps. It waits as long as two
 * launches' worth are in the queue, which is then the most that another thread's call waits for. */
bool job_limit_backlog(struct job *job, size_t steps);

/* Waits for the commands so far, even after a failure, and adds their time to the report. */
bool job_wait(struct job *job);

/* Starts the commands so far, and returns a number for this point of the chain; 0 is its start. */
size_t job_fence(struct job *job);

/* Waits for the commands before a fence, while later ones run on. */
bool job_await(struct job *job, size_t fence);

/* Says that the commands so far make `done` of `total`. Call it between launches. If the caller
 * listens, it waits for the commands before the last such call, and tells the caller of those: so
 * the device always has work, and never much. False once the job has failed or is cancelled. */
bool job_progress(struct job *job, size_t done, size_t total);

/* job_progress, for commands that bring the end no nearer. */
bool job_pace(struct job *job);

/* Lets the caller cancel during long work on the host. It waits for nothing. */
bool job_poll(struct job *job);

/* Until job_leave_phase is given the result, job_progress counts within `count` of the `total`,
 * from `first` on. So a plan reports its own progress, whichever larger one it is a step of. */
struct phase job_enter_phase(struct job *job, size_t first, size_t count, size_t total);
void job_leave_phase(struct job *job, struct phase outer);

#endif
