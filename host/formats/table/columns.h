/* Which of a table's columns hold its values, which its ids, and which are left out. */
#ifndef TABLE_COLUMNS_H
#define TABLE_COLUMNS_H

#include "layout.h"

#define NO_COLUMN SIZE_MAX

/* Columns are counted from 0. */
struct columns {
    bool *is_value; /* for each column, for the caller to free */
    size_t value_count, first_value;
    size_t ids;           /* or NO_COLUMN */
    bool are_ids_guessed; /* neither an option nor a name such as id chose that column */
    enum {
        NUMBER_COLUMNS,
        HASH_COLUMN,
        VECTOR_COLUMN
    } kind;
    enum radix radix; /* of the hashes */
    bool is_radix_given;
};

/* Chooses the columns from the options and the first rows. If they are ambiguous, the input
 * fails. */
bool choose_columns(const struct layout *layout, const struct table_hints *hints,
                    struct columns *columns, struct input *input);

#endif
