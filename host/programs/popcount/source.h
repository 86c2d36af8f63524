/* The files whose bits `popcount` counts, read piece by piece. A bad one ends the program. */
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

/* A file as a run of bytes. A raw one is a single row of bytes, perhaps of unknown length, and FPS
 * is an unknown number of rows. */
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

/* --per. */
enum scope scope_option(const struct options *options);

/* The source must stay where it is until it is closed. */
void open_source(struct source *source, const struct options *options, const char *path,
                 enum scope scope);
void close_source(struct source *source);

/* Returns the bytes read: all that were asked for, in whole rows of FPS, except at the end. */
size_t read_source(struct source *source, void *to, size_t bytes);

/* The second operand of --op. It is a file as long as the first, or else one row or one value,
 * which is repeated. */
struct partner {
    struct source source;
    bool is_file;
    size_t period; /* the bytes that repeat, or 0 */
    size_t filled; /* the bytes at the start of the piece that are ready before a read */
    char *piece;
};

void open_partner(struct partner *partner, const struct options *options, enum scope scope,
                  const struct source *first);

/* What goes with the `bytes` that were just read from the first source. */
const void *read_partner(struct partner *partner, const struct source *first, size_t bytes);

/* Refuses a file that is longer than the first. */
void close_partner(struct partner *partner, const struct source *first);

#endif
