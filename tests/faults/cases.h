/* The harness's small cases, run one at a time. A new operation or variant brings its own. */
#ifndef CASES_H
#define CASES_H

#include "harness.h"

struct case_list {
    size_t count;
    struct test_case cases[512];
};

void list_quick_cases(const bitmill_context *context, const struct suite *suite,
                      const struct variant *variant, struct case_list *list);

/* The case of the portable variant that has the most data without being large. */
struct test_case typical_case(bitmill_context *context, const struct suite *suite);

/* Runs and verifies a case, and keeps nothing afterwards. Any thread may call it. */
struct outcome run_case(bitmill_context *context, const struct suite *suite, const char *variant,
                        const struct test_case *test);

void assert_passed(struct outcome outcome);

/* `device` may be NULL. */
bitmill_context *open_context(const char *device);

#endif
