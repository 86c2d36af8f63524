/* The references of clustering and picking notice a wrong result, even where they only sample. */
#include "cluster/references.h"
#include "testing.h"

enum {
    ROWS = 64,
    PICKS = 20
};

/* Row r has the bits of nibble r / 2 set. So it has one twin, and differs from all others by 8. */
static uint8_t rows[ROWS][ROWS / 4];
static const struct searched_rows searched = {
    .rows = {
        .rows = ROWS, .bits = 8 * sizeof *rows, .input.host = rows, .row_bytes = sizeof *rows}};

static const double budgets[] = {0, 1}; /* no limit, and next to nothing */

static void expect_clusters(const bitmill_cluster_args *args, bool are_right) {
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        struct comparison comparison = {.budget = budgets[i]};
        compare_clusters(&searched, ROWS, args, &comparison);
        assert_int_equal(comparison.failed, !are_right);
        assert_int_equal(comparison.sampled, budgets[i] > 0);
    }
}

TEST(a_row_in_the_wrong_cluster_is_caught) {
    int64_t labels[ROWS];
    uint64_t centres[ROWS], count = ROWS / 2;
    bitmill_cluster_args args = {
        .cutoff = {0, 1}, .labels = labels, .centres = centres, .cluster_count = &count};
    for (args.method = BITMILL_CLUSTER_LEADER; args.method <= BITMILL_CLUSTER_COMPONENTS;
         args.method++) {
        for (size_t row = 0; row < ROWS; row++) {
            labels[row] = (int64_t)(row / 2);
            centres[row] = 2 * row;
        }
        expect_clusters(&args, true);
        labels[ROWS - 1] = 0;
        expect_clusters(&args, false);
    }
}

static void expect_picks(bitmill_hit *picks, bool are_right) {
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        struct comparison comparison = {.budget = budgets[i]};
        compare_picks(&searched, &(bitmill_pick_args){.count = PICKS, .picks = picks}, &comparison);
        assert_int_equal(comparison.failed, !are_right);
        assert_int_equal(comparison.sampled, budgets[i] > 0);
    }
}

TEST(a_wrong_last_pick_is_caught) {
    bitmill_hit picks[PICKS], *last = &picks[PICKS - 1];
    for (size_t turn = 0; turn < PICKS; turn++)
        picks[turn] = (bitmill_hit){.row = 2 * turn, .score = {turn ? 8 : 0, 1}};
    expect_picks(picks, true);
    last->score.numerator = 9;
    expect_picks(picks, false);
    *last =
        (bitmill_hit){.row = 1, .score = {0, 1}}; /* its score is true, but others are farther */
    expect_picks(picks, false);
    *last = picks[PICKS - 2];
    expect_picks(picks, false);
}

int main(void) {
    for (size_t row = 0; row < ROWS; row++)
        rows[row][row / 4] = row % 4 < 2 ? 0x0F : 0xF0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_in_the_wrong_cluster_is_caught),
        cmocka_unit_test(a_wrong_last_pick_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
