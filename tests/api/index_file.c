/* The calls on index files that need no device. */
#include "index_files.h"
#include "on_device.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bitmill_index_file_info file_info(void) {
    bitmill_index_file *file = NULL;
    bitmill_index_file_info info = {.struct_size = sizeof info};
    assert_ok(open_index(&file, &outcome));
    assert_ok(bitmill_index_file_describe(file, NULL, &info, &outcome));
    bitmill_index_file_close(file);
    return info;
}

static bitmill_status compact(void) {
    return bitmill_index_file_compact(INDEX_PATH, NULL, &outcome);
}

TEST(batches_of_any_pitch_become_one_index) {
    struct keyed_rows all = keyed_rows(0, 30);
    bitmill_index_args index = {
        sizeof index,          10, KEYED_BITS, all.rows.input, .metadata = "naïve\n",
        .metric = BITMILL_DICE};
    bitmill_rows none = {sizeof none};
    bitmill_rows alternate = {sizeof alternate,
                              10,
                              {all.bytes, .offset = 10 * (size_t)KEYED_BYTES},
                              2 * (size_t)KEYED_BYTES};
    bitmill_index_file_create_args args = {sizeof args, INDEX_PATH, &index,
                                           (const bitmill_rows *[]){&none, &alternate}, 2};
    assert_ok(bitmill_index_file_create(&args, NULL, &outcome));
    assert_int_equal(present_contents().key_sum, 45 + 190);

    bitmill_index_file *file = NULL;
    bitmill_index_info info = {.struct_size = sizeof info};
    assert_ok(open_index(&file, &outcome));
    assert_ok(bitmill_index_file_describe(file, &info, NULL, &outcome));
    assert_true(info.rows == 20 && info.next_row == 20 && info.bits == KEYED_BITS);
    assert_true(info.metric == BITMILL_DICE && !info.has_ids);
    assert_string_equal(info.metadata, "naïve\n");
    assert_int_equal(file_info().bytes, size_of_file(INDEX_PATH));
    bitmill_index_file_close(file);
    keyed_rows_free(&all);
}

TEST(numbers_outlast_removal_and_compaction) {
    assert_ok(create_keyed(1000, NULL, &outcome));
    assert_ok(add_keyed(1000, 500, NULL, &outcome));
    assert_ok(remove_range(990, 20, 1, NULL, &outcome));
    assert_ok(remove_range(0, 99, 10, NULL, &outcome));
    assert_ok(remove_range(1499, 1, 1, NULL, &outcome));
    struct contents before = present_contents();
    assert_true(before.rows == 1380 && before.renumbered == 0 && file_info().removed_rows == 120);

    size_t bytes = size_of_file(INDEX_PATH);
    assert_ok(compact());
    assert_true(same_contents(present_contents(), before));
    assert_true(size_of_file(INDEX_PATH) < bytes - 120 * (size_t)KEYED_BYTES);
    assert_int_equal(file_info().removed_rows, 0);

    assert_ok(add_keyed(1500, 1, NULL, &outcome));
    assert_int_equal(present_contents().renumbered, 0);
    assert_rejected(remove_range(1499, 1, 1, NULL, &outcome), "no row 1499; it was removed");
    assert_rejected(remove_range(1500, 2, 1, NULL, &outcome), "index.bmx: has no row 1501");
    assert_int_equal(present_contents().rows, 1381);
}

TEST(an_id_stands_for_every_live_row_that_has_it) {
    assert_ok(create_keyed(10, NULL, &outcome));
    assert_ok(add_keyed(3, 2, NULL, &outcome));
    uint64_t removed = 0;
    bitmill_index_file_remove_args args = {sizeof args,
                                           INDEX_PATH,
                                           .rows = (uint64_t[]){9, 3, 9},
                                           .row_count = 3,
                                           .ids =
                                               (const char *[]){"row 3", "row 0", "row 3", "row"},
                                           .id_count = 4,
                                           .removed = &removed};
    assert_rejected(bitmill_index_file_remove(&args, NULL, &outcome), "no row has the id 'row'");
    args.id_count = 3;
    assert_ok(bitmill_index_file_remove(&args, NULL, &outcome));
    assert_int_equal(removed, 4);
    assert_int_equal(present_contents().key_sum, 45 + 4 - 3 - 9);
    args.row_count = 0;
    assert_rejected(bitmill_index_file_remove(&args, NULL, &outcome), "the id 'row 3'");
}

TEST(rows_that_do_not_fit_the_file_are_refused) {
    assert_ok(create_keyed(3, NULL, &outcome));
    struct keyed_rows keyed = keyed_rows(3, 2);
    const bitmill_index_file_add_args good = {sizeof good, INDEX_PATH, .bits = KEYED_BITS,
                                              .batches = (const bitmill_rows *[]){&keyed.rows},
                                              .batch_count = 1};
#define REFUSED(change, words)                                                                     \
    do {                                                                                           \
        bitmill_index_file_add_args args = good;                                                   \
        bitmill_rows rows = keyed.rows;                                                            \
        change;                                                                                    \
        assert_rejected(bitmill_index_file_add(&args, NULL, &outcome), words);                     \
        keyed.rows = rows;                                                                         \
    } while (0)
    REFUSED(args.bits = 1024, "has 1021 bits in a row, but args->bits is 1024");
    REFUSED(args.element = BITMILL_ELEMENT_INT8, "args->element is 3");
    REFUSED(args.high_bit_first = true, "has the low bit of a byte first");
    REFUSED(args.batches = NULL, "args->batches is NULL");
    REFUSED(args.path = NULL, "args->path is NULL");
    REFUSED(args.path = "/dev/null", "must be a regular file");
    REFUSED(keyed.rows.ids = NULL, "its rows have ids, but the new ones have none");
    REFUSED(keyed.rows.row_bytes = 127, "row_bytes is 127");
    REFUSED(keyed.rows.input.host = NULL, "must be host memory");
    REFUSED(keyed.rows.count = SIZE_MAX / 2, "no memory can hold");
    REFUSED(keyed.ids[1] = NULL, "ids[1] is NULL");
    assert_int_equal(present_contents().next_row, 3);
    keyed_rows_free(&keyed);
}

TEST(errno_says_why_a_file_could_not_be_used) {
    bitmill_index_file *file = NULL;
    bitmill_status status = open_index(&file, &outcome);
    assert_int_equal(errno, ENOENT);
    assert_fails(status, BITMILL_IO_FAILED, "index.bmx: cannot be opened: No such file");
    assert_fails(compact(), BITMILL_IO_FAILED, "No such file");
    assert_int_equal(files_in_folder(), 0);
}

static void create_with_every_record(void) {
    assert_ok(create_keyed(3, NULL, &outcome));
    assert_ok(add_keyed(3, 2, NULL, &outcome));
    assert_ok(remove_range(1, 2, 2, NULL, &outcome));
}

static void flip_bit(int descriptor, size_t byte) {
    uint8_t value = 0;
    assert_int_equal(os_read_at(descriptor, &value, 1, byte), 1);
    value ^= 1U << byte % 8;
    assert_true(os_write_at(descriptor, &value, 1, byte));
}

TEST(damage_to_any_byte_is_refused_by_every_call) {
    create_with_every_record();
    int descriptor = os_open(INDEX_PATH, OS_UPDATE);
    for (size_t byte = 0; byte < size_of_file(INDEX_PATH); byte++) {
        bitmill_index_file *file = NULL;
        flip_bit(descriptor, byte);
        assert_fails(open_index(&file, &outcome), BITMILL_BAD_FILE, "damaged");
        assert_null(file);
        assert_fails(add_keyed(5, 1, NULL, &outcome), BITMILL_BAD_FILE, "index.bmx: ");
        assert_fails(remove_range(0, 1, 1, NULL, &outcome), BITMILL_BAD_FILE, "damaged");
        assert_fails(compact(), BITMILL_BAD_FILE, "damaged");
        flip_bit(descriptor, byte);
    }
    os_close(descriptor);
    assert_int_equal(present_contents().rows, 3);
}

TEST(a_file_that_is_cut_anywhere_is_refused) {
    create_with_every_record();
    for (size_t bytes = size_of_file(INDEX_PATH); bytes-- > 0;) {
        bitmill_index_file *file = NULL;
        truncate_file(INDEX_PATH, bytes);
        assert_fails(open_index(&file, &outcome), BITMILL_BAD_FILE, bytes ? "cut short" : "empty");
    }
}

TEST(skipping_the_checksum_never_makes_damage_look_sound) {
    assert_ok(create_keyed(100, NULL, &outcome));
    int descriptor = os_open(INDEX_PATH, OS_UPDATE);
    flip_bit(descriptor, 5000);
    os_close(descriptor);
    struct keyed_rows keyed = keyed_rows(0, 1);
    bitmill_index_file_add_args args = {sizeof args,
                                        INDEX_PATH,
                                        .skip_checksum = true,
                                        .bits = KEYED_BITS,
                                        .batches = (const bitmill_rows *[]){&keyed.rows},
                                        .batch_count = 1};
    for (size_t i = 0; i < 140; i++) /* enough for a compaction to fall due */
        assert_ok(bitmill_index_file_add(&args, NULL, &outcome));
    bitmill_index_file *file = NULL;
    assert_fails(open_index(&file, &outcome), BITMILL_BAD_FILE, "checksum does not match");
    keyed_rows_free(&keyed);
}

TEST(small_changes_append_and_many_do_not_pile_up) {
    assert_ok(create_keyed(100, NULL, &outcome));
    size_t rewrites = 0, largest = 0;
    for (uint64_t turn = 0; turn < 200; turn++) {
        size_t before = size_of_file(INDEX_PATH);
        assert_ok(add_keyed(100 + turn, 1, NULL, &outcome));
        assert_ok(remove_range(turn, 1, 1, NULL, &outcome));
        rewrites += size_of_file(INDEX_PATH) < before;
        largest = larger(largest, size_of_file(INDEX_PATH));
        assert_true(size_of_file(INDEX_PATH) <= before + 384);
    }
    assert_int_equal(rewrites, 3);
    assert_true(largest < 48 * KIB);
    struct contents contents = present_contents();
    assert_true(contents.rows == 100 && contents.next_row == 300 && contents.renumbered == 0);
}

#ifndef _WIN32 /* whose C library makes no links */
TEST(removing_most_of_a_large_file_shrinks_it_unless_it_has_two_names) {
    assert_ok(create_keyed(80000, NULL, &outcome));
    assert_int_equal(link(INDEX_PATH, "twin.bmx"), 0);
    assert_ok(remove_range(0, 79000, 1, NULL, &outcome));
    assert_int_equal(inode_of(INDEX_PATH), inode_of("twin.bmx"));
    unlink("twin.bmx");
    assert_ok(remove_range(79000, 1, 1, NULL, &outcome));
    assert_true(size_of_file(INDEX_PATH) < MIB);
    assert_int_equal(present_contents().rows, 999);
}

TEST(links_and_modes_are_kept) {
    assert_int_equal(symlink("hop", INDEX_PATH), 0);
    assert_int_equal(symlink("./real.bmx", "hop"), 0);
    mode_t mask = umask(027);
    assert_ok(create_keyed(5, NULL, &outcome));
    umask(mask);
    struct stat status;
    assert_true(lstat("real.bmx", &status) == 0 && status.st_mode == (S_IFREG | 0640));

    chmod("real.bmx", 0604);
    bool gave_away = chown("real.bmx", 12, 34) == 0;
    assert_ok(compact());
    assert_ok(create_keyed(6, NULL, &outcome));
    assert_true(lstat("real.bmx", &status) == 0 && status.st_mode == (S_IFREG | 0604));
    assert_true(!gave_away || (status.st_uid == 12 && status.st_gid == 34));
    assert_true(lstat(INDEX_PATH, &status) == 0 && S_ISLNK(status.st_mode));
    assert_int_equal(files_in_folder(), 3);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(batches_of_any_pitch_become_one_index),
        FILE_TEST(numbers_outlast_removal_and_compaction),
        FILE_TEST(an_id_stands_for_every_live_row_that_has_it),
        FILE_TEST(rows_that_do_not_fit_the_file_are_refused),
        FILE_TEST(errno_says_why_a_file_could_not_be_used),
        FILE_TEST(damage_to_any_byte_is_refused_by_every_call),
        FILE_TEST(a_file_that_is_cut_anywhere_is_refused),
        FILE_TEST(skipping_the_checksum_never_makes_damage_look_sound),
        FILE_TEST(small_changes_append_and_many_do_not_pile_up),
#ifndef _WIN32
        FILE_TEST(removing_most_of_a_large_file_shrinks_it_unless_it_has_two_names),
        FILE_TEST(links_and_modes_are_kept),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
