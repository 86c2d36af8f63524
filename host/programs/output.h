/* Where results go. A file appears only once it is complete: until then it has a temporary name,
 * which is removed if the program ends or is interrupted first. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "writer.h"

struct output {
    const char *path; /* NULL for standard output */
    FILE *file;
    struct pending *pending; /* NULL where the target is written directly, as a pipe is */
};

/* Marks an open file as an input, which no output that is opened later may replace. */
void output_spare(int descriptor);
void output_spare_path(const char *path);

/* NULL and "-" are standard output. Like the rest, ends the program on failure. */
struct output output_open(const char *path);
void output_check(const struct output *output);

/* With several outputs, flush them all before the first commit: a failure then replaces none. */
void output_flush(const struct output *output);
void output_commit(struct output *output);

static inline struct writer output_writer(const struct output *output, struct element_type type,
                                          const struct shape *shape) {
    return writer_start(output->file, output->path, type, shape);
}

/* Writes a whole array, and commits. */
void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data);

#endif
