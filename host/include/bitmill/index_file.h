/* Index files: an index on disk, the same for every device. docs/index-files.md has the format.
 *
 * A change that fails, is cancelled or is killed leaves the old index or the new one, and one that
 * succeeds is on the disk. Writers wait for each other, in one process or in many. Readers take no
 * lock, and go on seeing the index as it was when they opened it.
 *
 * A file that is damaged, cut short or from a later version is BITMILL_BAD_FILE. After
 * BITMILL_IO_FAILED, errno says why. Every call here blocks. Those without a context need no
 * device, and use nothing of `call` but `on_progress` and `user`. */
#ifndef BITMILL_INDEX_FILE_H
#define BITMILL_INDEX_FILE_H

#include <bitmill/index.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The first eight bytes of every index file. */
#define BITMILL_INDEX_FILE_MAGIC "\211BMX\r\n\032\n"

/* An index file as it was at one moment, mapped into memory. Threads may share it. */
typedef struct bitmill_index_file bitmill_index_file;

/* Writes the live rows, with their numbers and ids. An index file at `path` is replaced. Its
 * permissions stay, and so does a symbolic link to it. A pipe, a device or a descriptor such as
 * /dev/stdout is written to, once the whole file has been prepared in TMPDIR.
 *
 * Two kinds of file are never replaced, and give BITMILL_IO_FAILED and EEXIST: one that holds
 * something other than an index, and one that has changed since this index, or an index that it was
 * made from, was loaded from it or saved to it. */
BITMILL_API bitmill_status bitmill_index_save(bitmill_context *context, const bitmill_index *index,
                                              const char *path, const bitmill_call *call,
                                              bitmill_error *error);

/* Set `path` or `file`, not both. */
typedef struct bitmill_index_load_args {
    size_t struct_size;
    const char *path;
    const bitmill_index_file *file; /* which may be closed as soon as the call returns */

    /* As in bitmill_index_args. Rows that do not fit stream from the host. */
    size_t max_device_bytes;

    uint64_t applies_offset; /* with `path`: as in bitmill_index_file_open_args */

    /* Set it to 1 to promise that only bitmill writes into the file while this index, or one made
     * from it, lives. It may still be replaced, renamed or deleted. Rows that do not fit on the
     * device are then read from the file's mapping. Without the promise they are copied, to a
     * temporary file in TMPDIR or /var/tmp if they are many. */
    uint64_t may_stream;
} bitmill_index_load_args;

/* Unless you set `may_stream`, the index does not depend on the file once the call has returned. */
BITMILL_API bitmill_status bitmill_index_load(bitmill_context *context,
                                              const bitmill_index_load_args *args,
                                              bitmill_index **index, const bitmill_call *call,
                                              bitmill_error *error);

/* Gives a new index with what writers have committed to the index's file since. `index` must be as
 * a load, a refresh or a commit gave it. Only the new bytes are read, unless the file was compacted
 * or replaced. If the file has not changed, the call succeeds and leaves `*refreshed` NULL.
 *
 * Filters stay valid, unless the file was replaced by one whose numbers mean other rows. */
BITMILL_API bitmill_status bitmill_index_refresh(bitmill_context *context,
                                                 const bitmill_index *index,
                                                 bitmill_index **refreshed,
                                                 const bitmill_call *call, bitmill_error *error);

/* A transaction changes a loaded index and its file together. It holds the file's lock, so other
 * writers wait until it ends, even those in the same thread. */
typedef struct bitmill_transaction bitmill_transaction;

/* Waits for the lock of the index's file, and then refreshes the index as above. Make any number of
 * changes to `*refreshed`, or to `index` if that is NULL, and commit the result.
 *
 * If the `lineage` of `*refreshed` differs from that of `index`, another index has replaced the
 * file, and your row numbers mean other rows. Look up the rows to remove by their ids. Without ids,
 * the commit refuses a removal. */
BITMILL_API bitmill_status bitmill_transaction_begin(
    bitmill_context *context, const bitmill_index *index, bitmill_transaction **transaction,
    bitmill_index **refreshed, const bitmill_call *call, bitmill_error *error);

/* Appends to the file all that `changed` has gained and lost since the transaction began, in one
 * atomic step. Call it at most once. `*committed` has the same rows as `changed`, and is the index
 * to refresh or to begin the next transaction with. */
BITMILL_API bitmill_status bitmill_transaction_commit(
    bitmill_context *context, bitmill_transaction *transaction, const bitmill_index *changed,
    bitmill_index **committed, const bitmill_call *call, bitmill_error *error);

/* Releases the lock. Without a commit, the file stays as it was. NULL is ignored. */
BITMILL_API void bitmill_transaction_end(bitmill_transaction *transaction);

typedef struct bitmill_index_file_open_args {
    size_t struct_size;

    /* Here and below: do not read all of the file to check it, which takes time if it is large.
     * Damage to its rows then shows only when it is loaded or compacted. */
    bool skip_checksum;

    const char *path;

    /* Set it to 1 to promise that you apply the index's offset, if it has one: see
     * bitmill_index_args. Without the promise such a file is BITMILL_UNSUPPORTED, because queries
     * that kept their own origin would find the wrong rows. */
    uint64_t applies_offset;
} bitmill_index_file_open_args;

/* Leaves `*file` NULL on failure. */
BITMILL_API bitmill_status bitmill_index_file_open(const bitmill_index_file_open_args *args,
                                                   bitmill_index_file **file,
                                                   const bitmill_call *call, bitmill_error *error);

/* Call it after using the mapped rows, by a visit or by an index with `may_stream`. It gives
 * BITMILL_BAD_FILE if another program, such as cp, has written over them since the file was opened.
 * That reads the whole file, but only if its header has changed. */
BITMILL_API bitmill_status bitmill_index_file_confirm(const bitmill_index_file *file,
                                                      bitmill_error *error);

/* NULL is ignored. */
BITMILL_API void bitmill_index_file_close(bitmill_index_file *file);

/* Set `struct_size`; the library fills in the rest. */
typedef struct bitmill_index_file_info {
    size_t struct_size;
    uint64_t version; /* of the format */
    uint64_t bytes;
    uint64_t removed_rows; /* removed rows that stay in the file until it is compacted */
} bitmill_index_file_info;

/* Either result may be NULL. `index->metadata` and `index->offset` last until the file is closed.
 * With no device, `code_bytes` and `streamed_rows` are 0. */
BITMILL_API bitmill_status bitmill_index_file_describe(const bitmill_index_file *file,
                                                       bitmill_index_info *index,
                                                       bitmill_index_file_info *info,
                                                       bitmill_error *error);

/* Passes the live rows to `on_rows` without copying them, by rising row number. Each call has
 * `count` rows side by side, numbered on from `first_row`, which last until the file is closed.
 * Return false to stop. */
BITMILL_API void bitmill_index_file_visit(const bitmill_index_file *file,
                                          bool (*on_rows)(void *user, uint64_t first_row,
                                                          const void *rows, size_t count),
                                          void *user);

/* Here and below, rows are in host memory. */
typedef struct bitmill_index_file_create_args {
    size_t struct_size;
    const char *path; /* which is replaced as by bitmill_index_save */

    /* What the index is, and its first rows if any. Its settings for the device are ignored. */
    const bitmill_index_args *index;

    /* Optional: more rows, in order. */
    const bitmill_rows *const *batches;
    size_t batch_count;
} bitmill_index_file_create_args;

BITMILL_API bitmill_status bitmill_index_file_create(const bitmill_index_file_create_args *args,
                                                     const bitmill_call *call,
                                                     bitmill_error *error);

typedef struct bitmill_index_file_add_args {
    size_t struct_size;
    const char *path;

    /* What the rows are, as in bitmill_index_args. A file with another kind of rows is refused. */
    bitmill_element element;
    bool high_bit_first;
    bool skip_checksum;
    size_t bits, dimensions;

    const bitmill_rows *const *batches; /* all are added, or none */
    size_t batch_count;

    uint64_t *first_row; /* optional: receives the number of the first new row */
    uint64_t *replaced;  /* optional: receives how many rows an upsert removed */
} bitmill_index_file_add_args;

/* Appends to the file. This call, the next two and a commit also compact it, once that is worth its
 * cost. */
BITMILL_API bitmill_status bitmill_index_file_add(const bitmill_index_file_add_args *args,
                                                  const bitmill_call *call, bitmill_error *error);

/* Removes the rows that have the new rows' ids, and adds the new rows, in one atomic step. */
BITMILL_API bitmill_status bitmill_index_file_upsert(const bitmill_index_file_add_args *args,
                                                     const bitmill_call *call,
                                                     bitmill_error *error);

/* An id removes every row that has it. A number or an id that no live row has is
 * BITMILL_INVALID_ARGUMENT, and nothing is removed. */
typedef struct bitmill_index_file_remove_args {
    size_t struct_size;
    const char *path;
    bool skip_checksum;

    /* Set either or both. They may be in any order, and repeat. */
    const uint64_t *rows;
    size_t row_count;
    const char *const *ids;
    size_t id_count;

    uint64_t *removed; /* optional: receives how many rows were removed */

    const int64_t *integer_ids; /* in place of `ids`, for an index with integer ids */
    uint64_t ignore_missing;    /* set it to 1 to skip the numbers and ids that no live row has */
} bitmill_index_file_remove_args;

BITMILL_API bitmill_status bitmill_index_file_remove(const bitmill_index_file_remove_args *args,
                                                     const bitmill_call *call,
                                                     bitmill_error *error);

/* Replaces the file with one that holds only its live rows, under the same numbers. The disk needs
 * room for both files. */
BITMILL_API bitmill_status bitmill_index_file_compact(const char *path, const bitmill_call *call,
                                                      bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
