/* What the options say about text tables. */
#ifndef TABLE_OPTIONS_H
#define TABLE_OPTIONS_H

#include "options.h"
#include "table.h"

#define MATRIX_TABLE_OPTIONS OPTION_DECIMAL, OPTION_HEADER, OPTION_ID_COLUMN
#define ROW_FILE_OPTIONS                                                                           \
    OPTION_COLUMN, OPTION_ID_COLUMN, OPTION_DIGITS, OPTION_HEADER, OPTION_DECIMAL, OPTION_ARRAY

struct table_hints table_hints_for(const struct options *options, enum table_use use);

/* --digits, or UNKNOWN_RADIX. */
enum radix radix_option(const struct options *options);

/* Typed values in the radix of --digits. `name` is what messages call them. The caller frees the
 * rows. */
struct hashes typed_hashes(const struct options *options, const char *name,
                           const char *const *texts, size_t count);

#endif
