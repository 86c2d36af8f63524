/* Reading the arrays that commands work on. A bad file ends the program. */
#ifndef FILES_H
#define FILES_H

#include "conversions.h"
#include "file_kinds.h"
#include "options.h"

/* The command's one file, or standard input. */
const char *sole_file(const struct options *options);

void open_input(struct input *input, const char *path);

/* An array in any format, or a text table. With `raw_bytes`, a file named .bin or .raw is a run of
 * unsigned words of that size. */
struct array load_array(const struct options *options, const char *path, size_t raw_bytes);

#endif
