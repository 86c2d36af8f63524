/* Timing a run of passes, by the device's clock where that can be believed. */
#ifndef LAP_H
#define LAP_H

#include "failure.h"

/* Starts out zero. */
struct lap {
    cl_event first, last;
    double started_at; /* by the wall clock, when the first was enqueued */
};

void lap_extend(struct lap *lap, cl_event pass, bitmill_error *error);

/* The time from the first pass to the last, for which the host has just waited so long. 0 if the
 * device's event times are missing or absurd. */
double lap_device_seconds(const struct lap *lap, double waited_seconds);

void lap_clear(struct lap *lap);

#endif
