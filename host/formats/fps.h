/* chemfp's FPS format: a fingerprint in hexadecimal and an id on each line. docs/search.md has the
 * rules. */
#ifndef FPS_H
#define FPS_H

#include "hashes.h"

/* What all fingerprints of a file share. */
struct fps_header {
    size_t bits;      /* as #num_bits declares, or 0 */
    size_t row_bytes; /* 0 if nothing is declared and there are no fingerprints */
    char type[256];   /* from #type, truncated to fit */
};

struct fps_reader {
    struct lines own_lines, *lines;
    struct fps_header header; /* complete once the reader is open */
    char *record;             /* the next line that holds a fingerprint, or NULL at the end */
    size_t count;
    size_t longest_row; /* in bits */
    size_t tabs;        /* in the last record */
    bool has_blank_for_tab;
};

/* Close the reader even if this fails. */
bool fps_open(struct fps_reader *reader, struct input *input);
void fps_close(struct fps_reader *reader);

/* Reads up to `most` fingerprints without their ids, and returns how many. */
size_t fps_read(struct fps_reader *reader, uint8_t *rows, size_t most);

struct fingerprints {
    struct fps_header header;
    size_t count;
    uint8_t *rows;
    char *ids;         /* consecutive NUL-terminated strings; a missing id is empty */
    size_t *id_starts; /* for each row */
};

/* Reads a whole file. No line may have been consumed yet. A row of more than `longest_row` bits is
 * refused at once. Free the fingerprints even if this fails. */
bool fps_load(struct lines *lines, size_t longest_row, struct fingerprints *fingerprints);
void fingerprints_free(struct fingerprints *fingerprints);

/* Whether the first lines have an FPS header, even if its #FPS1 line is missing. */
bool has_fps_header(const struct preview *preview);

/* The smallest radix that can spell these lines' fingerprints, or UNKNOWN_RADIX if the lines do not
 * look like FPS. */
enum radix radix_of_fingerprints(const struct preview *preview);

/* Turns pairs of hex digits into at most `most` bytes, and returns how many. */
size_t decode_hex(const char *text, uint8_t *bytes, size_t most);

#endif
