/* bitmill_kmeans: its arguments, its results, and cancelling it. `check` compares the turns. */
#include "index_calls.h"

#include <math.h>

static const float points[] = {0, 1, 100, 4, 10, 12};
#define ROWS COUNT_OF(points)

/* Without the row at 100. */
static bitmill_index *index_of_points(bitmill_metric metric) {
    bitmill_index_args args = {sizeof args,
                               .rows = ROWS,
                               .input.host = points,
                               .metric = metric,
                               .element = BITMILL_ELEMENT_FLOAT32,
                               .dimensions = 1};
    bitmill_index *whole = NULL, *index = NULL;
    assert_ok(bitmill_index_create(context, &args, &whole, NULL, &outcome));
    assert_ok(bitmill_index_remove(context, whole, &(uint64_t){2}, 1, &index, NULL, &outcome));
    bitmill_index_destroy(whole);
    return index;
}

TEST(it_stops_after_the_iterations_within_the_tolerance_or_at_convergence) {
    /* The centres go from (0, 1) through (0, 6.75) and (0.5, 26/3) to (5/3, 11). */
    static const struct {
        size_t iterations;
        double tolerance;
        uint64_t taken, converged;
        float centres[2];
    } runs[] = {{0, 0, 0, 0, {0, 1}},
                {1, 0, 1, 0, {0, 6.75F}},
                {9, 4, 2, 0, {0.5F, 26.0F / 3}},
                {9, 0, 3, 1, {5.0F / 3, 11}}};
    bitmill_index *index = index_of_points(BITMILL_L2);
    float scores[ROWS];
    int64_t labels[ROWS];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        float centres[] = {0, 1};
        bitmill_kmeans_summary summary;
        bitmill_kmeans_args args = {sizeof args,
                                    index,
                                    .k = 2,
                                    .iterations = runs[i].iterations,
                                    .tolerance = runs[i].tolerance,
                                    .first_centres = centres,
                                    .centres = centres,
                                    .labels = labels,
                                    .scores = scores,
                                    .summary = &summary};
        assert_ok(bitmill_kmeans(context, &args, NULL, &outcome));
        assert_int_equal(summary.iterations, runs[i].taken);
        assert_int_equal(summary.converged, runs[i].converged);
        assert_memory_equal(centres, runs[i].centres, sizeof centres);
    }
    assert_memory_equal(labels, ((int64_t[]){0, 0, -1, 0, 1, 1}), sizeof labels);
    assert_true(isnan(scores[2]) && scores[5] == 1);
    bitmill_index_destroy(index);
}

#define KMEANS(...) bitmill_kmeans(context, SIZED(bitmill_kmeans_args, __VA_ARGS__), NULL, &outcome)

TEST(bad_arguments_are_refused) {
    bitmill_index *index = index_of_points(BITMILL_L2), *dot = index_of_points(BITMILL_DOT);
    float centres[] = {NAN};
    assert_rejected(KMEANS(.k = 1, .centres = centres), "index is NULL");
    assert_rejected(KMEANS(dot, 1, .centres = centres), "the metric is dot");
    assert_rejected(KMEANS(index, 0, .centres = centres), "k is 0");
    assert_rejected(KMEANS(index, 6, .centres = centres), "k is 6, but there are only 5 rows");
    assert_rejected(KMEANS(index, 1, .tolerance = NAN, .centres = centres), "tolerance is");
    assert_rejected(KMEANS(index, 1, .start = 2, .centres = centres), "start is 2");
    assert_rejected(KMEANS(index, 1, .start = BITMILL_KMEANS_PLUS_PLUS, .first_centres = centres),
                    "set only one");
    assert_rejected(KMEANS(index, 1, .first_centres = centres, .centres = centres), "a NaN");
    assert_rejected(KMEANS(index, 1), "all NULL");
    bitmill_index_destroy(index);
    bitmill_index_destroy(dot);
}

static bool cancel(void *user, double fraction) {
    (void)user;
    (void)fraction;
    return false;
}

TEST(a_cancelled_call_writes_nothing) {
    bitmill_index *index = index_of_points(BITMILL_L2);
    float centres[] = {-1, -1};
    bitmill_kmeans_args args = {sizeof args, index, .k = 2, .iterations = 9, .centres = centres};
    bitmill_call call = {sizeof call, .on_progress = cancel};
    assert_int_equal(bitmill_kmeans(context, &args, &call, &outcome), BITMILL_CANCELLED);
    assert_true(centres[0] == -1 && centres[1] == -1);
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_stops_after_the_iterations_within_the_tolerance_or_at_convergence),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_cancelled_call_writes_nothing),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
