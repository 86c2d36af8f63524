/* Measurements of the platform itself, beside those of the operations. */
#ifndef PLATFORM_PROBES_H
#define PLATFORM_PROBES_H

#include "harness.h"

struct transfer_case {
    size_t bytes;
    bool to_device, pinned;
};

/* Copies between host and device, by the wall clock. Where the device computes in the host's
 * memory, a pinned buffer needs no copy: `*zero_copy` says so, and there is no rate. */
struct outcome measure_transfer(struct harness *harness, struct transfer_case transfer,
                                bool *zero_copy);

/* Times the smallest kernel, from enqueueing to completion. The outcome has no rate. */
struct outcome measure_latency(struct harness *harness);

#endif
