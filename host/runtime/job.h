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
    bool may_be_unaligned; /* it is the caller's memory, aligned only to its elements */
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
    return !view.may_be_unaligned && view.offset % bytes == 0;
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
    struct lap lap, earlier_lap;           /* launches since the last upload, and before it */
    struct ring *chain_ring, *upload_ring; /* NULL until needed */

    cl_event fences[MOST_FENCES]; /* the latest ones, each at its number modulo MOST_FENCES */
    size_t fence_count;
    size_t backlog_steps, backlog_fence; /* job_limit_backlog's fence, and the work since */

    struct progress {
        struct phase {
            double start, width;
        } phase;         /* the part of the whole call that job_progress reports on */
        size_t fence;    /* set by the latest job_progress */
        double at_fence; /* the fraction that is done at that fence */
        double reported, reported_at;
    } progress;

    struct held {
        struct scratch scratch; /* has 0 bytes if it is not from the pool */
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

/* The same for helper kernels, which the caller cannot name and the report does not mention. */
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

/* Enqueues one of the program's kernels on a one-dimensional range of `groups` groups. */
#define LAUNCH(job, program, kernel, groups, ...)                                                  \
    job_launch(job, program, kernel, groups, (const struct kernel_argument[]){__VA_ARGS__, {0}})

void job_launch(struct job *job, const struct program *program, const char *name, size_t groups,
                const struct kernel_argument *arguments);

/* How many steps (multiply-adds or similar) one launch may take, so that no display's watchdog ends
 * it and the progress callback runs often enough. SIZE_MAX if there is neither a watchdog nor a
 * callback, unless the job is responsive. */
size_t job_launch_steps(const struct job *job);

/* How many items of `item_steps` steps each one launch of this program may take: at least 1. It
 * allows for kernels that are slow on this kind of device. */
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

/* Counts work that was just enqueued, in the steps of job_launch_steps, and waits while about two
 * launches' worth is in the queue. So another thread's call never waits behind more than that. */
bool job_limit_backlog(struct job *job, size_t steps);

/* Waits for the commands so far, even after a failure, and adds their time to the report. */
bool job_wait(struct job *job);

/* Flushes the commands so far, and returns a fence: a number for this point in the job's commands.
 * Fence 0 is the start of the job. */
size_t job_fence(struct job *job);

/* Waits for the commands before a fence, while later ones run on. */
bool job_await(struct job *job, size_t fence);

/* Records that the commands so far complete `done` of `total`. Call it between launches. If the
 * caller has a progress callback, this waits for the commands from before the previous
 * job_progress, and reports those. So the device always has work, but never much. Returns false
 * once the job has failed or is cancelled. */
bool job_progress(struct job *job, size_t done, size_t total);

/* Like job_progress, but leaves the reported fraction unchanged. */
bool job_pace(struct job *job);

/* Lets the caller cancel during long work on the host. It waits for nothing. */
bool job_poll(struct job *job);

/* Starts a phase that covers `count` of `total` parts of the current phase, from part `first` on.
 * job_progress then counts within the new phase, so a function can report its own progress without
 * knowing how large a part of the call it is. Pass the result to job_leave_phase. */
struct phase job_enter_phase(struct job *job, size_t first, size_t count, size_t total);
void job_leave_phase(struct job *job, struct phase outer);

#endif
