/* Index files with several users at once, and calls that are cancelled. */
#include "index_files.h"
#include "on_device.h"
#include "os_threads.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    WRITERS = 3,
    ADDS = 25,
    ROWS_IN_ADD = 4
};

static atomic_size_t next_key, writers_left, faults;

static void *keep_adding(void *unused) {
    for (size_t i = 0; i < ADDS; i++)
        faults += add_keyed(atomic_fetch_add(&next_key, ROWS_IN_ADD), ROWS_IN_ADD, NULL, NULL) != 0;
    writers_left--;
    return unused;
}

static void *keep_compacting(void *unused) {
    for (size_t i = 0; i < ADDS && writers_left > 0; i++)
        faults += bitmill_index_file_compact(INDEX_PATH, NULL, NULL) != BITMILL_OK;
    return unused;
}

/* It must see whole adds, and never fewer than before. */
static void *keep_reading(void *unused) {
    for (uint64_t seen = 0; writers_left > 0;) {
        bitmill_index_file *file = NULL;
        faults += open_index(&file, NULL) != BITMILL_OK;
        struct contents contents = contents_of(file);
        faults += contents.broken || contents.rows < seen || contents.rows % ROWS_IN_ADD;
        seen = contents.rows;
        bitmill_index_file_close(file);
    }
    return unused;
}

TEST(writers_lose_nothing_to_each_other_or_to_compaction) {
    assert_ok(create_keyed(0, NULL, &outcome));
    writers_left = WRITERS;
    void *(*const parts[])(void *) = {keep_adding, keep_adding, keep_adding, keep_compacting,
                                      keep_reading};
    os_thread threads[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_true(os_thread_start(&threads[i], parts[i], NULL));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        os_thread_join(threads[i]);
    const uint64_t rows = (uint64_t)WRITERS * ADDS * ROWS_IN_ADD;
    struct contents contents = present_contents();
    assert_int_equal(faults, 0);
    assert_int_equal(contents.rows, rows);
    assert_int_equal(contents.key_sum, rows * (rows - 1) / 2);
    assert_int_equal(files_in_folder(), 1);
}

static int lock_as_a_writer(void) {
    int descriptor = os_open(INDEX_PATH, OS_UPDATE);
    assert_true(os_lock(descriptor, OS_EXCLUSIVE_LOCK, true));
    return descriptor;
}

/* The holder of the lock renames a new file over the one that the caller waits for. */
static bool replace_and_unlock(void *user, double fraction) {
    (void)fraction;
    int *descriptor = user;
    if (*descriptor >= 0) {
        rename_file("new.bmx", INDEX_PATH);
        os_close(*descriptor);
    }
    *descriptor = -1;
    return true;
}

TEST(a_writer_that_waited_goes_on_with_the_new_file) {
    assert_ok(create_keyed(7, NULL, &outcome));
    rename_file(INDEX_PATH, "new.bmx");
    assert_ok(create_keyed(2, NULL, &outcome));
    int descriptor = lock_as_a_writer();
    bitmill_call call = {sizeof call, .on_progress = replace_and_unlock, .user = &descriptor};
    assert_ok(add_keyed(7, 1, &call, &outcome));
    assert_int_equal(present_contents().rows, 8);
}

TEST(a_reader_keeps_what_it_opened) {
    assert_ok(create_keyed(100, NULL, &outcome));
    int descriptor = lock_as_a_writer();
    bitmill_index_file *file = NULL;
    assert_ok(open_index(&file, &outcome));
    os_close(descriptor);
    struct contents before = contents_of(file);
    assert_ok(add_keyed(100, 5, NULL, &outcome));
    assert_ok(remove_range(0, 50, 2, NULL, &outcome));
    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));
    assert_ok(create_keyed(1, NULL, &outcome));
    assert_true(before.rows == 100 && same_contents(contents_of(file), before));
    bitmill_index_file_close(file);
}

enum {
    CHECKSUM_AT = 60 /* in the header */
};

struct commit {
    int descriptor;
    uint32_t checksum;
};

static bool finish_commit(void *user, double fraction) {
    (void)fraction;
    const struct commit *commit = user;
    bool is_written = os_write_at(commit->descriptor, &commit->checksum, 4, CHECKSUM_AT);
    os_unlock(commit->descriptor);
    return is_written;
}

TEST(a_reader_that_sees_half_a_commit_waits_for_the_rest) {
    assert_ok(create_keyed(3, NULL, &outcome));
    struct commit commit = {.descriptor = lock_as_a_writer()};
    assert_int_equal(os_read_at(commit.descriptor, &commit.checksum, 4, CHECKSUM_AT), 4);
    assert_true(os_write_at(commit.descriptor, "half", 4, CHECKSUM_AT));
    bitmill_call call = {sizeof call, .on_progress = finish_commit, .user = &commit};
    bitmill_index_file_open_args args = {sizeof args, .path = INDEX_PATH};
    bitmill_index_file *file = NULL;
    assert_ok(bitmill_index_file_open(&args, &file, &call, &outcome));
    assert_int_equal(contents_of(file).rows, 3);
    bitmill_index_file_close(file);
    os_close(commit.descriptor);
}

struct listener {
    size_t turns, cancel_at;
    double fraction;
};

static bool listen(void *user, double fraction) {
    struct listener *listener = user;
    assert_true(listener->fraction <= fraction && fraction <= 1);
    listener->fraction = fraction;
    return ++listener->turns < listener->cancel_at;
}

TEST(waiting_for_a_turn_can_be_cancelled) {
    assert_ok(create_keyed(2, NULL, &outcome));
    int descriptor = lock_as_a_writer();
    struct listener listener = {.cancel_at = 2};
    bitmill_call call = {sizeof call, .on_progress = listen, .user = &listener};
    assert_fails(add_keyed(2, 1, &call, &outcome), BITMILL_CANCELLED, "cancelled");
    assert_fails(create_keyed(9, &call, &outcome), BITMILL_CANCELLED, "cancelled");
    os_close(descriptor);
    assert_true(present_contents().rows == 2 && files_in_folder() == 1);
}

static bitmill_status run_long_call(size_t which, const bitmill_call *call) {
    return which == 0   ? create_keyed(30000, call, &outcome)
           : which == 1 ? add_keyed(30000, 20000, call, &outcome)
                        : bitmill_index_file_compact(INDEX_PATH, call, &outcome);
}

TEST(a_call_that_is_cancelled_at_any_turn_changes_nothing) {
    assert_ok(create_keyed(2, NULL, &outcome));
    for (size_t which = 0; which < 3; which++) {
        struct contents before = present_contents();
        size_t bytes = size_of_file(INDEX_PATH);
        struct listener listener = {.cancel_at = 1};
        bitmill_call call = {sizeof call, .on_progress = listen, .user = &listener};
        while (run_long_call(which, &call) == BITMILL_CANCELLED) {
            assert_true(same_contents(present_contents(), before));
            assert_true(size_of_file(INDEX_PATH) == bytes && files_in_folder() == 1);
            listener = (struct listener){.cancel_at = listener.cancel_at + 1};
        }
        assert_int_equal(outcome.status, BITMILL_OK);
        assert_true(listener.cancel_at > 2 && listener.fraction == 1);
    }
    assert_int_equal(present_contents().rows, 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(writers_lose_nothing_to_each_other_or_to_compaction),
        FILE_TEST(a_writer_that_waited_goes_on_with_the_new_file),
        FILE_TEST(a_reader_keeps_what_it_opened),
        FILE_TEST(a_reader_that_sees_half_a_commit_waits_for_the_rest),
        FILE_TEST(waiting_for_a_turn_can_be_cancelled),
        FILE_TEST(a_call_that_is_cancelled_at_any_turn_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
