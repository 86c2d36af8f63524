/* The long calls on an index say how far they are, and may be cancelled whenever they do. */
#include "index_calls.h"
#include "os_threads.h"

#include <stdlib.h>

enum {
    ROWS = 20000,
    ROW_BYTES = 64,
    QUERIES = 300,
    MOST_CANCELLATIONS = 8
};

static uint8_t *rows;
static uint64_t even_rows[ROWS / 2];

/* Only part of it fits on the device, so that its calls take many steps. */
static bitmill_index_args index_args;
static bitmill_index *subject;

struct watcher {
    uintptr_t caller;
    size_t calls, cancel_at;
    double fraction;
};

static bool watch(void *user, double fraction) {
    struct watcher *watcher = user;
    assert_true(os_thread_id() == watcher->caller);
    assert_true(fraction >= watcher->fraction && fraction <= 1);
    assert_true(watcher->calls < watcher->cancel_at);
    watcher->fraction = fraction;
    return ++watcher->calls < watcher->cancel_at;
}

static bitmill_status find_own_rows(const bitmill_call *call) {
    bitmill_hit hits[QUERIES];
    bitmill_search_args args = {sizeof args,          subject, .query_count = QUERIES,
                                .queries.host = rows, .k = 1,  .hits = hits};
    bitmill_status status = bitmill_search(context, &args, call, &outcome);
    for (size_t query = 0; status == BITMILL_OK && query < QUERIES; query++)
        assert_int_equal(hits[query].row, query);
    return status;
}

static void watch_and_cancel(bitmill_status (*step)(const bitmill_call *call)) {
    struct watcher whole = {os_thread_id(), .cancel_at = SIZE_MAX};
    assert_ok(step(SIZED(bitmill_call, .on_progress = watch, .user = &whole)));
    assert_true(whole.fraction == 1);

    size_t stride = divide_up(whole.calls, MOST_CANCELLATIONS), cancellations = 0;
    for (size_t cancel_at = 1; cancel_at <= whole.calls; cancel_at += stride) {
        struct watcher watcher = {os_thread_id(), .cancel_at = cancel_at};
        bitmill_status status = step(SIZED(bitmill_call, .on_progress = watch, .user = &watcher));
        /* A run may report less often than the first, and one that is done need not give up. */
        bool is_done = watcher.calls < cancel_at || watcher.fraction == 1;
        assert_true(status == BITMILL_CANCELLED || (status == BITMILL_OK && is_done));
        cancellations += status == BITMILL_CANCELLED;
    }
    assert_true(cancellations > 0);
    assert_ok(step(NULL));
    assert_ok(find_own_rows(NULL));
}

static bitmill_status drop_index(bitmill_status status, bitmill_index *made) {
    assert_int_equal(made != NULL, status == BITMILL_OK);
    bitmill_index_destroy(made);
    return status;
}

static bitmill_status create(const bitmill_call *call) {
    bitmill_index *made = NULL;
    bitmill_status status = bitmill_index_create(context, &index_args, &made, call, &outcome);
    return drop_index(status, made);
}

static bitmill_status add(const bitmill_call *call) {
    bitmill_index *made = NULL;
    bitmill_status status = bitmill_index_add(context, subject, SIZED(bitmill_rows, ROWS, {rows}),
                                              &made, call, &outcome);
    return drop_index(status, made);
}

static bitmill_status remove_half(const bitmill_call *call) {
    bitmill_index *made = NULL;
    bitmill_status status = bitmill_index_remove(context, subject, even_rows, COUNT_OF(even_rows),
                                                 &made, call, &outcome);
    return drop_index(status, made);
}

static bitmill_status filter_some(const bitmill_call *call) {
    bitmill_filter *filter = NULL;
    bitmill_filter_args args = {sizeof args, subject, .rows = even_rows, .count = 500};
    bitmill_status status = bitmill_filter_create(context, &args, &filter, call, &outcome);
    assert_int_equal(filter != NULL, status == BITMILL_OK);
    bitmill_filter_destroy(filter);
    return status;
}

static bitmill_status count_hits(const bitmill_call *call) {
    uint64_t counts[QUERIES];
    bitmill_search_args args = {sizeof args,          subject,           .query_count = QUERIES,
                                .queries.host = rows, .cutoff = {10, 1}, .counts = counts};
    return bitmill_search(context, &args, call, &outcome);
}

TEST(searching) {
    watch_and_cancel(find_own_rows);
    watch_and_cancel(count_hits);
}

TEST(creating) {
    watch_and_cancel(create);
}

TEST(adding) {
    watch_and_cancel(add);
}

TEST(removing) {
    watch_and_cancel(remove_half);
}

TEST(filtering) {
    watch_and_cancel(filter_some);
}

static int open_index(void **state) {
    open_context(state);
    rows = noise((size_t)ROWS * ROW_BYTES, 1);
    for (size_t i = 0; i < COUNT_OF(even_rows); i++)
        even_rows[i] = 2 * i;
    index_args = (bitmill_index_args){
        sizeof index_args,  .rows = ROWS,       .bits = 8 * (size_t)ROW_BYTES,
        .input.host = rows, .may_stream = true, .max_device_bytes = (size_t)ROWS * ROW_BYTES / 2};
    assert_ok(bitmill_index_create(context, &index_args, &subject, NULL, &outcome));
    return 0;
}

static int close_index(void **state) {
    bitmill_index_destroy(subject);
    free(rows);
    return close_context(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searching), cmocka_unit_test(creating),  cmocka_unit_test(adding),
        cmocka_unit_test(removing),  cmocka_unit_test(filtering),
    };
    return cmocka_run_group_tests(tests, open_index, close_index);
}
