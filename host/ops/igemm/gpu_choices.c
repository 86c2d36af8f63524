/* The flavors of the variants for GPUs without recent tensor cores. */
#include "choices.h"

/* Estimates, with no measurement on record. A pass takes 32 terms in three instructions, and bytes
 * take more than one a term. */
static const struct cost_model scalar_costs = {
    .passes_per_unit = 12, .conversion = 8, .fewest_lines = 1};

unsigned scalar_form(const struct device *device, const void *problem) {
    (void)device;
    return cheaper_form(&scalar_costs, problem);
}
