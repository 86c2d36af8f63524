/* Converts options to the typed settings of host/intake/. These functions exit on a bad value. */
#ifndef INPUT_OPTIONS_H
#define INPUT_OPTIONS_H

#include "options.h"
#include "search/criteria.h"
#include "table.h"

#define MATRIX_TABLE_OPTIONS OPTION_DECIMAL, OPTION_HEADER, OPTION_ID_COLUMN, OPTION_COLUMNS
#define ROW_FILE_OPTIONS                                                                           \
    OPTION_ENCODING, OPTION_BITS, OPTION_WORD, OPTION_BIT_ORDER, OPTION_IGNORE_TYPE,               \
        OPTION_COLUMN, OPTION_COLUMNS, OPTION_ID_COLUMN, OPTION_DIGITS, OPTION_HEADER,             \
        OPTION_DECIMAL, OPTION_ARRAY

/* These leave out the array's name, which array_name_for (files.h) gives for each file. */
struct file_settings file_settings_of(const struct options *options);
struct row_settings row_settings_of(const struct options *options);

struct table_hints table_hints_for(const struct options *options, enum table_use use);

bitmill_metric metric_option(const struct options *options, bitmill_metric fallback);

/* Returns the most hits per query, or 0 for no limit. */
size_t k_option(const struct options *options);

/* Returns --code-bits: 8, 1, or 0 if the option is not set. */
size_t code_bits_option(const struct options *options);

/* Returns the metric, its weights, k, the cutoff and the number of candidates. The float_cutoff
 * pointer is valid until the next call. */
bitmill_search_args read_criteria(const struct options *options, struct scoring usual);

#endif
