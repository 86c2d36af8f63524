/* The self-tests catch planted faults. The driver shim makes one kernel of the CPU's variants lose
 * a group, which needs no new build. A self-test's own case then plays the application's call,
 * since its right result is known. That call must either get that result from another variant, or
 * fail.
 */
#include "index/rows.h"
#include "search/tables.h"
#include "self_tests/self_tests.h"
#include "testing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static char notes[4096], builds[4096];

static void add_line(char *text, const char *line) {
    pthread_mutex_lock(&notes_lock);
    snprintf(text + strlen(text), sizeof notes - strlen(text), "%s\n", line);
    pthread_mutex_unlock(&notes_lock);
}

static void add_note(void *user, const char *note) {
    (void)user;
    add_line(notes, note);
}

static void add_build(void *user, const bitmill_build *build) {
    (void)user;
    add_line(builds, build->name);
}

static bitmill_context *open_context(const char *mode, const char *planted_kernel) {
    setenv("BITMILL_SELF_TEST", mode, true);
    setenv("SHIM_LOSES_GROUP", planted_kernel, true);
    unsetenv("SHIM_LOSES_ALL_GROUPS");
    /* The remaining groups of these kernels would share out the work. */
    if (!strcmp(planted_kernel, "scan") || !strcmp(planted_kernel, "update_sums"))
        setenv("SHIM_LOSES_ALL_GROUPS", "1", true);
    notes[0] = builds[0] = '\0';
    bitmill_context_options options = {sizeof options, "cpu", .on_note = add_note,
                                       .on_build = add_build};
    bitmill_context *context = NULL;
    assert_int_equal(bitmill_context_create(&options, &context, NULL), BITMILL_OK);
    return context;
}

struct plant {
    const struct self_test *test;
    unsigned number;
    const char *kernel;
    const char *culprit; /* the table that must get the blame */
    const char *scan;    /* search: the variant that the call names */
    enum selection_way way;
    bool is_fatal; /* no variant can stand in */
};

/* Cases of search's self-test. */
enum {
    HAMMING_BEST = 0,
    VECTOR_BEST = 2,
    HAMMING_SCORES = 20,
    WITH_HEADS = 24,
    WITH_HOST_RERANK = 24 * 6 * SELECTION_WAY_COUNT
};

static const struct plant plants[] = {
    {&popcount_self_test, 4, "count_parts", "popcount"},
    {&popcount_self_test, 6, "count_strips", "popcount"},
    {&bitpack_self_test, 2, "pack", "bitpack"},
    {&bitunpack_self_test, 1, "unpack", "bitunpack"},
    {&bitextract_self_test, 0, "apply_fields", "bitextract"},
    {&bitinsert_self_test, 1, "apply_fields", "bitinsert"},
    {&bsmad_self_test, 1, "bsmad", "bsmad"},
    {&bandwidth_self_test, 0, "read_peak", "bandwidth"},
    {&sgemm_self_test, 1, "pack", "sgemm"},
    {&sgemm_self_test, 4, "add_slices", "sgemm"},
    {&pack_self_test, 0, "pack_rows", "pack"},
    {&igemm_self_test, 255, "multiply", "igemm"},
    {&igemm_self_test, 255, "add_slices", "igemm"},
    {&igemm_self_test, 3 * 64 + 1 * 8 + 2, "planes_to_bytes", "igemm-convert"},
    {&index_self_test, TILING_BITS, "place_rows", "search-sort"},
    {&index_self_test, TILING_BITS, "describe_tiles", "search-rows"},
    {&index_self_test, TILING_BYTES, "encode_rows", "search-encode"},
    {&index_self_test, TILING_SIGNS, "arrange_terms", "search-encode"},
    {&index_self_test, EXTRACTING_BITS, "extract", "search-rows"},
    {&index_self_test, GATHERING_ROWS, "gather", "search-rows"},
    {&search_self_test, HAMMING_BEST, "scan", "search", "cpu", .is_fatal = true},
    {&search_self_test, VECTOR_BEST, "write_results", "search-select", "cpu"},
    {&search_self_test, VECTOR_BEST + WITH_HOST_RERANK, "exchange", "search-select", "cpu"},
    {&search_self_test, VECTOR_BEST + WITH_HEADS, "encode_row_heads", "search", "cpu",
     .is_fatal = true},
    {&search_self_test, VECTOR_BEST, "select_rows", "search-select", "matrix-cpu"},
    {&search_self_test, VECTOR_BEST, "rerank_matrix", "search-select", "matrix-cpu",
     SELECT_ROW_BY_ROW},
    {&search_self_test, HAMMING_SCORES, "scan", "search", "matrix-cpu", .is_fatal = true},
    {&kmeans_self_test, 0, "scan", "kmeans"},
    {&kmeans_self_test, 0, "update_sums", "kmeans"}, /* whose scan needs the CPU's steps */
};

/* The runtime does not know the copy of the test, and so takes its calls for the application's. */
static bool is_right(bitmill_context *context, const struct plant *plant, bitmill_error *error) {
    struct self_test copy = *plant->test;
    struct program scan = {.variant = &(struct variant){plant->scan}};
    struct search_problem search = {.queries = 48, .scan = &scan, .way = plant->way};
    struct trial_run call = {&copy, plant->number, .problem = plant->scan ? &search : NULL};
    run_trial(context, &call);
    *error = call.job.error;
    return !error->status && !call.is_wrong &&
           (!copy.answers || call.digest == copy.answers[plant->number % copy.answer_count]);
}

static void check_plant(const struct plant *plant) {
    char blame[64];
    snprintf(blame, sizeof blame, "kernel %s.", plant->culprit);
    bitmill_error error;
    bitmill_context *context = open_context("on", plant->kernel);
    bool has_recovered = is_right(context, plant, &error);
    const char *message = plant->is_fatal ? error.message : notes;
    if (has_recovered == plant->is_fatal || !strstr(message, blame) ||
        !strstr(message, "gave a wrong answer in its self-test"))
        fail_msg("%s gave %s result: '%s', with the notes '%s'", plant->test->name,
                 has_recovered ? "the right" : "no right", error.message, notes);

    /* The user hears of it once, and the verdict stands when the fault is gone. */
    notes[0] = '\0';
    setenv("SHIM_LOSES_GROUP", "none", true);
    assert_true(is_right(context, plant, &error) == has_recovered);
    assert_string_equal(notes, "");
    bitmill_context_destroy(context);
}

static void a_planted_fault_is_caught(void **state) {
    check_plant(*state);
}

TEST(without_self_tests_the_fault_gives_a_wrong_result) {
    bitmill_error error;
    bitmill_context *context = open_context("off", plants[0].kernel);
    assert_false(is_right(context, &plants[0], &error));
    assert_int_equal(error.status, BITMILL_OK);
    bitmill_context_destroy(context);
}

/* Only GPU variants have this kernel, so the call names one, and the fault is in the source. */
TEST(a_wrong_aligning_copy_is_caught) {
    float a[4] = {1, 2, 3, 4}, c[4];
    bitmill_sgemm_args args = {sizeof args, .m = 2,      .n = 2,      .k = 2,
                               .alpha = 1,  .a.host = a, .b.host = a, .c.host = c};
    bitmill_call call = {sizeof call, "gpu-small"};
    bitmill_error error;
    bitmill_context *context = open_context("on", "none");
    setenv("SHIM_FIND", "run * ld + first", true);
    setenv("SHIM_PLANT", "run * ld", true);
    bitmill_status status = bitmill_sgemm(context, &args, &call, &error);
    unsetenv("SHIM_FIND");
    assert_int_equal(status, BITMILL_DEVICE_FAILED);
    assert_non_null(strstr(error.message, "sgemm.gpu-small gave a wrong answer in its self-test"));
    bitmill_context_destroy(context);

    context = open_context("on", "none");
    assert_int_equal(bitmill_sgemm(context, &args, &call, &error), BITMILL_OK);
    assert_memory_equal(c, ((float[]){7, 10, 15, 22}), sizeof c);
    bitmill_context_destroy(context);
}

/* Whether each line of `lines` is also in `text`. */
static bool has_lines(const char *text, char *lines) {
    for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n"))
        if (!strstr(text, line))
            return false;
    return true;
}

TEST(a_self_test_builds_only_what_its_call_does) {
    for (const struct plant *plant = plants; plant < plants + COUNT_OF(plants); plant++) {
        if (plant > plants && plant->test == plant[-1].test)
            continue;
        char without[sizeof builds];
        bitmill_error error;
        for (int is_on = 0; is_on < 2; is_on++) {
            memcpy(without, builds, sizeof builds);
            bitmill_context *context = open_context(is_on ? "on" : "off", "none");
            assert_true(is_right(context, plant, &error));
            bitmill_context_destroy(context);
        }
        assert_string_equal(notes, "");
        assert_true(has_lines(without, builds));
    }
}

static void *call_in_thread(void *context) {
    return is_right(context, &plants[0], &(bitmill_error){0}) ? context : NULL;
}

TEST(no_thread_uses_a_program_before_its_verdict) {
    bitmill_context *context = open_context("on", plants[0].kernel);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_in_thread, context), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_string_equal(
        notes, "kernel popcount.cpu gave a wrong answer in its self-test; trying portable\n");
    bitmill_context_destroy(context);
}

int main(int count, char **arguments) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    struct CMUnitTest tests[4 + COUNT_OF(plants)] = {
        cmocka_unit_test(without_self_tests_the_fault_gives_a_wrong_result),
        cmocka_unit_test(a_wrong_aligning_copy_is_caught),
        cmocka_unit_test(a_self_test_builds_only_what_its_call_does),
        cmocka_unit_test(no_thread_uses_a_program_before_its_verdict),
    };
    for (size_t i = 0; i < COUNT_OF(plants); i++)
        tests[4 + i] = (struct CMUnitTest){plants[i].kernel, a_planted_fault_is_caught,
                                           .initial_state = (void *)&plants[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
