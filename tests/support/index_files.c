#include "index_files.h"

#include "os_process.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ID_BYTES = 32,
    IGNORED_BITS = 0xE0
};

static void fill_row(uint64_t key, uint8_t *row) {
    uint64_t word = key;
    for (size_t at = 0; at < KEYED_BYTES; at += sizeof word) {
        memcpy(row + at, &word, sizeof word);
        word = (word ^ word >> 29) * 0x9E3779B97F4A7C15U + 1;
    }
}

struct keyed_rows keyed_rows(uint64_t first_key, size_t count) {
    struct keyed_rows keyed = {.bytes = calloc(count + 1, KEYED_BYTES),
                               .ids = calloc(count + 1, sizeof *keyed.ids),
                               .text = calloc(count + 1, ID_BYTES)};
    for (size_t i = 0; i < count; i++) {
        fill_row(first_key + i, keyed.bytes + i * KEYED_BYTES);
        keyed.bytes[(i + 1) * KEYED_BYTES - 1] |= IGNORED_BITS;
        snprintf(keyed.text + i * ID_BYTES, ID_BYTES, "row %" PRIu64, first_key + i);
        keyed.ids[i] = keyed.text + i * ID_BYTES;
    }
    keyed.rows = (bitmill_rows){sizeof keyed.rows, count, {.host = keyed.bytes}, .ids = keyed.ids};
    return keyed;
}

void keyed_rows_free(struct keyed_rows *keyed) {
    free(keyed->bytes);
    free(keyed->ids);
    free(keyed->text);
}

bool is_keyed_row(const uint8_t *row, uint64_t *key) {
    uint8_t due[KEYED_BYTES];
    memcpy(key, row, sizeof *key);
    fill_row(*key, due);
    due[KEYED_BYTES - 1] &= ~IGNORED_BITS;
    return !memcmp(row, due, sizeof due);
}

static char folder[64];

int enter_empty_folder(void **state) {
    (void)state;
    static unsigned count;
    snprintf(folder, sizeof folder, "index-files-%" PRIu64 "-%lld-%u", os_process_id(),
             (long long)time(NULL), count++);
    return os_make_folder(folder) ? chdir(folder) : -1;
}

static size_t walk_folder(bool removes) {
    DIR *listing = opendir(".");
    size_t count = 0;
    for (struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        count++;
        if (removes)
            remove(entry->d_name);
    }
    if (listing)
        closedir(listing);
    return count;
}

int leave_folder(void **state) {
    (void)state;
    walk_folder(true);
    return chdir("..") || rmdir(folder);
}

size_t files_in_folder(void) {
    return walk_folder(false);
}

static struct os_status status_of(const char *path) {
    struct os_status status;
    assert_true(os_status_at(path, &status));
    return status;
}

size_t size_of_file(const char *path) {
    return (size_t)status_of(path).bytes;
}

uint64_t inode_of(const char *path) {
    return status_of(path).number;
}

void rename_file(const char *from, const char *to) {
#ifdef _WIN32 /* whose rename replaces nothing */
    if (rename(to, "replaced") == 0)
        remove("replaced");
#endif
    assert_int_equal(rename(from, to), 0);
}

void write_text_at(const char *path, size_t position, const char *text) {
    if (!os_exists(path))
        fclose(fopen(path, "wb"));
    int descriptor = os_open(path, OS_UPDATE);
    assert_true(os_write_at(descriptor, text, strlen(text), position) && os_close(descriptor));
}

void truncate_file(const char *path, size_t bytes) {
    int descriptor = os_open(path, OS_UPDATE);
    assert_true(os_truncate(descriptor, bytes) && os_close(descriptor));
}

bitmill_status create_keyed(size_t count, const bitmill_call *call, bitmill_error *error) {
    struct keyed_rows keyed = keyed_rows(0, count);
    bitmill_index_args index = {
        sizeof index, count, KEYED_BITS, keyed.rows.input, .ids = keyed.ids, .metadata = "keyed"};
    bitmill_index_file_create_args args = {sizeof args, INDEX_PATH, &index};
    bitmill_status status = bitmill_index_file_create(&args, call, error);
    keyed_rows_free(&keyed);
    return status;
}

bitmill_status add_keyed(uint64_t first_key, size_t count, const bitmill_call *call,
                         bitmill_error *error) {
    struct keyed_rows keyed = keyed_rows(first_key, count);
    bitmill_index_file_add_args args = {sizeof args, INDEX_PATH, .bits = KEYED_BITS,
                                        .batches = (const bitmill_rows *[]){&keyed.rows},
                                        .batch_count = 1};
    bitmill_status status = bitmill_index_file_add(&args, call, error);
    keyed_rows_free(&keyed);
    return status;
}

bitmill_status remove_range(uint64_t first, size_t count, size_t step, const bitmill_call *call,
                            bitmill_error *error) {
    uint64_t *rows = calloc(count + 1, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = first + i * step;
    bitmill_index_file_remove_args args = {sizeof args, INDEX_PATH, .rows = rows,
                                           .row_count = count};
    bitmill_status status = bitmill_index_file_remove(&args, call, error);
    free(rows);
    return status;
}

bitmill_status open_index(bitmill_index_file **file, bitmill_error *error) {
    bitmill_index_file_open_args args = {sizeof args, .path = INDEX_PATH};
    return bitmill_index_file_open(&args, file, NULL, error);
}

bitmill_status commit_rows(bitmill_context *context, bitmill_index **index,
                           const bitmill_rows *rows, bitmill_error *error) {
    bitmill_transaction *transaction = NULL;
    bitmill_index *fresh = NULL, *changed = NULL, *committed = NULL;
    if (!bitmill_transaction_begin(context, *index, &transaction, &fresh, NULL, error) &&
        !bitmill_index_upsert(context, fresh ? fresh : *index, rows, &changed, NULL, error) &&
        !bitmill_transaction_commit(context, transaction, changed, &committed, NULL, error)) {
        bitmill_index_destroy(*index);
        *index = committed;
    }
    bitmill_transaction_end(transaction);
    bitmill_index_destroy(fresh);
    bitmill_index_destroy(changed);
    return error->status;
}

static bool take_stock(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct contents *contents = user;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = 0;
        contents->broken += !is_keyed_row((const uint8_t *)rows + i * KEYED_BYTES, &key);
        contents->renumbered += key != first_row + i;
        contents->key_sum += key;
        contents->digest = (contents->digest * 1000003 + key) * 1000003 + first_row + i;
    }
    contents->rows += count;
    return true;
}

struct contents contents_of(const bitmill_index_file *file) {
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_index_file_describe(file, &info, NULL, NULL);
    struct contents contents = {.next_row = info.next_row};
    bitmill_index_file_visit(file, take_stock, &contents);
    contents.broken += contents.rows != info.rows;
    return contents;
}

struct contents present_contents(void) {
    bitmill_index_file *file = NULL;
    bitmill_error error;
    open_index(&file, &error);
    assert_string_equal(error.message, "");
    struct contents contents = contents_of(file);
    bitmill_index_file_close(file);
    assert_int_equal(contents.broken, 0);
    return contents;
}
