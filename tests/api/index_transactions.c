/* A loaded index and its file: refreshing, committing changes, and what a save may replace. */
#include "index_files.h"
#include "on_device.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bitmill_index *load(void) {
    bitmill_index_load_args args = {sizeof args, INDEX_PATH};
    bitmill_index *index = NULL;
    assert_ok(bitmill_index_load(context, &args, &index, NULL, &outcome));
    return index;
}

/* Returns whether the file had changed. */
static bool refresh(bitmill_index **index) {
    bitmill_index *refreshed = NULL;
    assert_ok(bitmill_index_refresh(context, *index, &refreshed, NULL, &outcome));
    if (!refreshed)
        return false;
    bitmill_index_destroy(*index);
    *index = refreshed;
    return true;
}

static void commit_upsert(bitmill_index **index, uint64_t first_key, size_t count) {
    struct keyed_rows keyed = keyed_rows(first_key, count);
    assert_ok(commit_rows(context, index, &keyed.rows, &outcome));
    keyed_rows_free(&keyed);
}

static void assert_equals_file(const bitmill_index *index) {
    struct contents in_file = present_contents();
    rename_file(INDEX_PATH, "aside.bmx");
    assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));
    assert_true(same_contents(present_contents(), in_file));
    rename_file("aside.bmx", INDEX_PATH);
}

static bool is_locked(void) {
    int descriptor = os_open(INDEX_PATH, OS_READ);
    bool is_taken = !os_lock(descriptor, OS_EXCLUSIVE_LOCK, false);
    os_close(descriptor);
    return is_taken;
}

TEST(a_refresh_follows_appends_compaction_and_replacement) {
    assert_ok(create_keyed(0, NULL, &outcome));
    bitmill_index *index = load();
    assert_false(refresh(&index));
    assert_ok(add_keyed(0, 100, NULL, &outcome));
    assert_true(refresh(&index));
    assert_ok(add_keyed(100, 10, NULL, &outcome));
    assert_ok(remove_range(1, 6, 21, NULL, &outcome));
    assert_true(refresh(&index) && !refresh(&index));
    assert_equals_file(index);

    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));
    assert_ok(add_keyed(110, 50, NULL, &outcome));
    assert_true(refresh(&index));
    assert_equals_file(index);
    assert_ok(create_keyed(900, NULL, &outcome));
    assert_true(refresh(&index));
    assert_equals_file(index);
    bitmill_index_destroy(index);
}

TEST(a_refresh_reads_and_checks_the_new_bytes_only) {
    assert_ok(create_keyed(100, NULL, &outcome));
    bitmill_index *index = load(), *refreshed = NULL;
    assert_ok(add_keyed(100, 1, NULL, &outcome));
    write_text_at(INDEX_PATH, 5000, "damage");
    assert_true(refresh(&index));
    assert_string_equal(bitmill_index_id(index, 100), "row 100");
    bitmill_index_destroy(index);

    assert_ok(create_keyed(100, NULL, &outcome));
    index = load();
    size_t end = size_of_file(INDEX_PATH);
    assert_ok(add_keyed(100, 1, NULL, &outcome));
    write_text_at(INDEX_PATH, end + 80, "damage");
    assert_fails(bitmill_index_refresh(context, index, &refreshed, NULL, &outcome),
                 BITMILL_BAD_FILE, "index.bmx: is damaged");
    assert_null(refreshed);
    bitmill_index_destroy(index);
}

TEST(commits_keep_the_rows_of_other_writers_and_compact_the_file) {
    assert_ok(create_keyed(40000, NULL, &outcome));
    bitmill_index *index = load();
    uint64_t inode = inode_of(INDEX_PATH), key = 0;
    size_t added = 0;
    for (; inode_of(INDEX_PATH) == inode; key += 7) {
        if (key % 10 == 0)
            assert_ok(add_keyed(40000 + added++, 1, NULL, &outcome));
        commit_upsert(&index, key, 3);
    }
    assert_false(refresh(&index));
    commit_upsert(&index, 1000, 30000);
    assert_equals_file(index);
    uint64_t rows = 40000 + added;
    assert_true(present_contents().rows == rows &&
                present_contents().key_sum == rows * (rows - 1) / 2);
    bitmill_index_destroy(index);
}

TEST(a_transaction_holds_the_lock_and_takes_only_its_own_index) {
    assert_ok(create_keyed(10, NULL, &outcome));
    bitmill_index *stale = load(), *fresh = NULL, *changed = NULL, *committed = NULL;
    assert_ok(add_keyed(10, 1, NULL, &outcome));
    struct contents before = present_contents();
    bitmill_transaction *transaction = NULL;
    assert_ok(bitmill_transaction_begin(context, stale, &transaction, &fresh, NULL, &outcome));
    assert_true(is_locked() && bitmill_index_has_row(fresh, 10));
    assert_ok(bitmill_index_remove(context, stale, &(uint64_t){3}, 1, &changed, NULL, &outcome));
    assert_rejected(
        bitmill_transaction_commit(context, transaction, changed, &committed, NULL, &outcome),
        "change the refreshed one");
    assert_rejected(
        bitmill_transaction_commit(context, transaction, fresh, &committed, NULL, &outcome),
        "has had its commit");
    bitmill_transaction_end(transaction);
    assert_true(!is_locked() && same_contents(present_contents(), before));
    assert_rejected(bitmill_index_refresh(context, changed, &committed, NULL, &outcome),
                    "changes that are not in its file");
    bitmill_index_destroy(stale);
    bitmill_index_destroy(fresh);
    bitmill_index_destroy(changed);
}

static void assert_save_is_refused(const bitmill_index *index, const char *path,
                                   const char *words) {
    uint64_t inode = inode_of(path);
    assert_fails(bitmill_index_save(context, index, path, NULL, &outcome), BITMILL_IO_FAILED,
                 words);
    assert_int_equal(errno, EEXIST);
    assert_int_equal(inode_of(path), inode);
}

TEST(a_save_keeps_what_others_wrote) {
    assert_ok(create_keyed(10, NULL, &outcome));
    bitmill_index *index = load(), *changed = NULL;
    assert_ok(bitmill_index_remove(context, index, &(uint64_t){3}, 1, &changed, NULL, &outcome));
    assert_ok(bitmill_index_save(context, changed, INDEX_PATH, NULL, &outcome));
    assert_ok(bitmill_index_save(context, changed, "copy.bmx", NULL, &outcome));
    assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));

    assert_ok(add_keyed(10, 1, NULL, &outcome));
    assert_save_is_refused(changed, INDEX_PATH, "changed by another writer");
#ifndef _WIN32
    assert_int_equal(symlink(INDEX_PATH, "link.bmx"), 0);
    assert_save_is_refused(changed, "link.bmx", "changed by another writer");
#endif
    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));
    assert_save_is_refused(index, INDEX_PATH, "changed by another writer");

    unlink(INDEX_PATH);
    write_text_at(INDEX_PATH, 0, "notes");
    assert_save_is_refused(index, INDEX_PATH, "something other than a bitmill index");
    truncate_file(INDEX_PATH, 0);
    assert_ok(bitmill_index_save(context, index, INDEX_PATH, NULL, &outcome));
    bitmill_index_destroy(index);
    bitmill_index_destroy(changed);
}

TEST(an_open_file_tells_an_overwrite_from_a_commit) {
    assert_ok(create_keyed(100, NULL, &outcome));
    bitmill_index_file *file = NULL;
    assert_ok(open_index(&file, &outcome));
    assert_ok(add_keyed(100, 1, NULL, &outcome));
    assert_ok(bitmill_index_file_confirm(file, &outcome));
    write_text_at(INDEX_PATH, 5000, "other rows");
    assert_fails(bitmill_index_file_confirm(file, &outcome), BITMILL_BAD_FILE, "was overwritten");
    bitmill_index_load_args args = {sizeof args, .file = file};
    bitmill_index *index = NULL;
    assert_fails(bitmill_index_load(context, &args, &index, NULL, &outcome), BITMILL_BAD_FILE,
                 "was overwritten");
    bitmill_index_file_close(file);
}

TEST(integer_ids_stay_unique_in_a_file) {
    const uint8_t bytes[] = {1, 2};
    bitmill_index_args rows = {
        sizeof rows, 2, 8, {.host = bytes}, .integer_ids = (int64_t[]){INT64_MAX, 0}};
    bitmill_index_file_create_args create = {sizeof create, INDEX_PATH, &rows};
    assert_ok(bitmill_index_file_create(&create, NULL, &outcome));

    bitmill_rows batch = {sizeof batch, 2, {.host = bytes}, .integer_ids = (int64_t[]){5, 0}};
    uint64_t count = 0;
    bitmill_index_file_add_args add = {
        sizeof add,       INDEX_PATH,
        .bits = 8,        .batches = (const bitmill_rows *[]){&batch, &batch},
        .batch_count = 2, .replaced = &count};
    assert_rejected(bitmill_index_file_upsert(&add, NULL, &outcome), "must be unique");
    add.batch_count = 1;
    assert_rejected(bitmill_index_file_add(&add, NULL, &outcome), "the id 0 already");
    assert_ok(bitmill_index_file_upsert(&add, NULL, &outcome));
    assert_int_equal(count, 1);

    bitmill_index_file_remove_args remove = {sizeof remove, INDEX_PATH, .id_count = 2,
                                             .removed = &count, .integer_ids = (int64_t[]){5, 6}};
    assert_rejected(bitmill_index_file_remove(&remove, NULL, &outcome), "no row has the id 6");
    remove.ignore_missing = 1;
    assert_ok(bitmill_index_file_remove(&remove, NULL, &outcome));
    assert_ok(bitmill_index_file_compact(INDEX_PATH, NULL, &outcome));

    bitmill_index *index = load();
    int64_t ids[2];
    assert_ok(bitmill_index_integer_ids(index, (uint64_t[]){0, 3}, 2, ids, &outcome));
    assert_true(count == 1 && ids[0] == INT64_MAX && ids[1] == 0);
    bitmill_index_destroy(index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_refresh_follows_appends_compaction_and_replacement),
        FILE_TEST(a_refresh_reads_and_checks_the_new_bytes_only),
        FILE_TEST(commits_keep_the_rows_of_other_writers_and_compact_the_file),
        FILE_TEST(a_transaction_holds_the_lock_and_takes_only_its_own_index),
        FILE_TEST(a_save_keeps_what_others_wrote),
        FILE_TEST(an_open_file_tells_an_overwrite_from_a_commit),
        FILE_TEST(integer_ids_stay_unique_in_a_file),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
