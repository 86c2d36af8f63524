/* Every table has a self-test, and the stored answers are those of the references.
 *
 * Each case runs on the device, a reference checks every element of its result, and the digest of
 * that result is the known answer. After a change to a case, write them anew:
 *
 *     build/tests/harness_known_answers --print > host/ops/self_tests/known_answers.h */
#include "kmeans/reference_kmeans.h"
#include "search/brute_force.h"
#include "self_tests/self_tests.h"
#include "testing.h"

#include <stdio.h>
#include <string.h>

static bitmill_context *context;
static struct comparison comparison;
static size_t reviews;

#define REVIEW(operation, ...)                                                                     \
    static void review_##operation(const void *args) {                                             \
        reviews++;                                                                                 \
        compare_##operation(args, __VA_ARGS__);                                                    \
    }

REVIEW(popcount, &comparison)
REVIEW(bitextract, &comparison)
REVIEW(bitinsert, &comparison)
REVIEW(bitpack, &comparison)
REVIEW(bitunpack, &comparison)
REVIEW(bsmad, &comparison)
REVIEW(sgemm, NULL, true, &comparison)
REVIEW(igemm, &comparison)

static void review_search(const void *call) {
    const struct reviewed_query *found = call;
    static bool filtered_out[2000];
    struct searched_rows searched = {*found->rows};
    searched.rows.code_bits = searched.rows.dimensions ? 8 : 0; /* no hit may be missed */
    for (size_t row = 0; found->filter_mask && row < searched.rows.rows; row++) {
        filtered_out[row] = !(found->filter_mask[row / 8] >> row % 8 & 1);
        searched.filtered_out = filtered_out;
        searched.filter_varies = true;
    }
    bitmill_search_args args = *found->args;
    args.query_element = searched.rows.element;
    struct hit_list list = {found->count, searched.rows.bits ? found->hits : NULL,
                            searched.rows.bits ? NULL : found->hits};
    reviews++;
    if (found->scores)
        compare_score_line(&searched, &args, found->query, found->scores, found->count,
                           &comparison);
    else
        compare_search(&searched, &args, found->query, list, &comparison);
}

static void review_kmeans(const void *call) {
    const struct reviewed_kmeans *found = call;
    reviews++;
    compare_kmeans(context, &(struct searched_rows){*found->rows}, found->args, &comparison);
}

static const struct {
    const struct self_test *test;
    void (*review)(const void *call);
} references[] = {
    {&popcount_self_test, review_popcount},   {&bitextract_self_test, review_bitextract},
    {&bitinsert_self_test, review_bitinsert}, {&bsmad_self_test, review_bsmad},
    {&sgemm_self_test, review_sgemm},         {&igemm_self_test, review_igemm},
    {&search_self_test, review_search},       {&kmeans_self_test, review_kmeans},
    {&bitpack_self_test, review_bitpack},     {&bitunpack_self_test, review_bitunpack},
};

static uint32_t answer_of(const struct self_test *test, unsigned number) {
    struct trial_run trial = {test, number};
    for (size_t i = 0; i < COUNT_OF(references); i++)
        if (references[i].test == test)
            trial.review = references[i].review;
    /* igemm's reference then samples, and adds Freivalds' test of all elements. */
    comparison = (struct comparison){.budget = test == &igemm_self_test ? 1e5 : 0};
    reviews = 0;
    run_trial(context, &trial);
    assert_string_equal(trial.job.error.message, "");
    if (comparison.failed || comparison.out_of_memory)
        fail_msg("%s, case %u: element %zu is %s, not %s", test->name, number, comparison.index,
                 comparison.actual, comparison.expected);
    assert_true(reviews > 0 || trial.digest == 0);
    return trial.digest;
}

TEST(every_table_has_a_self_test) {
    const struct operation *const *lists[] = {operations, helpers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct operation *const *table = lists[i]; *table; table++)
            if (!self_test_of(context, *table))
                fail_msg("%s has no self-test in host/ops/self_tests/", (*table)->name);
}

TEST(the_known_answers_are_those_of_the_references) {
    for (const struct self_test *const *test = self_tests; *test; test++)
        for (unsigned number = 0; number < (*test)->answer_count; number++)
            if (answer_of(*test, number) != (*test)->answers[number])
                fail_msg("%s, case %u: the stored answer is stale", (*test)->name, number);
}

static void print_answers(void) {
    printf(
        "/* The digest of each case's result. tests/harness/known_answers.c writes this file. */\n"
        "#ifndef KNOWN_ANSWERS_H\n#define KNOWN_ANSWERS_H\n\n#include <stdint.h>\n\n"
        "/* clang-format off */\n");
    for (const struct self_test *const *test = self_tests; *test; test++) {
        if (!(*test)->answers)
            continue;
        printf("static const uint32_t %s_answers[] = {", (*test)->name);
        for (unsigned number = 0; number < (*test)->answer_count; number++)
            printf("%s0x%08X,", number % 8 ? " " : "\n    ", answer_of(*test, number));
        printf("\n};\n");
    }
    printf("/* clang-format on */\n\n#endif\n");
}

int main(int count, char **arguments) {
    if (bitmill_context_create(NULL, &context, NULL) != BITMILL_OK)
        return 1;
    skip_self_tests(context);
    int failures = 0;
    if (count == 2 && !strcmp(arguments[1], "--print")) {
        print_answers();
    } else {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test(every_table_has_a_self_test),
            cmocka_unit_test(the_known_answers_are_those_of_the_references),
        };
        failures = cmocka_run_group_tests(tests, NULL, NULL);
    }
    bitmill_context_destroy(context);
    return failures;
}
