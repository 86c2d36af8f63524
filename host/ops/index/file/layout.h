/* The bytes of an index file, all little-endian. docs/index-files.md describes them for others.
 *
 *     header | record | record | ... | what a writer left unfinished
 *                                    ^ header.file_bytes
 *
 * Records are only ever appended. The header, which one write replaces, says where they end and
 * what their checksum is: writing it commits them. */
#ifndef FILE_LAYOUT_H
#define FILE_LAYOUT_H

#include "basics.h"
#include "crc32c.h"

#include <assert.h>

enum {
    FILE_VERSION = 1,
    RECORD_ALIGNMENT = 64, /* a cache line, for the rows */
};

enum header_flag {
    FLAG_HIGH_BIT_FIRST = 1,
    FLAG_HAS_IDS = 2,
};

/* Every later version keeps `magic`, `version` and `checksum` as they are. */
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

enum record_kind {
    RECORD_METADATA = 1, /* data: text and a zero byte */
    RECORD_CENTRE = 2,   /* data: a float for each dimension */
    RECORD_ROWS = 3,     /* data: rows. Ids, if the index has them. Runs: the rows' numbers. */
    RECORD_REMOVAL = 4,  /* runs: the numbers of rows that are gone */
};

/* head | data, padded to 8 bytes | id starts | id text | runs | padding */
struct record_head {
    uint64_t kind;
    uint64_t data_bytes, id_start_bytes, id_text_bytes, run_bytes;
    uint64_t zeros[3];
};
static_assert(sizeof(struct record_head) == RECORD_ALIGNMENT, "the data starts aligned");

/* Where the sections start, from the record's own start. Sizes that overflow give SIZE_MAX. */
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

#endif
