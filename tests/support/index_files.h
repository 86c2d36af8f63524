/* For tests of index files: rows that show which they are, and the calls in short. */
#ifndef INDEX_FILES_H
#define INDEX_FILES_H

#include "os_files.h"
#include "testing.h"

#include <bitmill/index_file.h>

/* A row is its key, then noise that follows from the key. Its id is "row KEY". */
enum {
    KEYED_BITS = 1021,
    KEYED_BYTES = 128
};

struct keyed_rows {
    bitmill_rows rows;
    uint8_t *bytes;
    const char **ids;
    char *text;
};

/* Their ignored bits are set. */
struct keyed_rows keyed_rows(uint64_t first_key, size_t count);
void keyed_rows_free(struct keyed_rows *keyed);

/* Whether the row is whole, with its ignored bits clear. */
bool is_keyed_row(const uint8_t *row, uint64_t *key);

#define INDEX_PATH "index.bmx"

/* cmocka's set-up and teardown for a test in an empty folder. */
int enter_empty_folder(void **state);
int leave_folder(void **state);
#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, enter_empty_folder, leave_folder)

size_t files_in_folder(void);
size_t size_of_file(const char *path);
uint64_t inode_of(const char *path);
void rename_file(const char *from, const char *to);
void write_text_at(const char *path, size_t position, const char *text);
void truncate_file(const char *path, size_t bytes);

/* These work on INDEX_PATH. */
bitmill_status create_keyed(size_t count, const bitmill_call *call, bitmill_error *error);
bitmill_status add_keyed(uint64_t first_key, size_t count, const bitmill_call *call,
                         bitmill_error *error);
bitmill_status remove_range(uint64_t first, size_t count, size_t step, const bitmill_call *call,
                            bitmill_error *error);
bitmill_status open_index(bitmill_index_file **file, bitmill_error *error);

/* Upserts the rows in a transaction, and on success replaces `*index` with the committed one. */
bitmill_status commit_rows(bitmill_context *context, bitmill_index **index,
                           const bitmill_rows *rows, bitmill_error *error);

/* What a file holds. Equal indexes have equal contents, however their files are laid out. */
struct contents {
    uint64_t rows, next_row;
    uint64_t broken;          /* rows that are not whole */
    uint64_t renumbered;      /* rows whose number is not their key */
    uint64_t key_sum, digest; /* the digest is of the numbers and keys, in order */
};

struct contents contents_of(const bitmill_index_file *file);

/* Of INDEX_PATH, which must open. */
struct contents present_contents(void);

static inline bool same_contents(struct contents a, struct contents b) {
    return a.rows == b.rows && a.next_row == b.next_row && a.digest == b.digest && !a.broken &&
           !b.broken;
}

#endif
