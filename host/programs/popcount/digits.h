/* Counts the bits of numbers of any length, given as text on the command line or in a table. */
#ifndef POPCOUNT_DIGITS_H
#define POPCOUNT_DIGITS_H

#include "input.h"
#include "options.h"

/* Runs the command when --digits is given. */
void count_digits(const struct options *options, bool per_row);

/* Without --digits, these exit on a text file of numbers, and on a value too long for a word. */
void refuse_digits(const struct input *input);
void refuse_long_value(const char *text);

#endif
