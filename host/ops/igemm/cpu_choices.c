/* The flavors of the variants for CPUs. */
#include "choices.h"

/* With AVX2, bytes cost between five and six passes (docs/performance.md). The conversion is an
 * estimate. */
static const struct cost_model cpu_costs = {
    .passes_per_unit = 5.5, .conversion = 32, .fewest_lines = 1};

unsigned cpu_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&cpu_costs, problem);
}
