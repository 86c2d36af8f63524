/* An array's numbers as another type. One that does not fit makes the call give up. */
#ifndef CONVERSIONS_H
#define CONVERSIONS_H

#include "array.h"

/* Elements [first, first + count) as words of `bits` bits: the array's own memory if it has that
 * form, else `space`. Negative values are in two's complement; one that does not fit is refused. */
const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space);

/* Turns the array into float32, with a note if that rounds. */
void convert_to_floats(struct array *array);

/* Where an element is, for messages: "row 2, column 3", counted from 0. */
struct phrase place_phrase(const struct array *array, size_t index);

#endif
