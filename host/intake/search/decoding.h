/* Decodes one input into its description (collection.h). Each call fills the whole collection. */
#ifndef DECODING_H
#define DECODING_H

#include "collection.h"
#include "format.h"

/* A file of rows, in the format that recognise_format gave. `database` is what the rows will be
 * compared with, or NULL if they are the database. A table then knows that its numbers are vectors,
 * and that it has no id column if it is just as wide as the database. */
bool decode_file(const struct row_settings *settings, struct input *input, enum file_format format,
                 const struct collection *database, struct collection *collection,
                 struct feedback *feedback);

/* One row, a matrix of rows, or a stack of squares of bits. The collection takes over the array. */
bool decode_array(const struct array *array, struct collection *collection,
                  struct feedback *feedback);

/* Gives the columns of a decoded array the names that stand end to end, each with its NUL. */
bool name_columns(const char *names, struct collection *collection, struct feedback *feedback);

/* Rows of whole bytes, which stay the caller's. `encoding` is FPS or HASHES. */
void decode_bytes(const char *name, enum encoding encoding, const void *data, size_t rows,
                  size_t bits, struct collection *collection);

/* Rows that the user typed: numbers if the settings name their digits, and else lines of FPS. */
bool decode_typed(const struct row_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct collection *collection, struct feedback *feedback);

/* Typed numbers of any length, in the digits that the settings name. Free the rows even if this
 * fails. */
bool parse_hashes(const struct file_settings *settings, const char *name, const char *const *texts,
                  size_t count, struct hashes *hashes, struct feedback *feedback);

#endif
