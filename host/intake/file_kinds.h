/* What an open file is, its array, and whether reading it went well. Every command and the Python
 * package read files through these. */
#ifndef FILE_KINDS_H
#define FILE_KINDS_H

#include "array_reader.h"
#include "format.h"
#include "options.h"

/* Gives up if reading failed, and passes on the reader's note. */
void check_input(struct input *input);

/* Unpacks gzip, so that the input then gives what is inside. Gives up on a foreign format. */
enum file_format recognise_input(const struct options *options, struct input *input);

/* For a format that `holds_array`. Rows of more than `longest_row` elements are refused before
 * they are read. The array holds whatever must be freed, even after giving up. */
void read_array(const struct options *options, struct input *input, enum file_format format,
                size_t longest_row, struct array *array);

/* The same for an array to be read in pieces, from a .npy file or an archive. */
void open_array(const struct options *options, struct input *input, enum file_format format,
                struct array_reader *reader);

/* For a command that takes files as bytes or words unless they are .npy, .npz or FPS, or --array is
 * given. It gives FORMAT_RAW for the others, with a note if they look like something else. */
enum file_format recognise_or_take_raw(const struct options *options, struct input *input);

/* Once a command has read its files: gives up if some --array found no archive. */
void check_array_names(const struct options *options);

#endif
