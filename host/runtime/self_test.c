/* Runs self-tests, records which programs passed, and finds the faulty program after a failure. */
#include "self_test.h"

#include "chain.h"
#include "digest.h"

#include <stdlib.h>

/* ---- One run of a case ---- */

void expect_answer(struct trial_run *trial, const void *result, size_t bytes) {
    trial->digest = (uint32_t)digest_of(trial->digest, result, bytes);
}

static void *make_noise(size_t bytes, bitmill_error *error) {
    size_t count = divide_up(bytes, sizeof(uint64_t));
    uint64_t *words = allocate(error, count, sizeof *words), state = 0;
    for (size_t i = 0; words && i < count; i++)
        words[i] = splitmix64(&state);
    return words;
}

void run_trial(bitmill_context *context, struct trial_run *trial) {
    struct job *job = &trial->job;
    bitmill_context own;
    open_trial_context(&own, context->owner, trial);
    if (job_start(job, &own, NULL))
        trial->memory = make_noise(trial->test->memory_bytes, &job->error);
    if (job_ok(job))
        trial->test->run(trial);
    job_end(job, NULL);
    close_trial_context(&own);
    free(trial->memory);
    job->context = NULL;
    job->device = NULL;
}

const struct self_test *self_test_of(const bitmill_context *context,
                                     const struct operation *table) {
    for (const struct self_test *const *test = context->self_tests; *test; test++)
        for (size_t i = 0; i < COUNT_OF((*test)->tables); i++)
            if ((*test)->tables[i] == table)
                return *test;
    return NULL;
}

void record_choice(struct trial_run *trial, const struct operation *table,
                   const struct program *program) {
    for (size_t i = 0; i < trial->tried_count; i++)
        if (trial->tried[i].program == program)
            return;
    if (trial->tried_count < MOST_TRIED_PROGRAMS)
        trial->tried[trial->tried_count++] =
            (struct tried_program){table, (struct program *)program};
}

/* ---- Verdicts ----
 *
 * These functions take no lock. Threads that meet a new program together each run the case, and
 * none of them uses the program before it has a verdict. */

static unsigned part_of(const struct self_test *test, unsigned number) {
    return number / (unsigned)larger(test->cases_per_part, 1);
}

static bool has_passed(const struct program *program, unsigned part) {
    return program->passed_parts[part / 32] >> part % 32 & 1;
}

static void record_pass(const struct trial_run *trial) {
    unsigned part = part_of(trial->test, trial->number);
    for (size_t i = 0; i < trial->tried_count; i++)
        trial->tried[i].program->passed_parts[part / 32] |= 1U << part % 32;
}

/* A case's data are valid, so a kernel that rejects them is wrong too. */
static bool gave_wrong_answer(const struct trial_run *trial) {
    const struct self_test *test = trial->test;
    if (!job_ok(&trial->job))
        return trial->job.error.status == BITMILL_INVALID_ARGUMENT;
    return trial->is_wrong ||
           (test->answers && trial->digest != test->answers[trial->number % test->answer_count]);
}

/* Any program that took part may be at fault. So the case runs again with each helper in turn
 * replaced by another variant. If no replacement gives the right answer, the program under test is
 * marked as wrong. */
static void mark_faulty_program(struct job *job, const struct trial_run *failed,
                                struct trial_run again) {
    struct program *faulty = (struct program *)failed->program;
    for (size_t i = 0; i < failed->tried_count && faulty == failed->program; i++) {
        struct tried_program suspect = failed->tried[i];
        if (suspect.table == failed->table)
            continue;
        struct trial_run without = again;
        without.avoided = suspect.program;
        run_trial(job->context, &without);
        if (without.job.error.status == BITMILL_OUT_OF_MEMORY) {
            job->error = without.job.error;
            return;
        }
        if (job_ok(&without.job) && !gave_wrong_answer(&without)) {
            record_pass(&without);
            faulty = suspect.program;
        }
    }
    faulty->is_wrong = true;
}

static void test_program(struct job *job, struct trial_run start) {
    struct trial_run trial = start;
    record_choice(&trial, trial.table, trial.program);
    run_trial(job->context, &trial);
    bitmill_status status = trial.job.error.status;
    if (gave_wrong_answer(&trial)) {
        record_choice(&start, start.table, start.program);
        mark_faulty_program(job, &trial, start);
    } else if (status == BITMILL_UNSUPPORTED || status == BITMILL_BUILD_FAILED) {
        context_note(job->context, "kernel %s.%s runs without its self-test: %s", trial.table->name,
                     trial.program->variant->name, trial.job.error.message);
        trial.tried_count = 1;
        record_pass(&trial);
    } else if (status != BITMILL_OK) {
        job->error = trial.job.error;
    } else {
        record_pass(&trial);
    }
}

bool job_passes_self_test(struct job *job, const struct operation *table,
                          const struct program *program, const void *problem) {
    const bitmill_context *context = job->context;
    const struct self_test *test = self_test_of(context, table);
    if (program->is_wrong)
        return false;
    if (context->owner->self_testing == NO_SELF_TESTS || !test || !test->run || !program->handle)
        return true;
    if (context->trial && context->trial->test == test) {
        record_choice(context->trial, table, program);
        return true;
    }
    unsigned number = test->pick ? test->pick(table, program, problem) : 0;
    if (number == NO_CASE || has_passed(program, part_of(test, number)))
        return true;

    job_time_passes(job); /* a lap must not include the trial */
    double start = wall_seconds();
    if (job_ok(job))
        test_program(job, (struct trial_run){test, number, table, program, problem});
    job->report.build_seconds += wall_seconds() - start;
    return job_ok(job) && !program->is_wrong;
}
