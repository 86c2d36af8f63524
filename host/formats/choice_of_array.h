/* Picks one array of an archive: the one that the user named, or the only one. */
#ifndef CHOICE_OF_ARRAY_H
#define CHOICE_OF_ARRAY_H

#include "input.h"

struct choice_of_array {
    const char *wanted; /* NULL for the only one */
    size_t offered, matches;
    size_t listed;
    char list[320]; /* the first names, for messages */
};

/* Whether the array of this name is the one, provided that the choice then proves to be clear. */
bool offer_array(struct choice_of_array *choice, const char *name, size_t length);

/* After all were offered. Fails the input unless just one matched. */
bool choice_is_clear(const struct choice_of_array *choice, struct input *input);

#endif
