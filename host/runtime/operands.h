/* A job's memory: checking the caller's operands, bringing host ones to the device, and scratch. */
#ifndef OPERANDS_H
#define OPERANDS_H

#include "transfer.h"

static inline bool is_given(bitmill_input operand) {
    return operand.host || operand.buffer;
}

static inline bitmill_input as_input(bitmill_output output) {
    return (bitmill_input){output.host, output.buffer, output.offset};
}

/* Checks that an operand can hold `count` elements. A host operand makes the job block. */
bool job_check_operand(struct job *job, const char *name, bitmill_input operand, size_t count,
                       size_t element_bytes);

/* The device_budget of the job's device. */
size_t job_budget(const struct job *job, size_t wanted);

/* How many of `count` items to work on at once, if each takes `item_bytes` of host memory. */
size_t job_chunk(const struct job *job, size_t count, size_t item_bytes);

/* The bytes that an item adds to a chunk: none unless the operand is in host memory. */
static inline size_t staged_bytes(bitmill_input operand, size_t item_bytes) {
    return operand.host ? item_bytes : 0;
}

/* These give a region of an operand on the device. A buffer is used in place. Rows in host memory
 * get scratch memory, without padding: job_read uploads them, job_write downloads them when the
 * scratch is released, and job_update does both. */
struct view job_read(struct job *job, bitmill_input operand, struct region region);
struct view job_write(struct job *job, bitmill_output operand, struct region region);
struct view job_update(struct job *job, bitmill_output operand, struct region region);

static inline struct view job_read_host(struct job *job, const void *host, size_t bytes) {
    return job_read(job, (bitmill_input){.host = host}, span(0, bytes));
}

/* As job_read, for an operand that stays unchanged for the whole call. A CPU reads it in place if
 * it can, since a copy takes longer than most passes over it. */
struct view job_borrow(struct job *job, bitmill_input operand, struct region region);

/* As job_write and job_update, but a CPU's kernels write to the caller's memory directly. So no
 * input may overlap the output, and the view may be aligned to nothing more than its elements. */
struct view job_borrow_output(struct job *job, bitmill_output operand, struct region region);
struct view job_borrow_update(struct job *job, bitmill_output operand, struct region region);

struct view job_scratch(struct job *job, size_t bytes);

/* A new buffer that outlives the job, for the caller to release. */
struct view job_new_buffer(struct job *job, size_t bytes);

/* Host memory as a read-only buffer, without a copy. The view is absent unless the device works in
 * the host's memory and its driver accepts these pages. The pages must not change until the job has
 * waited for the last kernel that reads them, and the view is aligned no better than they are. */
struct view job_wrap(struct job *job, const void *host, size_t bytes);

/* Keeps a buffer that someone else may release meanwhile. */
struct view job_retain(struct job *job, cl_mem buffer);

void job_zero(struct job *job, struct view view, size_t bytes);

/* A 2-D image of single floats. */
cl_mem job_image(struct job *job, size_t width, size_t height);

/* Everything above, except job_new_buffer's result, lasts until the job ends or is released back to
 * an earlier mark. A function releases only to marks that it took itself, so that such functions
 * can call each other. */
static inline size_t job_mark(const struct job *job) {
    return job->held_count;
}
void job_release(struct job *job, size_t mark);

#endif
