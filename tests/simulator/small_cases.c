/* `small_cases OPERATION VARIANT STRIDE` runs one in every STRIDE of `check`'s small cases, and
 * stops at the first that fails. A few large cases would take longer than all these. */
#include "basics.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Enough for several tiles of a product, and for several rounds of a search. */
    LONGEST_SIDE = 50000,
    MOST_VOLUME = 300 * 1000 * 1000
};

static struct sample {
    struct harness harness;
    const struct suite *suite;
    const struct variant *variant;
    size_t stride, offered, passed;
    uint32_t flavors_built; /* a bit for each */
    bool failed;
} sample;

/* A label starts with the case's shape, as in 17x40x300. One number alone is a stream's length. */
static bool is_small(const char *label) {
    char *end = NULL;
    size_t volume = strtoul(label, &end, 10), longest = 0;
    while (*end == 'x') {
        size_t side = strtoul(end + 1, &end, 10);
        longest = larger(longest ? longest : volume, side);
        volume = size_product(volume, side);
    }
    return longest <= LONGEST_SIDE && volume <= MOST_VOLUME;
}

static void try_case(void *user, const struct test_case *test) {
    (void)user;
    char label[LABEL_BYTES] = "";
    label_case(sample.suite, test, label);
    if (sample.failed || !is_small(label) || sample.offered++ % sample.stride != 0)
        return;
    struct outcome outcome = harness_run(&sample.harness, sample.suite, sample.variant->name, test);
    sample.passed += outcome.verdict == PASSED;
    sample.failed = outcome.verdict == FAILED;
    if (sample.failed)
        printf("%s: %s\n", label, outcome.error.message);
}

/* A build is named OPERATION.VARIANT.FLAVOR. */
static void note_build(void *user, const bitmill_build *build) {
    (void)user;
    char own[96];
    int length =
        snprintf(own, sizeof own, "%s.%s.", sample.suite->operation->name, sample.variant->name);
    if (!strncmp(build->name, own, (size_t)length))
        sample.flavors_built |= 1U << strtoul(build->name + length, NULL, 10);
}

static const struct suite *suite_named(const char *name) {
    const struct suite *const *suite = suites;
    while (*suite && strcmp((*suite)->operation->name, name) != 0)
        suite++;
    return *suite;
}

static const struct variant *variant_named(const struct operation *operation, const char *name) {
    for (size_t i = 0; i < operation->variant_count; i++)
        if (!strcmp(operation->variants[i].name, name))
            return &operation->variants[i];
    return NULL;
}

static void run_cases(bitmill_context *context) {
    bitmill_device_info device = {.struct_size = sizeof device};
    bitmill_context_device(context, &device, NULL);
    sample.suite->list_cases(
        &(struct case_request){.variant = sample.variant,
                               .geometry = variant_geometry(context, sample.variant),
                               .native = true,
                               .gpu_units = device.compute_units,
                               .accept = try_case});
}

int main(int argc, char **argv) {
    sample.suite = argc == 4 ? suite_named(argv[1]) : NULL;
    if (sample.suite) {
        sample.variant = variant_named(sample.suite->operation, argv[2]);
        sample.stride = strtoul(argv[3], NULL, 10);
    }
    if (!sample.suite || !sample.variant || sample.stride == 0) {
        puts("usage: small_cases OPERATION VARIANT STRIDE");
        return 2;
    }
    bitmill_context *context = NULL;
    bitmill_error error = {0};
    bitmill_context_options options = {.struct_size = sizeof options, .on_build = note_build};
    if (bitmill_context_create(&options, &context, &error) ||
        !workspace_open(&sample.harness.workspace, context, &error)) {
        puts(error.message);
        return 2;
    }
    run_cases(context);
    workspace_close(&sample.harness.workspace);
    bitmill_context_destroy(context);
    printf("%zu cases passed, with %d of %u flavors\n", sample.passed,
           __builtin_popcount(sample.flavors_built), variant_flavor_count(sample.variant));
    return sample.failed;
}
