/* A fault during a self-test fails the call, leaks nothing, and condemns no kernel. */
#include "cases.h"
#include "program.h"
#include "sweep.h"
#include "testing.h"

static bitmill_context *context;
static const uint8_t rows[64][16] = {{1}, {3}};

/* Makes the next call run its self-tests again. */
static bitmill_status forget_verdicts(bitmill_status status) {
    for (struct program *program = context->programs; program; program = program->next) {
        assert_false(program->is_wrong);
        for (size_t i = 0; i < COUNT_OF(program->passed_parts); i++)
            program->passed_parts[i] = 0;
    }
    bitmill_context_trim(context);
    return status;
}

static bitmill_status count_bits(bitmill_error *error) {
    uint64_t count = 0;
    bitmill_popcount_args args = {sizeof args, {rows}, 1, sizeof rows, {&count}};
    return forget_verdicts(bitmill_popcount(context, &args, NULL, error));
}

static bitmill_status make_index(bitmill_error *error) {
    bitmill_index_args args = {sizeof args, COUNT_OF(rows), 8 * sizeof rows[0], {rows}};
    bitmill_index *index = NULL;
    bitmill_status status = bitmill_index_create(context, &args, &index, NULL, error);
    bitmill_index_destroy(index);
    return forget_verdicts(status);
}

TEST(first_calls_which_run_self_tests) {
    sweep_step(count_bits);
    sweep_step(make_index);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(first_calls_which_run_self_tests)};
    context = open_context(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_context_destroy(context);
    return failures;
}
