#include "cases.h"

#include "testing.h"

static void add_case(void *user, const struct test_case *test) {
    struct case_list *list = user;
    assert_true(list->count < COUNT_OF(list->cases));
    list->cases[list->count++] = *test;
}

void list_quick_cases(const bitmill_context *context, const struct suite *suite,
                      const struct variant *variant, struct case_list *list) {
    list->count = 0;
    suite->list_cases(&(struct case_request){.variant = variant,
                                             .geometry = variant_geometry(context, variant),
                                             .quick = true,
                                             .accept = add_case,
                                             .user = list});
    assert_true(list->count > 0);
}

struct test_case typical_case(bitmill_context *context, const struct suite *suite) {
    static struct case_list list;
    const struct operation *operation = suite->operation;
    list_quick_cases(context, suite, &operation->variants[operation->variant_count - 1], &list);
    size_t best = 0, best_bytes = 0;
    for (size_t i = 0; i < list.count; i++) {
        list.cases[i].on_host = true;
        struct outcome outcome = run_case(context, suite, NULL, &list.cases[i]);
        assert_passed(outcome);
        if (outcome.bytes > best_bytes && outcome.bytes <= 64 * KIB) {
            best = i;
            best_bytes = outcome.bytes;
        }
    }
    assert_true(best_bytes > 0);
    return list.cases[best];
}

struct outcome run_case(bitmill_context *context, const struct suite *suite, const char *variant,
                        const struct test_case *test) {
    struct harness harness = {.seed = 1};
    struct outcome outcome = {suite->operation->name, .verdict = FAILED};
    if (workspace_open(&harness.workspace, context, &outcome.error))
        outcome = harness_run(&harness, suite, variant, test);
    workspace_close(&harness.workspace);
    return outcome;
}

void assert_passed(struct outcome outcome) {
    if (outcome.verdict != PASSED)
        fail_msg("%s %s %s: %s", outcome.operation, outcome.variant, outcome.label,
                 outcome.error.message);
}

bitmill_context *open_context(const char *device) {
    bitmill_context_options options = {sizeof options, device};
    bitmill_context *context = NULL;
    bitmill_error error;
    if (bitmill_context_create(&options, &context, &error))
        fail_msg("%s", error.message);
    return context;
}
