/* The files whose bits `popcount` counts, read in pieces. These functions exit on a bad file. */
#ifndef POPCOUNT_SOURCE_H
#define POPCOUNT_SOURCE_H

#include "array_reader.h"
#include "fps.h"
#include "options.h"

enum scope {
    PER_ELEMENT,
    PER_ROW,
    PER_POSITION,
    TOTAL
};

/* A file as a sequence of bytes. A raw file is one row, whose length may be unknown. An FPS file
 * has an unknown number of rows. */
struct source {
    struct input input;
    struct array_reader array;
    struct fps_reader fps;
    enum {
        RAW_BYTES,
        ARRAY,
        FPS
    } format;
    struct element_type type;
    struct shape shape;
    size_t bytes_done;
    bool comes_by_column; /* the first element of every row, then the second, and so on */
};

/* Returns the value of --per. */
enum scope scope_option(const struct options *options);

/* The struct must not be moved until it is closed. */
void open_source(struct source *source, const struct options *options, const char *path,
                 enum scope scope);
void close_source(struct source *source);

/* Returns the number of bytes read. That is less than `bytes` only at the end of the file, or
 * because FPS is read in whole rows. */
size_t read_source(struct source *source, void *to, size_t bytes);

/* The second operand of --op. It is a file as long as the first, or else one row or one value,
 * which is repeated. */
struct other_operand {
    struct source source;
    bool is_file;
    size_t period; /* the bytes that repeat, or 0 */
    size_t filled; /* the bytes at the start of the piece that are ready before a read */
    char *piece;
};

void open_other_operand(struct other_operand *other, const struct options *options,
                        enum scope scope, const struct source *first);

/* Returns the second operand for the `bytes` bytes that were just read from the first. */
const void *read_other_operand(struct other_operand *other, const struct source *first,
                               size_t bytes);

/* Refuses a file that is longer than the first. */
void close_other_operand(struct other_operand *other, const struct source *first);

#endif
