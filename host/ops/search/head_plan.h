/* Estimates of the time that heads (index/heads.h) would save a search, and of what they cost to
 * make. Like those of plan.h, these functions are pure, and none of them can change a result. */
#ifndef SEARCH_HEAD_PLAN_H
#define SEARCH_HEAD_PLAN_H

#include "request.h"

/* A segment of a request, and the variant that scans it. */
struct head_problem {
    const struct request *request;
    const struct device *device;
    const struct variant *scan;
    const struct segment *segment;
    const struct spectrum *spectrum; /* NULL gives the best case, in which no row survives */
    double surplus;                  /* by which to multiply the survivors that it predicts */
};

struct head_plan plan_heads(const struct head_problem *problem, size_t length);

/* In nanoseconds. */
double spectrum_time(const struct head_problem *problem, size_t longest_head);
double head_making_time(const struct head_problem *problem, size_t length);

#endif
