/* Giving a job a program that is built, and has passed its self-test. */
#include "chain.h"
#include "choice.h"
#include "self_test.h"

static void enqueue_nothing(struct job *job, const struct program *program, const void *problem) {
    (void)job;
    (void)program;
    (void)problem;
}

/* The program that a failed job gets. Its geometry is all ones, so that callers can still divide by
 * its sizes. */
static const struct program no_program = {
    .variant = &(const struct variant){"none", .groups_per_unit = 1, .enqueue = enqueue_nothing},
    .geometry = {.group = 1,
                 .vector = 1,
                 .steps = 1,
                 .tile_m = 1,
                 .tile_n = 1,
                 .tile_k = 1,
                 .item_m = 1,
                 .item_n = 1},
};

static unsigned flavor_for(const struct job *job, const struct variant *variant,
                           const void *problem) {
    const struct trial_run *trial = job->context->trial;
    if (trial && trial->program && trial->program->variant == variant &&
        trial->test->suits_any_flavor)
        return trial->program->flavor;
    return variant->flavor ? variant->flavor(job->device, problem) : 0;
}

static const struct program *build(struct job *job, const struct operation *operation,
                                   const struct variant *variant, const void *problem) {
    bitmill_context *owner = job->context->owner;
    unsigned flavor = flavor_for(job, variant, problem);
    /* A lap times everything from its first launch to its last, so it must end before a build. */
    if (job->lap.last && !program_is_known(owner, variant, flavor))
        job_time_passes(job);
    double start = wall_seconds();
    const struct program *program = program_get(owner, operation, variant, flavor, &job->error);
    job->report.build_seconds += wall_seconds() - start;
    return program ? program : &no_program;
}

#define WRONG_ANSWER "kernel %s.%s gave a wrong answer in its self-test"

static const struct program *fail_self_test(struct job *job, const struct operation *table,
                                            const struct variant *variant, const char *advice) {
    const bitmill_device_info *info = &job->device->info;
    fail(&job->error, BITMILL_DEVICE_FAILED,
         WRONG_ANSWER " on %.100s (%.60s, driver %.60s), %s. Please report this, with the output "
                      "of `bitmill devices` and `bitmill check %s`",
         table->name, variant->name, info->name, info->platform, info->driver, advice,
         table->helps ? table->helps : table->name);
    return &no_program;
}

/* In a self-test's trial, the variant to use in place of the usual choice; otherwise NULL. For the
 * table under test, that is the variant under test. For a table that another self-test covers, it
 * is any variant that is already built, which saves a build. */
static const struct variant *choice_of_trial(const struct job *job, const struct operation *table,
                                             const void *problem) {
    const struct trial_run *trial = job->context->trial;
    if (!trial || !trial->program)
        return NULL;
    if (trial->table == table)
        return trial->program->variant;
    if (self_test_of(job->context, table) == trial->test)
        return NULL;
    for (const struct variant *variant = table->variants;
         variant < table->variants + table->variant_count; variant++)
        if (program_is_known(job->context->owner, variant, flavor_for(job, variant, problem)) &&
            named_variant(table, job->device, problem, variant->name, &(bitmill_error){0}))
            return variant;
    return NULL;
}

static bool is_avoided(const struct job *job, const struct variant *variant) {
    const struct trial_run *trial = job->context->trial;
    return trial && trial->avoided && trial->avoided->variant == variant;
}

const struct program *job_helper(struct job *job, const struct operation *helper,
                                 const void *problem) {
    if (!job_ok(job))
        return &no_program;
    const struct variant *variant = choice_of_trial(job, helper, problem);
    if (!variant)
        variant = choose_variant(helper, job->device, problem, NULL);
    for (const struct variant *next = NULL; variant; variant = next) {
        const struct program *program =
            is_avoided(job, variant) ? NULL : build(job, helper, variant, problem);
        bitmill_status status = job->error.status;
        bool is_unbuilt = status == BITMILL_BUILD_FAILED || status == BITMILL_UNSUPPORTED;
        if (program && job_ok(job) && job_passes_self_test(job, helper, program, problem))
            return program;
        if (!job_ok(job) && !is_unbuilt)
            return &no_program;
        next = choose_variant(helper, job->device, problem, variant);
        if (!program)
            continue;
        if (!next)
            return fail_self_test(job, helper, variant, "and no other variant is left");
        if (!is_unbuilt)
            fail(&job->error, BITMILL_DEVICE_FAILED, WRONG_ANSWER, helper->name, variant->name);
        if (program_first_fallback(job->context->owner, variant, flavor_for(job, variant, problem)))
            context_note(job->context, "%s; trying %s", job->error.message, next->name);
        job->error = (bitmill_error){0};
    }
    fail(&job->error, BITMILL_UNSUPPORTED, "the device can run no kernel of %s", helper->name);
    return &no_program;
}

static const struct program *build_named(struct job *job, const struct operation *operation,
                                         const void *problem) {
    const struct variant *named =
        named_variant(operation, job->device, problem, job->call.variant, &job->error);
    const struct program *program = named ? build(job, operation, named, problem) : &no_program;
    if (!named || !job_ok(job) || job_passes_self_test(job, operation, program, problem))
        return program;
    return fail_self_test(job, operation, named, "so name another variant");
}

const struct program *job_choose(struct job *job, const struct operation *operation,
                                 const void *problem) {
    if (!job_ok(job))
        return &no_program;
    const struct program *program = job->call.variant ? build_named(job, operation, problem)
                                                      : job_helper(job, operation, problem);
    job->report.variant = program->variant->name;
    return program;
}
