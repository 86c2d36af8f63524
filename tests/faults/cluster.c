/* Faults in clustering and picking. Their calls are many searches long, so only some fail. */
#include "cases.h"
#include "sweep.h"
#include "testing.h"

#include <stdlib.h>

enum {
    ROWS = 400,
    OPENCL_STRIKES = 12,   /* which all end up as the failure of an inner call */
    FIRST_ALLOCATIONS = 70 /* each of which fails: they include the methods' own */
};

static bitmill_context *context;
static bitmill_index *subject;

/* Naming a variant makes every search run on the device, however few the rows. */
static const char *variant = "portable";

/* Clusters, or picks if there is no cutoff: enough for both ways of updating bounds. */
static bitmill_status step(bitmill_cluster_args args, bitmill_error *error) {
    bitmill_hit picks[200];
    bitmill_pick_args picking = {sizeof picking,           subject,
                                 .count = COUNT_OF(picks), .first = (uint64_t[]){5, 2},
                                 .first_count = 2,         .picks = picks};
    bitmill_call call = {sizeof call, .variant = variant};
    args.struct_size = sizeof args;
    args.index = subject;
    args.cluster_count = &(uint64_t){0};
    return args.cutoff.denominator ? bitmill_cluster(context, &args, &call, error)
                                   : bitmill_pick(context, &picking, &call, error);
}

static struct trace strike(bitmill_cluster_args args, enum fault_kind kind, size_t n) {
    bitmill_context_trim(context);
    struct census before = shim_census();
    bitmill_error error;
    shim_arm(kind, n);
    bitmill_status status = step(args, &error);
    struct trace trace = shim_disarm();
    if (!trace.failed)
        assert_string_equal(error.message, "");
    else if (status || !is_dispensable(trace.failed))
        assert_reported(kind, trace.failed, &error);
    bitmill_context_trim(context);
    assert_no_leak(before, trace.failed);
    return trace;
}

static void sweep(bitmill_cluster_args args) {
    assert_int_equal(step(args, NULL), BITMILL_OK); /* which builds */
    size_t calls = strike(args, OPENCL_FAULT, 0).calls;
    for (size_t n = 1; n <= calls; n += divide_up(calls, OPENCL_STRIKES))
        strike(args, OPENCL_FAULT, n);
    size_t allocations = strike(args, MEMORY_FAULT, 0).calls;
    for (size_t n = 1; n <= allocations; n += n < FIRST_ALLOCATIONS ? 1 : n / 8)
        assert_non_null(strike(args, MEMORY_FAULT, n).failed);
}

static void sweep_methods(uint32_t radius) {
    bitmill_cluster_args args = {.cutoff = {radius, 1}};
    for (; bitmill_cluster_method_name(args.method); args.method++)
        sweep(args);
    sweep((bitmill_cluster_args){.cutoff = {radius, 1}, .reorder = true});
}

TEST(clustering_with_few_neighbours) {
    sweep_methods(3);
}

TEST(clustering_with_many_neighbours) {
    sweep_methods(9);
}

TEST(picking) {
    sweep((bitmill_cluster_args){0});
    variant = NULL;
    sweep((bitmill_cluster_args){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clustering_with_few_neighbours),
        cmocka_unit_test(clustering_with_many_neighbours),
        cmocka_unit_test(picking),
    };
    context = open_context(NULL);
    uint16_t *rows = noise(ROWS * sizeof *rows, 1);
    bitmill_index_args args = {sizeof args, .rows = ROWS, .bits = 16, .input.host = rows};
    int failures = bitmill_index_create(context, &args, &subject, NULL, NULL) ||
                   cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_index_destroy(subject);
    bitmill_context_destroy(context);
    free(rows);
    return failures;
}
