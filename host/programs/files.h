/* Reading the arrays that commands work on. A bad file ends the program. */
#ifndef FILES_H
#define FILES_H

#include "array.h"
#include "input.h"
#include "options.h"

/* The command's one file, or standard input. */
const char *sole_file(const struct options *options);

void open_input(struct input *input, const char *path);

/* Ends the program if reading failed, and passes on the reader's note. */
void check_input(struct input *input);

/* By its first bytes, or by a name that claims so. */
bool is_npy(const struct input *input);
bool is_fps(const struct input *input);

/* A .npy file or a text table. With `raw_bytes`, a file named .bin or .raw is a run of unsigned
 * words of that size. */
struct array load_array(const struct options *options, const char *path, size_t raw_bytes);

/* Elements [first, first + count) as words of `bits` bits: the array's own memory if it has that
 * form, else `space`. Negative values are in two's complement; one that does not fit is refused. */
const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space);

/* Turns the array into float32, with a note if that rounds. */
void convert_to_floats(struct array *array);

/* Where an element is, for messages: "row 2, column 3", counted from 0. */
struct phrase place_phrase(const struct array *array, size_t index);

#endif
