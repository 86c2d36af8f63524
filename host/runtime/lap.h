/* A lap is a run of consecutive launches that are timed together, by the device's clock if its
 * times are plausible. */
#ifndef LAP_H
#define LAP_H

#include "failure.h"

/* Starts out zero. */
struct lap {
    cl_event first, last;
    double started_at; /* by the wall clock, when the first launch was enqueued */
};

void lap_extend(struct lap *lap, cl_event pass, bitmill_error *error);

/* The time from the first launch to the last, for which the host has just waited `waited_seconds`.
 * Returns 0 if the device's event times are missing or implausible. */
double lap_device_seconds(const struct lap *lap, double waited_seconds);

void lap_clear(struct lap *lap);

#endif
