/* Where results go: where the shell's > would put them. But a file appears only once it is
 * complete, and a run that ends before that leaves nothing behind. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "os_program.h"
#include "writer.h"

struct output {
    const char *path; /* NULL for standard output */
    FILE *file;
    struct route *route;
};

/* Marks an open file as an input, which no output that is opened later may replace. */
void output_spare(int descriptor);
void output_spare_path(const char *path);

/* For a path such as /dev/fd/3 whose descriptor the program was not given. */
void output_refuse_closed_descriptor(const char *path);

/* NULL and "-" are standard output. Like the rest, ends the program on failure. */
struct output output_open(const char *path);
void output_check(const struct output *output);
void output_flush(const struct output *output);
void output_commit(struct output *output);

/* If one cannot be written, no file is replaced. Those without a file are passed over. */
void output_commit_all(struct output *const *outputs, size_t count);

struct writer output_writer(const struct output *output, struct element_type type,
                            const struct shape *shape);

/* Writes a whole array, and commits. */
void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data);

#endif
