/* Numbers as people type them. The locale makes no difference, even where Python has set one. */
#ifndef NUMBER_H
#define NUMBER_H

#include "basics.h"

/* Decimal, 0x, 0b or 0o, with an optional sign, from -2^63 to 2^64 - 1. Gives the low 64 bits.
 * A leading zero does not mean octal. */
bool parse_integer(const char *text, uint64_t *bits, bool *negative);

/* The whole text as a float with a decimal point, or as inf or nan. */
bool parse_real(const char *text, double *value);

#endif
