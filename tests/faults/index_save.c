/* The calls on index files, with each allocation and each OpenCL call failing in turn. */
#include "index_files.h"
#include "on_device.h"
#include "sweep.h"

/* The tests' own memory may not fail, so the rows are made beforehand. */
static struct keyed_rows keyed;

static bitmill_status change_the_file(bitmill_error *error) {
    const bitmill_rows *batches[] = {&keyed.rows};
    bitmill_index_args index = {sizeof index, .bits = KEYED_BITS, .metadata = "keyed"};
    bitmill_index_file_create_args create = {sizeof create, INDEX_PATH, &index, batches, 1};
    bitmill_index_file_remove_args remove = {
        sizeof remove,  INDEX_PATH,       .rows = (uint64_t[]){9, 5},
        .row_count = 2, .ids = keyed.ids, .id_count = 2};
    bitmill_index_file_add_args add = {sizeof add, INDEX_PATH, .bits = KEYED_BITS,
                                       .batches = batches, .batch_count = 1};
    if (bitmill_index_file_create(&create, NULL, error) == BITMILL_OK &&
        bitmill_index_file_remove(&remove, NULL, error) == BITMILL_OK &&
        bitmill_index_file_compact(INDEX_PATH, NULL, error) == BITMILL_OK &&
        bitmill_index_file_add(&add, NULL, error) == BITMILL_OK)
        bitmill_index_file_upsert(&add, NULL, error);
    return error->status;
}

/* Unlike sweep_step, it lets a call succeed: a compaction that nobody asked for may fail in
 * silence, and rows that a device cannot use where they lie are copied. */
static void sweep(bitmill_status (*step)(bitmill_error *error), enum fault_kind kind) {
    const char *failed = "";
    for (size_t n = 1; failed; n++) {
        struct census before = shim_census();
        bitmill_error error;
        shim_arm(kind, n);
        bitmill_status status = step(&error);
        failed = shim_disarm().failed;
        assert_no_leak(before, failed);
        assert_true(failed || (n > 5 && status == BITMILL_OK));
        if (status == BITMILL_OK)
            assert_int_equal(present_contents().rows, 20);
        else
            assert_reported(kind, failed, &error);
        assert_true(files_in_folder() <= 1);
    }
}

TEST(changing_a_file) {
    sweep(change_the_file, MEMORY_FAULT);
}

static bitmill_status load_and_save(bitmill_error *error) {
    bitmill_index_load_args args = {sizeof args, INDEX_PATH};
    bitmill_index *index = NULL;
    if (bitmill_index_load(context, &args, &index, NULL, error) == BITMILL_OK)
        bitmill_index_save(context, index, INDEX_PATH, NULL, error);
    bitmill_index_destroy(index);
    bitmill_context_trim(context);
    return error->status;
}

TEST(loading_and_saving) {
    assert_ok(change_the_file(&outcome));
    assert_ok(load_and_save(&outcome));
    sweep(load_and_save, MEMORY_FAULT);
    sweep(load_and_save, OPENCL_FAULT);
}

/* The commit must first read another writer's records, and the refresh a compacted file. */
static bitmill_status commit_and_refresh(bitmill_error *error) {
    bitmill_index_load_args args = {sizeof args, INDEX_PATH};
    bitmill_index_file_add_args upsert = {sizeof upsert, INDEX_PATH, .bits = KEYED_BITS,
                                          .batches = (const bitmill_rows *[]){&keyed.rows},
                                          .batch_count = 1};
    bitmill_index *index = NULL, *refreshed = NULL;
    shim_pause(true);
    bool is_ready = !change_the_file(error) &&
                    !bitmill_index_load(context, &args, &index, NULL, error) &&
                    !bitmill_index_file_upsert(&upsert, NULL, error);
    shim_pause(false);
    if (is_ready && !commit_rows(context, &index, &keyed.rows, error) &&
        !bitmill_index_file_compact(INDEX_PATH, NULL, error))
        bitmill_index_refresh(context, index, &refreshed, NULL, error);
    bitmill_index_destroy(index);
    bitmill_index_destroy(refreshed);
    bitmill_context_trim(context);
    return error->status;
}

TEST(committing_and_refreshing) {
    assert_ok(commit_and_refresh(&outcome));
    sweep(commit_and_refresh, MEMORY_FAULT);
    sweep(commit_and_refresh, OPENCL_FAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(changing_a_file),
        FILE_TEST(loading_and_saving),
        FILE_TEST(committing_and_refreshing),
    };
    keyed = keyed_rows(0, 20);
    int failed = cmocka_run_group_tests(tests, open_context, close_context);
    keyed_rows_free(&keyed);
    return failed;
}
