/* From an array of any numbers to the bytes of a 1- to 8-bit type. */
#ifndef NARROWING_H
#define NARROWING_H

#include "array.h"

#include <bitmill/igemm.h>

/* Turns the array into the bytes of `type`, or for 0 of the narrowest type that holds its values,
 * and returns that type. A value that does not fit ends the program. */
bitmill_int_type narrow_array(struct array *array, bitmill_int_type type);

#endif
