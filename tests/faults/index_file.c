/* Every change to an index file, killed or refused at each system call that writes. The linker's
 * --wrap puts the functions below between the library and libc. */
#include "index_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum mishap {
    KILL,
    ONE_FAILURE,
    FULL_DISK /* this write and all later ones fail */
};

static struct {
    enum mishap mishap;
    size_t at, calls; /* 0 strikes at none */
    bool without_nameless_files, without_locks;

    /* As on NFS: the file is compacted while a writer waits for its lock, and stat() goes on giving
     * the old answer. */
    bool compacts_at_next_lock, has_cached_status;
    struct stat64 cached_status;

    /* What a power failure could lose: bytes, or a new name. */
    bool has_unsynced_bytes, has_unsynced_name, broke_order;
} plan;

static bool strikes(bool needs_room) {
    plan.calls++;
    if (plan.calls == plan.at && plan.mishap == KILL)
        raise(SIGKILL);
    errno = ENOSPC;
    bool is_full = plan.mishap == FULL_DISK && needs_room && plan.at && plan.calls > plan.at;
    return plan.calls == plan.at || is_full;
}

#define WRAP(result, name, parameters)                                                             \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters

/* A long write is cut in two, so that a mishap can fall within it. */
WRAP(ssize_t, pwrite64, (int descriptor, const void *data, size_t bytes, off_t position)) {
    if (strikes(position > 0))
        return -1;
    plan.broke_order |= position == 0 && plan.has_unsynced_bytes;
    plan.has_unsynced_bytes = true;
    return __real_pwrite64(descriptor, data, bytes > 512 ? bytes - 300 : bytes, position);
}

/* The order is what is under test, so the disk itself need not be waited for. */
WRAP(int, fdatasync, (int descriptor)) {
    (void)descriptor;
    if (strikes(true))
        return -1;
    plan.has_unsynced_bytes = false;
    return 0;
}

WRAP(int, fsync, (int folder)) {
    (void)folder;
    if (strikes(true))
        return -1;
    plan.has_unsynced_name = false;
    return 0;
}

WRAP(int, ftruncate64, (int descriptor, off_t bytes)) {
    return strikes(false) ? -1 : __real_ftruncate64(descriptor, bytes);
}

WRAP(int, linkat, (int from, const char *old, int to, const char *new, int flags)) {
    return strikes(true) ? -1 : __real_linkat(from, old, to, new, flags);
}

WRAP(int, renameat, (int from, const char *old, int to, const char *new)) {
    if (strikes(true))
        return -1;
    plan.broke_order |= plan.has_unsynced_bytes;
    plan.has_unsynced_name = true;
    return __real_renameat(from, old, to, new);
}

WRAP(int, openat64, (int folder, const char *path, int flags, mode_t mode)) {
    if (plan.without_nameless_files && (flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return __real_openat64(folder, path, flags, mode);
}

WRAP(int, stat64, (const char *path, struct stat64 *status)) {
    if (!plan.has_cached_status)
        return __real_stat64(path, status);
    *status = plan.cached_status;
    return 0;
}

WRAP(int, flock, (int descriptor, int operation)) {
    if (plan.compacts_at_next_lock) {
        plan.compacts_at_next_lock = false;
        assert_int_equal(__real_stat64(INDEX_PATH, &plan.cached_status), 0);
        assert_int_equal(bitmill_index_file_compact(INDEX_PATH, NULL, NULL), BITMILL_OK);
        plan.has_cached_status = true;
    }
    errno = ENOLCK;
    return plan.without_locks ? -1 : __real_flock(descriptor, operation);
}

static bitmill_status create(bitmill_error *error) {
    return create_keyed(7, NULL, error);
}

static bitmill_status add(bitmill_error *error) {
    return add_keyed(40, 9, NULL, error);
}

static bitmill_status upsert(bitmill_error *error) {
    struct keyed_rows keyed = keyed_rows(36, 9);
    bitmill_index_file_add_args args = {sizeof args, INDEX_PATH, .bits = KEYED_BITS,
                                        .batches = (const bitmill_rows *[]){&keyed.rows},
                                        .batch_count = 1};
    bitmill_status status = bitmill_index_file_upsert(&args, NULL, error);
    keyed_rows_free(&keyed);
    return status;
}

static bitmill_status remove_some(bitmill_error *error) {
    return remove_range(1, 5, 3, NULL, error);
}

static bitmill_status compact(bitmill_error *error) {
    return bitmill_index_file_compact(INDEX_PATH, NULL, error);
}

typedef bitmill_status change(bitmill_error *error);

/* With so many records, the next change compacts the file. */
enum {
    ADDS_BEFORE_COMPACTION = 125
};

static void start_afresh(size_t adds) {
    plan.at = 0;
    assert_int_equal(create_keyed(40, NULL, NULL), BITMILL_OK);
    assert_int_equal(remove_range(0, 1, 1, NULL, NULL), BITMILL_OK);
    for (size_t i = 0; i < adds; i++)
        assert_int_equal(add_keyed(i, 1, NULL, NULL), BITMILL_OK);
    plan.calls = 0;
}

static size_t remove_temporaries(void) {
    glob_t found = {0};
    glob(".bitmill-*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static void be_killed_in(change *step) {
    pid_t child = fork();
    if (child == 0)
        _exit((int)step(NULL));
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void fail_in(change *step, struct contents old, struct contents new) {
    size_t bytes = size_of_file(INDEX_PATH);
    bitmill_error error;
    bitmill_status status = step(&error);
    assert_int_equal(files_in_folder(), 1);
    if (status == BITMILL_OK) { /* only the compaction that followed it failed */
        assert_true(same_contents(present_contents(), new));
        return;
    }
    assert_int_equal(status, BITMILL_IO_FAILED);
    assert_contains(error.message, "No space left");
    if (!strstr(error.message, "flushed"))
        assert_true(same_contents(present_contents(), old) && size_of_file(INDEX_PATH) == bytes);
}

static void sweep(change *step, size_t adds, bool replaces) {
    start_afresh(adds);
    struct contents old = present_contents();
    uint64_t inode = inode_of(INDEX_PATH);
    plan.has_unsynced_bytes = plan.has_unsynced_name = plan.broke_order = false;
    assert_int_equal(step(NULL), BITMILL_OK);
    assert_false(plan.broke_order || plan.has_unsynced_bytes || plan.has_unsynced_name);
    assert_int_equal(inode_of(INDEX_PATH) != inode, replaces);
    struct contents new = present_contents();
    size_t calls = plan.calls, litter = 0;
    assert_true(calls >= 5);

    for (size_t at = 1; at <= calls; at++) {
        for (enum mishap mishap = KILL; mishap <= FULL_DISK; mishap++) {
            start_afresh(adds);
            plan.mishap = mishap;
            plan.at = at;
            if (mishap == KILL)
                be_killed_in(step);
            else
                fail_in(step, old, new);
            plan.at = 0;
            litter += remove_temporaries();

            struct contents left = present_contents();
            assert_true(same_contents(left, old) || same_contents(left, new));
            assert_int_equal(add_keyed(0, 1, NULL, NULL), BITMILL_OK);
            assert_int_equal(present_contents().rows, left.rows + 1);
        }
    }
    /* A file without a name gets one just before it is renamed. */
    int nameless = open(".", O_RDWR | O_TMPFILE, 0600);
    assert_true(litter <= 1 || plan.without_nameless_files || nameless < 0);
    close(nameless);
}

TEST(appending) {
    sweep(add, 0, false);
    sweep(remove_some, 0, false);
    sweep(upsert, 0, false);
}

TEST(replacing) {
    sweep(create, 0, true);
    sweep(compact, 0, true);
}

TEST(replacing_where_every_file_needs_a_name) {
    plan.without_nameless_files = true;
    sweep(compact, 0, true);
    plan.without_nameless_files = false;
}

TEST(appending_and_then_compacting) {
    sweep(add, ADDS_BEFORE_COMPACTION, true);
}

TEST(a_cached_status_does_not_hide_a_compaction) {
    start_afresh(0);
    plan.compacts_at_next_lock = true;
    assert_int_equal(add(NULL), BITMILL_OK);
    plan.has_cached_status = false;
    assert_int_equal(present_contents().rows, 48);
}

TEST(without_locks_a_file_can_be_created_but_not_changed) {
    bitmill_error error;
    plan.at = 0;
    plan.without_locks = true;
    assert_int_equal(create(&error), BITMILL_OK);
    assert_int_equal(add(&error), BITMILL_IO_FAILED);
    plan.without_locks = false;
    assert_contains(error.message, "cannot be locked");
    assert_int_equal(present_contents().rows, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(appending),
        FILE_TEST(replacing),
        FILE_TEST(replacing_where_every_file_needs_a_name),
        FILE_TEST(appending_and_then_compacting),
        FILE_TEST(a_cached_status_does_not_hide_a_compaction),
        FILE_TEST(without_locks_a_file_can_be_created_but_not_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
