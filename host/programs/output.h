/* Output files. An output goes where the shell's > would put it, but a file appears only once it is
 * complete. A run that ends earlier leaves nothing behind. These functions exit on failure. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "os_program.h"
#include "writer.h"

struct output {
    const char *path; /* NULL for standard output */
    FILE *file;
    struct destination *destination;
};

/* Marks an open file as an input, which no output that is opened later may replace. */
void output_protect(int descriptor);
void output_protect_path(const char *path);

/* Exits if the path names a descriptor that is not open, such as /dev/fd/3. */
void output_refuse_closed_descriptor(const char *path);

/* NULL and "-" mean standard output. */
struct output output_open(const char *path);
void output_check(const struct output *output);
void output_flush(const struct output *output);
void output_commit(struct output *output);

/* If any output cannot be written, no file is replaced. Outputs that are not open are skipped. */
void output_commit_all(struct output *const *outputs, size_t count);

struct writer output_writer(const struct output *output, struct element_type type,
                            const struct shape *shape);

/* Writes a whole array, and commits. */
void output_array(struct output *output, struct element_type type, const struct shape *shape,
                  const void *data);

#endif
