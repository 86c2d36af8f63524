/* The options that say which rows are hits. */
#ifndef CRITERIA_H
#define CRITERIA_H

#include "options.h"

#include <bitmill/search.h>

/* The metric, k and cutoff. `usual` is the metric where no option implies one. */
bitmill_search_args read_criteria(const struct options *options, bitmill_metric usual);

const char *metric_name(bitmill_metric metric);

#endif
