/* Self-tests. A driver can compile a kernel wrongly and report no error. So before a context first
 * uses a program, it runs a small problem with a known answer on that program.
 *
 * That problem is called a case. It has fixed sizes and data, but needs the same programs and
 * kernels as the caller's problem. One run of a case is a trial. A trial has its own context with
 * one device, which shares the real context's programs and queue, and never touches the caller's
 * queue or progress callback. A report counts a trial's time as building. host/ops/self_tests/ has
 * the cases. */
#ifndef SELF_TEST_H
#define SELF_TEST_H

#include "job.h"

#include <limits.h>

/* `pick` returns this if another table's case launches everything that the call needs. */
#define NO_CASE UINT_MAX

struct trial_run;

/* The self-test of one table, or of several whose kernels only give a result together. */
struct self_test {
    const char *name;
    const struct operation *tables[5]; /* the unused ones are NULL */

    /* Which case is like this problem: NO_CASE, or a number that is below MOST_PARTS once it is
     * divided by `cases_per_part`. Default: 0. */
    unsigned (*pick)(const struct operation *table, const struct program *program,
                     const void *problem);

    /* Runs `trial->number`, and passes the result to expect_answer or to expect. It is NULL only
     * for probes whose callers verify every result. */
    void (*run)(struct trial_run *trial);

    size_t memory_bytes; /* of `trial->memory` */

    /* Case n must give the digest `answers[n % answer_count]`. A test that only uses `expect` has
     * none. tests/harness/known_answers.c writes them. */
    const uint32_t *answers;
    unsigned answer_count;

    /* A program that has passed one of this many consecutive cases (a part) skips the others.
     * Default: 1. */
    unsigned cases_per_part;

    bool suits_any_flavor; /* the case runs on the program, whichever flavor dispatch would take */
};

enum {
    MOST_TRIED_PROGRAMS = 8
};

/* One run of a case. */
struct trial_run {
    const struct self_test *test;
    unsigned number;

    /* What is being tested, and the caller's problem. All are NULL while the answers are made. */
    const struct operation *table;
    const struct program *program;
    const void *problem;

    /* For the test that makes the answers: it compares each finished call with a reference. */
    void (*review)(const void *call);

    struct job job; /* on the trial's context. A case may also make public calls there */
    void *memory;   /* pseudo-random bytes, the same in every run */
    uint32_t digest;
    bool is_wrong;

    /* The programs of the test's tables that the case took. */
    struct tried_program {
        const struct operation *table;
        struct program *program;
    } tried[MOST_TRIED_PROGRAMS];
    size_t tried_count;
    const struct program *avoided; /* dispatch skips it, to see whether it is at fault */
};

/* Adds some of the result to the digest. */
void expect_answer(struct trial_run *trial, const void *result, size_t bytes);

static inline void expect(struct trial_run *trial, bool is_right) {
    trial->is_wrong |= !is_right;
}

/* Makes a public call, unless the trial has failed, and is true if it succeeded. */
#define TRIAL_CALL(trial, function, ...)                                                           \
    (job_ok(&(trial)->job) &&                                                                      \
     function((trial)->job.context, __VA_ARGS__, &(trial)->job.error) == BITMILL_OK)

/* Ends a case that is one public call, with the result in one array. */
#define EXPECT_OF_CALL(trial, function, args, result, bytes)                                       \
    do {                                                                                           \
        if (TRIAL_CALL(trial, function, args, NULL) && (trial)->review)                            \
            (trial)->review(args);                                                                 \
        expect_answer(trial, result, bytes);                                                       \
    } while (false)

/* NULL if the table has no self-test. */
const struct self_test *self_test_of(const bitmill_context *context, const struct operation *table);

/* Runs a case once. Set the members of `trial` up to `review` first. `trial->job.error` receives
 * the outcome. */
void run_trial(bitmill_context *context, struct trial_run *trial);

/* Whether the program may run the problem. Runs the problem's case, unless the program has passed
 * that already. False if the program has failed a self-test, or if the job has failed meanwhile. */
bool job_passes_self_test(struct job *job, const struct operation *table,
                          const struct program *program, const void *problem);

/* Records in a trial that its job has chosen this program. */
void record_choice(struct trial_run *trial, const struct operation *table,
                   const struct program *program);

#endif
