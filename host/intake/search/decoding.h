/* Decodes one input into its description (collection.h). Each call fills the whole collection. */
#ifndef DECODING_H
#define DECODING_H

#include "collection.h"
#include "format.h"

/* Decodes a file of rows, in the format that recognise_format returned. `database` is what the rows
 * will be compared with, or NULL if they are the database. It tells the table reader whether the
 * numbers are vectors, and how many value columns to expect. */
bool decode_file(const struct row_settings *settings, struct input *input, enum file_format format,
                 const struct collection *database, struct collection *collection,
                 struct feedback *feedback);

/* One row, a matrix of rows, or a stack of squares of bits. The collection takes over the array. */
bool decode_array(const struct array *array, struct collection *collection,
                  struct feedback *feedback);

/* Names the columns of a decoded array. `names` has consecutive NUL-terminated strings. */
bool name_columns(const char *names, struct collection *collection, struct feedback *feedback);

/* Describes rows of whole bytes, which the caller still owns. `encoding` is FPS or HASHES. */
void decode_bytes(const char *name, enum encoding encoding, const void *data, size_t rows,
                  size_t bits, struct collection *collection);

/* Decodes rows from the command line: numbers if the settings give their base, otherwise FPS. */
bool decode_typed(const struct row_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct collection *collection, struct feedback *feedback);

/* Parses numbers of any length, in the base that the settings give. Free the rows even if this
 * fails. */
bool parse_hashes(const struct file_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct hashes *hashes, struct feedback *feedback);

#endif
