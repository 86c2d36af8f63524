/* Limits how often the library's progress reports call into Python. */
#include "bridge.h"

#include "basics.h"

/* The library's reports may be 0.2 s apart, and Ctrl-C must work within 0.5 s. */
#define SECONDS_BETWEEN_REPORTS 0.04

bool bridge_on_progress(void *user, double fraction) {
    bridge_listener *listener = user;
    double now = wall_seconds();
    if (now < listener->next_report_time)
        return true;
    listener->next_report_time = now + SECONDS_BETWEEN_REPORTS;
    return listener->report(fraction);
}
