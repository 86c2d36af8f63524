/* The bytes of an index file, all little-endian. docs/index-files.md specifies them.
 *
 *     header | record | record | ... | uncommitted bytes, which readers ignore
 *                                    ^ header.file_bytes
 *
 * The file is an append-only log of records. The header says where the records end and holds their
 * checksum, so overwriting the header, in one write, is what commits new records. */
#ifndef FILE_LAYOUT_H
#define FILE_LAYOUT_H

#include "crc32c.h"
#include "failure.h"

#include <assert.h>
#include <string.h>

enum {
    FILE_VERSION = 2,
    RECORD_ALIGNMENT = 64, /* a cache line, so that mapped rows are aligned */
};

enum header_flag {
    FLAG_HIGH_BIT_FIRST = 1,
    FLAG_HAS_IDS = 2,
    FLAG_INTEGER_IDS = 4, /* since version 2, and only with FLAG_HAS_IDS */
};

/* Every later version keeps `magic`, `version` and `checksum` in place, so that an older reader can
 * tell a newer file from a damaged one. */
struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t records_checksum;
    uint64_t file_bytes;
    uint64_t next_row;
    uint64_t rotation_seed;
    uint32_t element, length, metric, code_bits;
    uint32_t flags;
    uint32_t checksum; /* of the bytes before it */
};
static_assert(sizeof(struct file_header) == RECORD_ALIGNMENT, "the header has no padding");

static inline uint32_t header_checksum(const struct file_header *header) {
    return crc32c(0, header, offsetof(struct file_header, checksum));
}

/* A header includes the checksum of all records, so equal headers stand for equal files. */
static inline bool same_header(const struct file_header *a, const struct file_header *b) {
    return !memcmp(a, b, sizeof *a);
}

enum record_kind {
    RECORD_METADATA = 1, /* data: text and a zero byte */
    RECORD_CENTRE = 2,   /* data: a float for each dimension. Runs: the rows before it. */
    RECORD_ROWS = 3,     /* data: rows. Ids, if the index has them. Runs: the rows' numbers. */
    RECORD_REMOVAL = 4,  /* runs: the numbers of rows that are gone */

    /* Since version 2. */
    RECORD_OFFSET = 5, /* data: a double for each dimension, which was subtracted from every row */

    /* A reader skips a kind from here on that it does not know, and compaction drops it. Such a
     * record may only hold what can be lost without changing any result, such as a cache. An
     * unknown kind below this value makes the reader refuse the file. */
    FIRST_OPTIONAL_RECORD = 256,
};

/* head | data, padded to 8 bytes | id starts | id text | runs | padding */
struct record_head {
    uint64_t kind;
    uint64_t data_bytes, id_start_bytes, id_text_bytes, run_bytes;
    uint64_t zeros[3];
};
static_assert(sizeof(struct record_head) == RECORD_ALIGNMENT, "the data starts aligned");

/* Where each section starts, relative to the record's start. Sizes that overflow give SIZE_MAX. */
struct record_offsets {
    size_t data, id_starts, id_text, runs, padding, end;
};

static inline size_t padded(size_t bytes, size_t unit) {
    return size_sum(bytes, -bytes % unit);
}

static inline struct record_offsets record_offsets_of(const struct record_head *head) {
    struct record_offsets offsets = {.data = sizeof *head};
    offsets.id_starts = padded(size_sum(offsets.data, head->data_bytes), sizeof(uint64_t));
    offsets.id_text = size_sum(offsets.id_starts, head->id_start_bytes);
    offsets.runs = size_sum(offsets.id_text, head->id_text_bytes);
    offsets.padding = size_sum(offsets.runs, head->run_bytes);
    offsets.end = padded(offsets.padding, RECORD_ALIGNMENT);
    return offsets;
}

/* Sets of row numbers are run-length encoded, in memory and in the file. A stored run is two
 * unsigned LEB128 numbers: its distance from the end of the previous run (or from 0), and its
 * length. A gap in the row numbers therefore costs about two bytes. */
struct run {
    uint64_t first, count;
};

static inline uint64_t end_of_run(struct run run) {
    return run.first + run.count;
}

struct runs {
    struct run *items; /* the owner frees them */
    size_t count;
};

/* Appends a run, or extends the last one if the two are adjacent. */
bool runs_append(struct runs *runs, struct run run, bitmill_error *error);

void runs_sort(struct runs *runs);

/* Sorts the runs, and merges those that touch or overlap. Returns how many rows they hold. */
uint64_t runs_merge(struct runs *runs);

enum {
    MOST_RUN_BYTES = 20
};

/* Encodes `run`, which follows the run `before`. Returns the number of bytes written. */
size_t encode_run(struct run run, struct run before, uint8_t bytes[MOST_RUN_BYTES]);

/* Replaces `*run` with the run that follows it, and advances `*at`. Returns false unless the bytes
 * before `end` hold a run of one or more row numbers, all below `limit`. */
bool decode_run(const uint8_t **at, const uint8_t *end, uint64_t limit, struct run *run);

/* Makes room for one more item in an array that has `count` items and only ever grows. Returns the
 * array, which may have moved. On failure it returns NULL, and the old array stays valid. */
void *grow_array(void *items, size_t count, size_t size, bitmill_error *error);

#endif
