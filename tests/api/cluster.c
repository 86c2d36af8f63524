/* bitmill_cluster and bitmill_pick: their arguments, their progress, and what `check` leaves out.
 */
#include "index_calls.h"

#include <stdlib.h>

/* Rows of one byte. At a radius of 1, the first five form a chain, and the sixth is alone. */
static const uint8_t bytes[] = {0x00, 0x01, 0x03, 0x07, 0x0F, 0xF0};
#define ROWS COUNT_OF(bytes)

static bitmill_index *index_of(const void *rows, size_t count, size_t bits) {
    bitmill_index_args args = {sizeof args, .rows = count, .bits = bits, .input.host = rows};
    bitmill_index *index = NULL;
    assert_ok(bitmill_index_create(context, &args, &index, NULL, &outcome));
    return index;
}

static bitmill_index *without_row(bitmill_index *index, uint64_t row) {
    bitmill_index *changed = NULL;
    assert_ok(bitmill_index_remove(context, index, &row, 1, &changed, NULL, &outcome));
    bitmill_index_destroy(index);
    return changed;
}

#define CLUSTER(...)                                                                               \
    bitmill_cluster(context, SIZED(bitmill_cluster_args, __VA_ARGS__), NULL, &outcome)
#define PICK(...) bitmill_pick(context, SIZED(bitmill_pick_args, __VA_ARGS__), NULL, &outcome)

#define assert_holds(array, type, ...)                                                             \
    assert_memory_equal(array, ((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))

TEST(each_method_groups_a_chain_in_its_own_way) {
    bitmill_index *index = index_of(bytes, ROWS, 8);
    int64_t labels[ROWS];
    uint64_t centres[ROWS], count = 0;
    bitmill_cluster_args args = {sizeof args,        index,
                                 .cutoff = {1, 1},   .labels = labels,
                                 .centres = centres, .cluster_count = &count};
    assert_ok(bitmill_cluster(context, &args, NULL, &outcome));
    assert_int_equal(count, 3);
    assert_holds(labels, int64_t, 1, 1, 0, 0, 0, 2);
    assert_holds(centres, uint64_t, 3, 1, 5);

    args.method = BITMILL_CLUSTER_LEADER;
    assert_ok(bitmill_cluster(context, &args, NULL, &outcome));
    assert_holds(labels, int64_t, 0, 0, 1, 1, 2, 3);
    assert_holds(centres, uint64_t, 0, 2, 4, 5);

    args.method = BITMILL_CLUSTER_COMPONENTS;
    assert_ok(bitmill_cluster(context, &args, NULL, &outcome));
    assert_holds(labels, int64_t, 0, 0, 0, 0, 0, 1);

    args.index = index = without_row(index, 2);
    assert_ok(bitmill_cluster(context, &args, NULL, &outcome));
    assert_holds(labels, int64_t, 0, 0, -1, 1, 1, 2);
    assert_holds(centres, uint64_t, 0, 3, 5);

    count = 0;
    assert_ok(CLUSTER(index, .cutoff = {1, 1}, .exclusive = true, .cluster_count = &count));
    assert_int_equal(count, ROWS - 1);
    bitmill_index_destroy(index);
}

TEST(picks_come_with_their_scores) {
    bitmill_index *index = index_of(bytes, ROWS, 8);
    bitmill_hit picks[4];
    assert_ok(PICK(index, .count = 4, .picks = picks));
    assert_holds(picks, bitmill_hit, {0, {0, 1}}, {4, {4, 1}}, {5, {4, 1}}, {2, {2, 1}});
    assert_ok(PICK(index, .count = 3, .first = (uint64_t[]){2, 1, 2, 2}, .first_count = 4,
                   .picks = picks));
    assert_holds(picks, bitmill_hit, {2, {0, 1}}, {1, {1, 1}}, {5, {5, 1}});
    assert_ok(PICK(index, .count = 0));
    bitmill_index_destroy(index);
}

TEST(bad_arguments_of_clustering_are_named) {
    bitmill_index *index = index_of(bytes, ROWS, 8);
    int64_t labels[ROWS];
    assert_rejected(CLUSTER(NULL, .cutoff = {1, 1}, .labels = labels), "index is NULL");
    assert_rejected(CLUSTER(index, .labels = labels), "cutoff is not set");
    assert_rejected(CLUSTER(index, .cutoff = {1, 1}), "are all NULL");
    assert_rejected(CLUSTER(index, .float_cutoff = &(float){1}, .labels = labels),
                    "float_cutoff is set, but the index holds bits");
    assert_rejected(CLUSTER(index, BITMILL_TANIMOTO, .cutoff = {3, 2}, .labels = labels),
                    "cutoff is 3/2");
    assert_rejected(CLUSTER(index, BITMILL_TVERSKY, 900, 100, {1, 2}, .labels = labels),
                    "alpha_thousandths is 900 and beta_thousandths is 100");
    assert_rejected(CLUSTER(index, BITMILL_TVERSKY, 1001, 1001, {1, 2}, .labels = labels),
                    "0 to 1000");
    assert_rejected(CLUSTER(index, .cutoff = {1, 1}, .method = 3, .labels = labels), "method is 3");
    assert_rejected(CLUSTER(index, .cutoff = {1, 1}, .method = BITMILL_CLUSTER_LEADER,
                            .reorder = true, .labels = labels),
                    "not for leader");
    bitmill_index_destroy(index);
}

TEST(bad_arguments_of_picking_are_named) {
    bitmill_index *index = without_row(index_of(bytes, ROWS, 8), 2);
    bitmill_hit picks[ROWS];
    const uint64_t first[] = {0, 1, 2, 6};
    assert_rejected(PICK(index, .count = 6, .picks = picks), "count is 6; the index has only 5");
    assert_rejected(PICK(index, .count = 1), "picks is NULL");
    assert_rejected(PICK(index, .count = 1, .float_picks = &(bitmill_float_hit){0}), "holds bits");
    assert_rejected(PICK(index, BITMILL_TVERSKY, 1000, 0, 1, .picks = picks), "symmetric");
    assert_rejected(PICK(index, .count = 1, .first_count = 1, .picks = picks), "first is NULL");
    assert_rejected(PICK(index, .count = 1, first, 2, picks), "first has 2 rows, but count");
    assert_rejected(PICK(index, .count = 4, first, 3, picks), "first[2] is 2, which was removed");
    assert_rejected(PICK(index, .count = 4, first + 3, 1, picks),
                    "first[0] is 6, which is not a row");
    bitmill_index_destroy(index);
}

/* The crowd has too many pairs to list, but lies between the rows that are sampled to foresee it.
 */
TEST(a_crowd_that_the_sample_misses_is_one_cluster) {
    enum {
        COUNT = 2048,
        SAMPLED_EVERY = 32
    };
    uint64_t *rows = noise(COUNT * sizeof *rows, 1);
    for (size_t row = 0; row < COUNT; row++)
        rows[row] = row % SAMPLED_EVERY ? 0 : rows[row] | 1;
    bitmill_index *index = index_of(rows, COUNT, 64);
    for (int turn = 0; turn < 4; turn++) {
        int64_t labels[COUNT];
        uint64_t count = 0;
        assert_ok(CLUSTER(index, .cutoff = {0, 1}, .method = turn % 3, .reorder = turn == 3,
                          .labels = labels, .cluster_count = &count));
        assert_int_equal(count, COUNT / SAMPLED_EVERY + 1);
        for (size_t row = 0; row < COUNT; row++)
            assert_int_equal(labels[row] == labels[1], rows[row] == 0);
    }
    bitmill_index_destroy(index);
    free(rows);
}

struct watcher {
    size_t calls, cancel_at;
    double fraction;
};

static bool watch(void *user, double fraction) {
    struct watcher *watcher = user;
    assert_true(fraction >= watcher->fraction && fraction <= 1);
    assert_true(watcher->calls < watcher->cancel_at);
    watcher->fraction = fraction;
    return ++watcher->calls < watcher->cancel_at;
}

/* Clusters, or picks if there is no cutoff. */
static bitmill_status watched(bitmill_cluster_args args, struct watcher *watcher) {
    bitmill_call call = {sizeof call, .on_progress = watch, .user = watcher};
    bitmill_hit picks[50];
    bitmill_pick_args picking = {sizeof picking, args.index, .count = 50, .picks = picks};
    args.struct_size = sizeof args;
    args.cluster_count = &(uint64_t){0};
    return args.cutoff.denominator ? bitmill_cluster(context, &args, &call, &outcome)
                                   : bitmill_pick(context, &picking, &call, &outcome);
}

static void watch_and_cancel(bitmill_cluster_args args) {
    struct watcher whole = {.cancel_at = SIZE_MAX};
    assert_ok(watched(args, &whole));
    assert_true(whole.fraction == 1);
    for (size_t quarter = 0; quarter < 4; quarter++) {
        struct watcher watcher = {.cancel_at = whole.calls * quarter / 5 + 1};
        bitmill_status status = watched(args, &watcher);
        /* A run may report less often than the first, but always more than once. */
        bool may_be_done = quarter > 0 && watcher.fraction == 1;
        assert_true(status == BITMILL_CANCELLED || (status == BITMILL_OK && may_be_done));
    }
}

TEST(every_method_reports_progress_and_can_be_cancelled) {
    uint16_t *rows = noise(1000 * sizeof *rows, 2);
    bitmill_index *index = index_of(rows, 1000, 16);
    watch_and_cancel((bitmill_cluster_args){.index = index});
    for (uint32_t radius = 2; radius <= 6; radius += 4) {
        bitmill_cluster_args args = {.index = index, .cutoff = {radius, 1}};
        for (; bitmill_cluster_method_name(args.method); args.method++)
            watch_and_cancel(args);
        watch_and_cancel(
            (bitmill_cluster_args){.index = index, .cutoff = {radius, 1}, .reorder = true});
    }
    bitmill_index_destroy(index);
    free(rows);
}

TEST(a_call_takes_a_variant_a_queue_and_an_event) {
    bitmill_index *index = index_of(bytes, ROWS, 8);
    bitmill_report report = {sizeof report};
    cl_event event = NULL;
    bitmill_call call = {sizeof call, "portable", queue_with(0), .event = &event,
                         .report = &report};
    uint64_t count = 0;
    bitmill_cluster_args args = {sizeof args, index, .cutoff = {1, 1}, .cluster_count = &count};
    assert_ok(bitmill_cluster(context, &args, &call, &outcome));
    assert_int_equal(count, 3);
    assert_string_equal(report.variant, "portable");
    assert_cl(clWaitForEvents(1, &event));
    clReleaseEvent(event);
    clReleaseCommandQueue(call.queue);
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_method_groups_a_chain_in_its_own_way),
        cmocka_unit_test(picks_come_with_their_scores),
        cmocka_unit_test(bad_arguments_of_clustering_are_named),
        cmocka_unit_test(bad_arguments_of_picking_are_named),
        cmocka_unit_test(a_crowd_that_the_sample_misses_is_one_cluster),
        cmocka_unit_test(every_method_reports_progress_and_can_be_cancelled),
        cmocka_unit_test(a_call_takes_a_variant_a_queue_and_an_event),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
