/* Opens the commands' input files, and reads their arrays. These functions exit on a bad file. */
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

/* Returns the file's format. A gzip file is decompressed, and the format is that of its
 * contents. */
enum file_format recognise_input(const struct options *options, struct input *input);

/* For commands that read raw bytes or words by default. Returns the format of a .npy, .npz or FPS
 * file, or of a file read with --array, and otherwise FORMAT_RAW. Any other known format is an
 * error, unless the file's name or --raw marks it as raw. */
enum file_format recognise_or_take_raw(const struct options *options, struct input *input);

bool is_declared_raw(const struct options *options, const struct input *input);

/* Returns the --array value for this file. A single value applies to every archive, and several
 * values apply to the archives in order. */
const char *array_name_for(const struct options *options, const struct input *input,
                           enum file_format format);

/* Exits if an --array value was not used. Call it after all files have been read. */
void check_array_names(const struct options *options);

/* Opens an array in a .npy file or an archive, for reading in pieces. */
void open_array(const struct options *options, struct input *input, enum file_format format,
                struct array_reader *reader);

/* Loads an array in any format, or a text table. If `raw_bytes` is not 0, a file that
 * is_declared_raw is read as unsigned words of that size. */
struct array load_array(const struct options *options, const char *path, size_t raw_bytes);

/* Calls as_words (conversions.h), and exits if it fails. */
const void *require_words(const struct array *array, size_t first, size_t count, unsigned bits,
                          void *space);

#endif
