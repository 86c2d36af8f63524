/* Prints, as a line of JSON each, every build that the variant tables can ask of a GPU's compiler.
 * The arguments are NVIDIA's compute capabilities, for the variants that then have PTX, or 0, for
 * those that any GPU can run. tools/offline.py reads it. */
#include "variants.h"

#include <jansson.h>
#include <stdlib.h>

/* Whether dispatch may pick the row for a GPU. Helpers of one work-item only follow a CPU's. */
static bool is_default(const struct variant *variant, unsigned capability) {
    return variant->audience != FOR_COMPARISON && variant->geometry.group > 1 &&
           (capability > 0 || !variant->only_for_nvidia);
}

static void print_builds(const struct operation *operation, const struct variant *variant,
                         unsigned capability) {
    for (unsigned flavor = 0; flavor < variant_flavor_count(variant); flavor++) {
        char options[OPTIONS_BYTES];
        variant_options(variant, flavor, variant->geometry.group, capability, options);
        json_t *build =
            json_pack("{ss ss si si ss ss ss? sb}", "operation", operation->name, "variant",
                      variant->name, "flavor", (int)flavor, "capability", (int)capability,
                      "options", options, "source", variant_source(variant), "instruction",
                      variant->instruction, "is_default", is_default(variant, capability));
        json_dumpf(build, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(build);
    }
}

static bool is_built_at(const struct variant *variant, unsigned capability) {
    unsigned lowest = variant->needs.ptx;
    if (capability == 0)
        return lowest == 0 && variant->audience != FOR_CPUS;
    if (variant->dot_products)
        return capability >= FIRST_WITH_DP4A;
    if (variant->needs.wgmma)
        return capability == lowest;
    return lowest > 0 && capability >= lowest;
}

static void print_table(const struct operation *operation, unsigned capability) {
    for (size_t row = 0; row < operation->variant_count; row++)
        if (is_built_at(&operation->variants[row], capability))
            print_builds(operation, &operation->variants[row], capability);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        unsigned capability = (unsigned)strtoul(argv[i], NULL, 10);
        for (const struct operation *const *table = operations; *table; table++)
            print_table(*table, capability);
        for (const struct operation *const *table = helpers; *table; table++)
            print_table(*table, capability);
    }
    return 0;
}
