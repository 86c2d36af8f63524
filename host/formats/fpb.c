/* Reads FPB. After the signature come chunks, each with a 64-bit length and a four-letter tag:
 *
 *     META   the header lines of FPS
 *     AREN   a fingerprint's bytes (32 bits), the bytes from one to the next (32 bits), a spacer's
 *            length (8 bits), that spacer, and the fingerprints
 *     FPID   the numbers of ids with short and with long offsets (32 bits each), the ids end to
 *            end, and the offsets in the chunk of their starts and of the last one's end
 *     FEND   nothing
 *
 * Other chunks serve chemfp's own searches, and are skipped. */
#include "fpb.h"

#include "little_endian.h"
#include "number.h"
#include "padding.h"
#include "spool.h"

#include <bitmill/index.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define TAG_BYTES 4
#define ARENA_HEADER_BYTES 9
#define IDS_HEADER_BYTES 8
#define LONGEST_STRIDE (BITMILL_MAX_SEARCH_BITS / 8)

struct fpb {
    struct input *input;
    struct fingerprints *fingerprints;
    struct array *rows;
    char tag[TAG_BYTES + 1]; /* of the current chunk */
    size_t length;
    size_t id_count;
    bool has_metadata, has_arena, has_ids;
};

static bool is_cut_short(const struct fpb *fpb) {
    return input_fail(fpb->input, "ends inside its %s chunk: the file is cut short", fpb->tag);
}

static bool is_malformed(const struct fpb *fpb, const char *why) {
    return input_fail(fpb->input, "its %s chunk is malformed: %s", fpb->tag, why);
}

static bool read_exactly(const struct fpb *fpb, void *to, size_t bytes) {
    return input_read(fpb->input, to, bytes) == bytes || is_cut_short(fpb);
}

static void read_metadata_line(const struct fpb *fpb, const char *line) {
    struct fps_header *header = &fpb->fingerprints->header;
    const char *value = strchr(line, '=');
    if (!strncmp(line, "#type=", strlen("#type=")))
        snprintf(header->type, sizeof header->type, "%s", value + 1);
    if (strncmp(line, "#num_bits=", strlen("#num_bits=")) != 0)
        return;
    uint64_t bits = 0;
    bool negative = false;
    if (!parse_integer(value + 1, &bits, &negative) || bits == 0 || bits > BITMILL_MAX_SEARCH_BITS)
        input_fail(fpb->input, "#num_bits is '%s'; it must be a whole number from 1 to %d",
                   excerpt_of(value + 1, strlen(value + 1)).text, BITMILL_MAX_SEARCH_BITS);
    header->bits = bits;
}

static bool read_metadata(const struct fpb *fpb) {
    if (fpb->length > FPB_LONGEST_METADATA)
        return input_fail(fpb->input, "has %zu bytes of metadata; the limit is %zu", fpb->length,
                          FPB_LONGEST_METADATA);
    char *text = calloc(fpb->length + 1, 1), *rest = NULL;
    if (!text)
        return input_fail(fpb->input, "does not fit in memory");
    if (read_exactly(fpb, text, fpb->length))
        for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
            read_metadata_line(fpb, line);
    free(text);
    return input_ok(fpb->input);
}

/* Copies the fingerprints without the padding that aligns each one. */
static bool copy_padded_rows(const struct fpb *fpb, size_t stride) {
    size_t row_bytes = fpb->fingerprints->header.row_bytes;
    struct spool spool = spool_for(fpb->input, fpb->rows->count);
    unsigned char stored[8 * LONGEST_STRIDE];
    for (size_t left = fpb->fingerprints->count; left > 0;) {
        size_t count = smaller(left, sizeof stored / stride);
        unsigned char *to = spool_extend(&spool, count * row_bytes);
        if (!to || !read_exactly(fpb, stored, count * stride))
            break;
        for (size_t row = 0; row < count; row++)
            memcpy(to + row * row_bytes, stored + row * stride, row_bytes);
        left -= count;
    }
    return spool_finish(&spool, fpb->rows);
}

static bool read_arena(const struct fpb *fpb) {
    unsigned char start[ARENA_HEADER_BYTES];
    if (!read_exactly(fpb, start, sizeof start))
        return false;
    size_t row_bytes = little_u32(start), stride = little_u32(start + 4), spacer = start[8];
    if (stride > LONGEST_STRIDE)
        return input_fail(fpb->input, "has %zu bits in a row; search takes at most %d", 8 * stride,
                          BITMILL_MAX_SEARCH_BITS);
    size_t bytes = fpb->length - sizeof start - spacer;
    if (fpb->length < sizeof start + spacer || row_bytes > stride ||
        (bytes > 0 && (row_bytes == 0 || bytes % stride != 0)))
        return is_malformed(fpb, "it is not a whole number of fingerprints");
    if (!input_skip(fpb->input, spacer))
        return is_cut_short(fpb);

    size_t count = bytes > 0 ? bytes / stride : 0;
    fpb->fingerprints->header.row_bytes = row_bytes;
    fpb->fingerprints->count = count;
    *fpb->rows = (struct array){.name = fpb->input->name,
                                .type = UNSIGNED_TYPE(1),
                                .shape = {.rank = 2, .extents = {count, row_bytes}},
                                .count = count * row_bytes};
    if (stride > row_bytes)
        return copy_padded_rows(fpb, stride);
    return take_bytes(fpb->input, bytes, fpb->rows) == bytes || is_cut_short(fpb);
}

/* The first offset, and one for each of `short_count` ids, take 32 bits; the rest take 64. */
static size_t offset_at(const unsigned char *offsets, size_t short_count, size_t number) {
    if (number <= short_count)
        return little_u32(offsets + 4 * number);
    return little_u64(offsets + 4 * (short_count + 1) + 8 * (number - short_count - 1));
}

static bool allocate_ids(const struct fpb *fpb, size_t count, size_t text_bytes) {
    struct fingerprints *fingerprints = fpb->fingerprints;
    fingerprints->ids = calloc(text_bytes + count + 1, 1);
    fingerprints->id_starts = calloc(count + 1, sizeof *fingerprints->id_starts);
    return (fingerprints->ids && fingerprints->id_starts) ||
           input_fail(fpb->input, "its ids do not fit in memory");
}

static bool split_ids(struct fpb *fpb, const unsigned char *chunk) {
    size_t short_count = little_u32(chunk), long_count = little_u32(chunk + 4);
    size_t offset_bytes = 4 * (short_count + 1) + 8 * long_count;
    if (offset_bytes > fpb->length - IDS_HEADER_BYTES)
        return is_malformed(fpb, "it is too short for its number of ids");
    size_t text_end = fpb->length - offset_bytes;
    fpb->id_count = short_count + long_count;
    if (!allocate_ids(fpb, fpb->id_count, text_end))
        return false;
    char *id = fpb->fingerprints->ids;
    for (size_t row = 0; row < fpb->id_count; row++) {
        size_t start = offset_at(chunk + text_end, short_count, row);
        size_t end = offset_at(chunk + text_end, short_count, row + 1);
        if (start < IDS_HEADER_BYTES || start > end || end > text_end)
            return is_malformed(fpb, "an id lies outside it");
        memcpy(id, chunk + start, end - start);
        if (strcspn(id, "\t\r\n") < end - start)
            return input_fail(fpb->input, "the id of row %zu, '%s', has a tab, a line end or a NUL",
                              row, excerpt_of(id, end - start).text);
        fpb->fingerprints->id_starts[row] = (size_t)(id - fpb->fingerprints->ids);
        id += end - start + 1;
    }
    return true;
}

static bool read_ids(struct fpb *fpb) {
    if (fpb->length < IDS_HEADER_BYTES)
        return is_malformed(fpb, "it is too short for its number of ids");
    struct array chunk = {.type = UNSIGNED_TYPE(1)};
    if (take_bytes(fpb->input, fpb->length, &chunk) == fpb->length)
        split_ids(fpb, chunk.data);
    else
        is_cut_short(fpb);
    array_free(&chunk);
    return input_ok(fpb->input);
}

static bool next_chunk(struct fpb *fpb) {
    struct input *input = fpb->input;
    unsigned char start[sizeof(uint64_t) + TAG_BYTES];
    if (input_read(input, start, sizeof start) < sizeof start)
        return input_fail(input, "ends before its FEND chunk: the file is cut short");
    fpb->length = little_u64(start);
    memcpy(fpb->tag, start + sizeof(uint64_t), TAG_BYTES);
    for (size_t i = 0; i < TAG_BYTES; i++)
        if (!isascii(fpb->tag[i]) || !isgraph(fpb->tag[i]))
            return input_fail(input, "has no chunk at byte %zu: the file is damaged",
                              input->position - sizeof start);
    return fpb->length <= smaller(input->size - input->position, PTRDIFF_MAX) || is_cut_short(fpb);
}

static bool is_first(const struct fpb *fpb, bool *was_seen) {
    if (*was_seen)
        return input_fail(fpb->input, "has two %s chunks", fpb->tag);
    *was_seen = true;
    return true;
}

static bool read_chunk(struct fpb *fpb) {
    if (!strcmp(fpb->tag, "META"))
        return is_first(fpb, &fpb->has_metadata) && read_metadata(fpb);
    if (!strcmp(fpb->tag, "AREN"))
        return is_first(fpb, &fpb->has_arena) && read_arena(fpb);
    if (!strcmp(fpb->tag, "FPID"))
        return is_first(fpb, &fpb->has_ids) && read_ids(fpb);
    return input_skip(fpb->input, fpb->length) || is_cut_short(fpb);
}

static bool check_length(const struct fpb *fpb) {
    struct fps_header *header = &fpb->fingerprints->header;
    size_t count = fpb->fingerprints->count, expected_bytes = divide_up(header->bits, 8);
    if (header->bits == 0)
        return true;
    if (count > 0 && header->row_bytes != expected_bytes)
        return input_fail(fpb->input,
                          "its fingerprints have %zu bytes, but #num_bits=%zu needs %zu",
                          header->row_bytes, header->bits, expected_bytes);
    header->row_bytes = expected_bytes;
    size_t row =
        first_row_with_padding(fpb->rows->data, count, expected_bytes, header->bits, false);
    return row == SIZE_MAX ||
           input_fail(fpb->input, "row %zu has a bit set beyond #num_bits=%zu", row, header->bits);
}

static bool check_complete(const struct fpb *fpb) {
    size_t count = fpb->fingerprints->count;
    if (input_skip(fpb->input, 1))
        return input_fail(fpb->input, "goes on after its FEND chunk; FPB files cannot be joined "
                                      "with cat, but bitmill index create takes several");
    if (!fpb->has_arena)
        return input_fail(fpb->input, "has no AREN chunk, which would hold the fingerprints");
    if (fpb->has_ids && fpb->id_count != count)
        return input_fail(fpb->input, "has %zu fingerprints, but %zu ids", count, fpb->id_count);
    return check_length(fpb) && (fpb->has_ids || allocate_ids(fpb, count, 0));
}

bool fpb_load(struct input *input, struct fingerprints *fingerprints, struct array *rows) {
    *fingerprints = (struct fingerprints){0};
    *rows = (struct array){.name = input->name};
    struct fpb fpb = {.input = input, .fingerprints = fingerprints, .rows = rows};
    if (!input_starts_with(input, FPB_MAGIC))
        return input_fail(input, "is not FPB: it does not start with FPB1");
    input_skip(input, strlen(FPB_MAGIC) + 2);
    while (next_chunk(&fpb) && read_chunk(&fpb) && strcmp(fpb.tag, "FEND") != 0)
        continue;
    return input_ok(input) && check_complete(&fpb) && input_ok(input);
}
