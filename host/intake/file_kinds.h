/* Recognises an open file's format, and converts the user's settings for its reader. */
#ifndef FILE_KINDS_H
#define FILE_KINDS_H

#include "format.h"
#include "settings.h"
#include "table.h"

/* Unpacks gzip, so that the input then returns the contents. A foreign format fails the input.
 * `has_length` says that the user gave a row length in bits, which raw rows require. */
enum file_format recognise_format(struct input *input, bool has_length);

struct table_hints table_hints_of(const struct file_settings *settings, enum table_use use);

#endif
