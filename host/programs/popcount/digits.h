/* popcount of numbers that are spelled out, typed or in a table, and of any length. */
#ifndef POPCOUNT_DIGITS_H
#define POPCOUNT_DIGITS_H

#include "input.h"
#include "options.h"

/* The whole command, for --digits. */
void count_digits(const struct options *options, bool per_row);

/* Without --digits, these refuse text that spells numbers, and a value too long for a word. */
void refuse_digits(const struct input *input);
void refuse_long_value(const char *text);

#endif
