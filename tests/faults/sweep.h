/* What must hold after an injected fault. */
#ifndef SWEEP_H
#define SWEEP_H

#include "shim.h"

#include <bitmill/status.h>

/* Whether a call may succeed although this function failed. */
bool is_dispensable(const char *function);

void assert_reported(enum fault_kind kind, const char *function, const bitmill_error *error);
void assert_no_leak(struct census before, const char *failed);

/* Fails each OpenCL call and each allocation of `step` in turn, and runs it again after each. A
 * step checks its own results, and keeps nothing. */
void sweep_step(bitmill_status (*step)(bitmill_error *error));

#endif
