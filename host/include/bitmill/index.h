/* An index: rows of bits or of numbers that are ready to be searched.
 *
 * An index never changes, so threads may share it. Adding or removing rows gives a new index, which
 * shares most of the old one's memory and leaves it as it was. Destroy each when you are done with
 * it, in any order. Use an index only with the context that made it; either may be destroyed first.
 *
 * Rows are numbered from 0 in the order in which they were added. A row number never changes and is
 * never used again. Every call here blocks, and `call->variant` must be NULL: an index serves every
 * variant. A call that makes a handle leaves it NULL on failure. */
#ifndef BITMILL_INDEX_H
#define BITMILL_INDEX_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BITMILL_MAX_SEARCH_BITS 65536
#define BITMILL_MAX_DIMENSIONS 16384

/* What a row is made of. Rows that are not bits are called vectors. */
typedef enum bitmill_element {
    BITMILL_ELEMENT_BIT = 0,
    BITMILL_ELEMENT_FLOAT32 = 1,
    BITMILL_ELEMENT_FLOAT16 = 2, /* IEEE binary16 */
    BITMILL_ELEMENT_INT8 = 3,
    BITMILL_ELEMENT_UINT8 = 4,
} bitmill_element;

/* docs/operations.md defines each score. Higher is better, except for Hamming and l2. */
typedef enum bitmill_metric {
    /* Of bits. */
    BITMILL_HAMMING = 0,  /* the bits that differ */
    BITMILL_TANIMOTO = 1, /* bits set in both / bits set in either, or 0 */
    BITMILL_DICE = 2,     /* 2 x bits set in both / the sum of the two bit counts, or 0 */
    BITMILL_TVERSKY = 3,  /* like Tanimoto, with the bits in only one weighed by alpha or beta */

    /* Of vectors. */
    BITMILL_COSINE = 16, /* 0 if either is all zeros */
    BITMILL_DOT = 17,
    BITMILL_L2 = 18, /* the squared distance */
} bitmill_metric;

/* "hamming", "l2" and so on; NULL for an invalid metric. The text is static. */
BITMILL_API const char *bitmill_metric_name(bitmill_metric metric);

typedef struct bitmill_index bitmill_index;

typedef struct bitmill_index_args {
    size_t struct_size;
    size_t rows;
    size_t bits; /* in a row of bits: 1 to BITMILL_MAX_SEARCH_BITS */
    bitmill_input input;
    size_t row_bytes; /* from one row to the next; default: as few as hold a row */

    /* Which bits of a row's last byte count, here and in queries; the others are ignored. The
     * default is the low ones, as in FPS files. numpy.packbits fills the high ones first. */
    bool high_bit_first;

    /* You promise that `input` is host memory that stays valid and unchanged while this index, or
     * an index or filter made from it, lives. Rows that do not fit on the device then stay where
     * they are, and every search reads what it needs of them. Without the promise, bits or codes
     * that do not fit are BITMILL_OUT_OF_MEMORY, and vectors that do not fit beside their codes are
     * copied to host memory. */
    bool may_stream;

    /* For the rows that stay on each device, now and after adds. Default: half of its memory. */
    size_t max_device_bytes;

    /* Optional: a text for each row, which is copied. Ids need not be unique. */
    const char *const *ids;

    /* Optional: any text of yours, which is copied, and saved with the index. */
    const char *metadata;

    /* An index of vectors serves this metric alone, and must name it. An index of bits serves every
     * metric of bits, and only records this one as its default. */
    bitmill_metric metric;

    /* For vectors, in place of `bits`. A NaN, an infinity, or a value large enough to overflow a
     * score is BITMILL_INVALID_ARGUMENT, with its row and column. */
    bitmill_element element;
    size_t dimensions; /* 1 to BITMILL_MAX_DIMENSIONS */

    /* Searches scan a code of each vector, with this many bits to a dimension. With 8, the default,
     * they are exact. With 1 the codes take an eighth of the memory, but a hit can be missed. */
    size_t code_bits;

    /* Optional, for float32 under l2: a point that you have subtracted from every row, as
     * `dimensions` doubles. Distances do not depend on the origin, so subtracting a point near the
     * data before rounding to float32 keeps the precision of values such as timestamps.
     *
     * The library copies the offset and saves it with the index, but never applies it. Subtract it
     * from queries and from added rows too, and add it to the rows that you read back. */
    const double *offset;

    /* In place of `ids`: an integer from 0 to INT64_MAX for each row. No two rows of an index can
     * have the same one. Wherever a call takes or gives an id as text, an integer id is its decimal
     * digits, with no sign and no leading zero. */
    const int64_t *integer_ids;
} bitmill_index_args;

BITMILL_API bitmill_status bitmill_index_create(bitmill_context *context,
                                                const bitmill_index_args *args,
                                                bitmill_index **index, const bitmill_call *call,
                                                bitmill_error *error);

/* No call may be running on it. NULL is ignored. */
BITMILL_API void bitmill_index_destroy(bitmill_index *index);

/* Rows of an index's own length and element. */
typedef struct bitmill_rows {
    size_t struct_size;
    size_t count;
    bitmill_input input;
    size_t row_bytes;       /* from one row to the next; default: as few as hold a row */
    const char *const *ids; /* either all rows of an index have an id, or none has */

    /* What you have subtracted from these rows, or NULL. It must equal the index's offset. Only an
     * index that has no offset and has never had a row accepts a new one, which it then keeps. */
    const double *offset;

    const int64_t *integer_ids; /* in place of `ids`, for an index with integer ids */
} bitmill_rows;

/* The new rows are numbered from the index's `next_row`. They are copied: to the device, or to host
 * memory once the device has no more room. Here and below, `changed` must not point to the variable
 * that holds `index`, because you must still destroy the old index.
 *
 * On one device, a change of up to 64 rows launches nothing, and the next search places the new
 * rows on the device. Until then, bitmill_index_bytes, `code_bytes` and `streamed_rows` do not
 * count them. */
BITMILL_API bitmill_status bitmill_index_add(bitmill_context *context, const bitmill_index *index,
                                             const bitmill_rows *rows, bitmill_index **changed,
                                             const bitmill_call *call, bitmill_error *error);

/* Removes every row that has one of the new rows' ids, and adds the new rows, in one change. The
 * rows must have ids. An id that is not in the index yet is simply added. */
BITMILL_API bitmill_status bitmill_index_upsert(bitmill_context *context,
                                                const bitmill_index *index,
                                                const bitmill_rows *rows, bitmill_index **changed,
                                                const bitmill_call *call, bitmill_error *error);

/* Here and below, `rows` are `count` row numbers in any order, and may repeat. A row that was never
 * added, or has been removed, is BITMILL_INVALID_ARGUMENT. */
BITMILL_API bitmill_status bitmill_index_remove(bitmill_context *context,
                                                const bitmill_index *index, const uint64_t *rows,
                                                size_t count, bitmill_index **changed,
                                                const bitmill_call *call, bitmill_error *error);

/* Copies stored rows to host memory, side by side, each taking the index's `row_bytes`. They are
 * as they were given, except that the ignored bits of a last byte are clear. */
BITMILL_API bitmill_status bitmill_index_read(bitmill_context *context, const bitmill_index *index,
                                              const uint64_t *rows, size_t count, void *output,
                                              const bitmill_call *call, bitmill_error *error);

/* Set `struct_size`; the library fills in the rest. */
typedef struct bitmill_index_info {
    size_t struct_size;
    uint64_t rows;     /* not counting removed ones */
    uint64_t next_row; /* the number that the next row will get */
    size_t row_bytes;  /* the fewest that hold a row */
    bitmill_metric metric;
    bitmill_element element;
    size_t bits;                  /* 0 for vectors */
    size_t dimensions, code_bits; /* 0 for bits */
    bool high_bit_first;
    bool has_ids;
    const char *metadata;     /* never NULL; it lasts as long as the index */
    size_t code_bytes;        /* the part of bitmill_index_bytes() that searches scan */
    uint64_t streamed_rows;   /* rows that every search must copy to the device */
    const double *offset;     /* as in bitmill_index_args, or NULL; it lasts as long as the index */
    uint64_t has_integer_ids; /* 0 or 1; `has_ids` is then set too */

    /* Equal for two indexes of one process if a row number means the same row in both. Changes and
     * refreshes keep it, unless another index has replaced the file. It is 0 in the description
     * of a file. */
    uint64_t lineage;
} bitmill_index_info;

BITMILL_API bitmill_status bitmill_index_describe(const bitmill_index *index,
                                                  bitmill_index_info *info, bitmill_error *error);

/* The device memory that the index holds, some of which it may share with its other versions. */
BITMILL_API size_t bitmill_index_bytes(const bitmill_index *index);

/* How many rows the context's device at `position` searches, whether they stay there or stream. */
BITMILL_API uint64_t bitmill_index_rows_for_device(const bitmill_index *index, size_t position);

/* Whether the row was added and has not been removed. */
BITMILL_API bool bitmill_index_has_row(const bitmill_index *index, uint64_t row);

/* NULL if the index has no such row, or no ids. The text lasts as long as the index. */
BITMILL_API const char *bitmill_index_id(const bitmill_index *index, uint64_t row);

/* Gives the integer id of each of `count` rows, such as a search's hits. A row number that is not
 * in the index gets -1. `ids` may be the same memory as `rows`. */
BITMILL_API bitmill_status bitmill_index_integer_ids(const bitmill_index *index,
                                                     const uint64_t *rows, size_t count,
                                                     int64_t *ids, bitmill_error *error);

typedef struct bitmill_id_list {
    size_t struct_size;
    bool ignore_missing; /* otherwise an id that no row has is BITMILL_INVALID_ARGUMENT */
    size_t count;

    /* Set one of them. */
    const char *const *ids;
    const int64_t *integer_ids;
} bitmill_id_list;

/* Lists the rows that have these ids: in the order of the ids, and by row number where several rows
 * have one id. `*found` receives the number of such rows, and `rows` receives the first `room` of
 * them. To remove rows by id, pass the result to bitmill_index_remove.
 *
 * Each id takes constant time. The first lookup builds hash tables, of 12 to 20 bytes of host
 * memory for each row, which the indexes that are made from this one share. */
BITMILL_API bitmill_status bitmill_index_lookup(const bitmill_index *index,
                                                const bitmill_id_list *ids, uint64_t *rows,
                                                size_t room, size_t *found, bitmill_error *error);

/* Looks up `count` ids, and calls `on_row` for each row that has one of them, by rising number,
 * with that id's position in `ids`. An id that no row has is BITMILL_INVALID_ARGUMENT, which is
 * returned after the calls for the others. */
BITMILL_API bitmill_status bitmill_index_find(
    const bitmill_index *index, const char *const *ids, size_t count,
    void (*on_row)(void *user, size_t place, uint64_t row), void *user, bitmill_error *error);

/* A fixed set of row numbers, to which any number of searches can be confined. It serves the index
 * that it was made for and every later version of it, and may outlive them. Removed rows in it are
 * ignored. Rows that are added later never pass, even with `exclude`.
 *
 * It takes a bit for each row number or, if that is less, 8 bytes for each of `rows`. */
typedef struct bitmill_filter bitmill_filter;

typedef struct bitmill_filter_args {
    size_t struct_size;
    const bitmill_index *index;
    bool exclude;         /* the given rows fail the filter, and all others pass */
    const uint64_t *rows; /* `count` numbers below the index's `next_row`, in any order */
    size_t count;

    /* In place of `rows`: `count` bits, of which row r has bit r % 8 of byte r / 8. They may be
     * fewer than the index's `next_row`, and the rows beyond them never pass. */
    const uint8_t *mask;

    const bitmill_filter *within; /* optional: only rows that pass this filter too */
} bitmill_filter_args;

BITMILL_API bitmill_status bitmill_filter_create(bitmill_context *context,
                                                 const bitmill_filter_args *args,
                                                 bitmill_filter **filter, const bitmill_call *call,
                                                 bitmill_error *error);

/* No search may be running with it. NULL is ignored. */
BITMILL_API void bitmill_filter_destroy(bitmill_filter *filter);

#ifdef __cplusplus
}
#endif
#endif
