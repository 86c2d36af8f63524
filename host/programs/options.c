/* The table of options, and look-ups in the parsed options. */
#include "options.h"

#include <stdio.h>

#define AS_ROW(identifier, ...) [OPTION_##identifier] = {__VA_ARGS__},
const struct option_row option_table[OPTION_END] = {ALL_OPTIONS(AS_ROW)};

const char *option_name(enum option_id id) {
    return option_table[id].name;
}

struct spelling spelling_of(const struct options *options, enum option_id id) {
    struct spelling spelling = {{'-', option_table[id].letter}};
    if (!options->by_letter[id])
        snprintf(spelling.text, sizeof spelling.text, "--%s", option_name(id));
    return spelling;
}

bool is_among(enum option_id id, const enum option_id *list) {
    while (*list && *list != id)
        list++;
    return *list == id;
}

const char *next_value(const struct options *options, enum option_id id, size_t *position) {
    while (*position < options->given_count)
        if (options->given[(*position)++].id == id)
            return options->given[*position - 1].value;
    return NULL;
}
