/* Opening the files that commands work on, and reading their arrays. A bad file ends the program.
 */
#ifndef FILES_H
#define FILES_H

#include "array_reader.h"
#include "conversions.h"
#include "format.h"
#include "options.h"

/* The command's one file, or standard input. */
const char *sole_file(const struct options *options);

void open_input(struct input *input, const char *path);

/* Ends the program if reading failed, and passes on the reader's note. */
void check_input(struct input *input);

/* Unpacks gzip, so that the input then gives what is inside. */
enum file_format recognise_input(const struct options *options, struct input *input);

/* For a command that takes files as bytes or words unless they are .npy, .npz or FPS, or --array is
 * given. It gives FORMAT_RAW for the others. A file in some other format is refused, unless its
 * name or --raw says that its bytes are meant. */
enum file_format recognise_or_take_raw(const struct options *options, struct input *input);

bool is_declared_raw(const struct options *options, const struct input *input);

/* The --array for this file. One name serves every archive, and several serve one each, in turn. */
const char *array_name_for(const struct options *options, const struct input *input,
                           enum file_format format);

/* Once a command has read its files: refuses an --array that found no archive. */
void check_array_names(const struct options *options);

/* An array to be read in pieces, from a .npy file or an archive. */
void open_array(const struct options *options, struct input *input, enum file_format format,
                struct array_reader *reader);

/* An array in any format, or a text table. With `raw_bytes`, a file that is_declared_raw is a run
 * of unsigned words of that size. */
struct array load_array(const struct options *options, const char *path, size_t raw_bytes);

/* As as_words in conversions.h. */
const void *require_words(const struct array *array, size_t first, size_t count, unsigned bits,
                          void *space);

#endif
