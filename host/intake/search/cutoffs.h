/* Decimal cutoffs and weights, read without rounding on the way. A bad one makes the call give up.
 */
#ifndef CUTOFFS_H
#define CUTOFFS_H

#include "options.h"

#include <bitmill/search.h>

/* --threshold for bits, as a fraction that admits the same hits, with --exclusive or without. */
bitmill_score threshold_option(const struct options *options, bitmill_metric metric);

/* --radius for l2, and else --threshold, rounded to the nearest fp32. */
float float_cutoff_option(const struct options *options, bitmill_metric metric);

/* A number from 0 to 1 with up to three decimals, times 1000. */
unsigned thousandths_option(const struct options *options, enum option_id id);

#endif
