/* Probes that the harness needs and that are no operations. Not installed. */
#ifndef PROBES_H
#define PROBES_H

#include "variants.h"

#include <bitmill/index.h>

/* A kernel that spells bsmad as an instruction. No driver should build it. */
extern const struct variant literal_bsmad_variant;

/* How often a report had to take the wall clock's time for the device's. */
size_t wall_clock_laps(const bitmill_context *context);

/* Makes every search of a new index scan the longest heads that it could have (ops/index/heads.h),
 * whether they pay or not. */
void always_use_heads(bitmill_index *index);

struct arithmetic_probe {
    size_t struct_size;
    double *operations;  /* receives how many were done, two for a multiply-add */
    uint32_t *miscounts; /* is added to by each work-item that came to a wrong sum */
};

/* Runs fp32 multiply-adds as fast as the device can. */
bitmill_status probe_arithmetic(bitmill_context *context, const struct arithmetic_probe *args,
                                const bitmill_call *call, bitmill_error *error);

#endif
