/* Which of a table's columns hold its values, which its ids, and which are left out. */
#ifndef TABLE_COLUMNS_H
#define TABLE_COLUMNS_H

#include "layout.h"

enum role {
    VALUES,
    IDS,
    LEFT_OUT
};

#define NO_COLUMN SIZE_MAX

struct columns {
    uint8_t *roles; /* an enum role for each, for the caller to free */
    size_t value_count;
    size_t ids, hashes; /* counted from 0, or NO_COLUMN */
    enum radix radix;   /* of the hashes */
    bool is_radix_given;
};

/* Takes what the options say and the first rows prove. The input fails where that leaves a doubt.
 */
bool choose_columns(const struct layout *layout, const struct table_hints *hints,
                    struct columns *columns, struct input *input);

#endif
