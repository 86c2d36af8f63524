/* Converts an array to another type. A value that does not fit is refused, with its position. */
#ifndef CONVERSIONS_H
#define CONVERSIONS_H

#include "feedback.h"

#include <bitmill/igemm.h>

/* Where an element is, for messages: "row 2, column 3", counted from 0. */
struct phrase place_phrase(const struct array *array, size_t index);

/* Elements [first, first + count) as words of 8, 16, 32 or 64 bits, with negative values in two's
 * complement. Returns the array's own memory if it has that form, else `space`; NULL on failure. */
const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space, struct feedback *feedback);

/* Stores the low byte of each of elements [first, first + count), which are whole numbers from 0.
 * Returns false, with the failure recorded, if one is not. */
bool take_low_bytes(const struct array *array, size_t first, size_t count, uint8_t *bytes,
                    struct feedback *feedback);

/* Turns the array into float32, with a note if that rounds. */
bool convert_to_floats(struct array *array, struct feedback *feedback);

/* The same for rows of `width` elements, from which `offset` is first subtracted in float64. The
 * offset may be NULL. */
bool convert_to_differences(struct array *array, const double *offset, size_t width,
                            struct feedback *feedback);

/* Converts the array to bytes of `*type`. If `*type` is 0, it is set to the narrowest type that
 * holds the values. */
bool narrow_array(struct array *array, bitmill_int_type *type, struct feedback *feedback);

#endif
