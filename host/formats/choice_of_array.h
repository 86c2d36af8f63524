/* Picks one array of an archive: the one that the user named, or the only one. */
#ifndef CHOICE_OF_ARRAY_H
#define CHOICE_OF_ARRAY_H

#include "input.h"

struct choice_of_array {
    const char *wanted; /* NULL to take the only array */
    size_t offered, matches;
    size_t listed;
    char list[320]; /* the first names, for messages */
};

/* Call this for each array in the archive. Returns whether the name matches the request. */
bool offer_array(struct choice_of_array *choice, const char *name, size_t length);

/* Call this after the last array. It fails the input unless exactly one name matched. */
bool choice_is_clear(const struct choice_of_array *choice, struct input *input);

#endif
