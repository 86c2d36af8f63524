/* The state that `check`, `bench` and `bandwidth` share: a harness on the chosen device, and a
 * report of its results. */
#ifndef TEST_RUN_H
#define TEST_RUN_H

#include "output.h"
#include "reports/report.h"
#include "runner.h"

struct test_run {
    const struct options *options;
    struct runner runner;
    struct harness harness;
    struct report report;
    struct output output, plot;
};

/* Whether the operands name this operation. No operands select all operations. */
bool is_selected(const struct options *options, const char *operation);

/* Exits if an operand is not an operation, or if a value of option `id` is not a variant of the
 * selected operations. */
void check_selection(const struct options *options, enum option_id id);

const struct variant *find_variant(const struct operation *operation, const char *name);

/* With `seconds_per_case` = 0, nothing is timed. The struct must not be moved until it is
 * closed. */
void test_run_open(struct test_run *test_run, const struct options *options,
                   double seconds_per_case);

/* Exits if --variant names a variant of this operation that the device cannot run. */
void require_variant(const struct test_run *test_run, const struct operation *operation);

/* Runs a case and adds it to the report. The pointer is valid until the next result is added. */
struct result *run_and_record(struct test_run *test_run, const struct suite *suite,
                              const char *variant, const struct test_case *test);

/* Halves `wanted` until a few buffers of that size fit on the device. */
size_t fit_on_device(const struct test_run *test_run, size_t wanted);

/* A buffer size well beyond the device's caches, even if the driver understates them. */
size_t uncached_bytes(const struct test_run *test_run);

/* Measures a peak read, write or copy rate, and records it as a result and as a ceiling. */
void measure_peak(struct test_run *test_run, const char *variant, bitmill_access access,
                  size_t bytes);

/* Writes the report, as JSON or through `print`, and any plot. Returns the exit status. */
int test_run_close(struct test_run *test_run,
                   void (*print)(FILE *file, const struct report *report));

#define ABOUT_OPERATIONS                                                                           \
    "Operations: popcount bitextract bitinsert bitpack bitunpack bsmad bandwidth instructions "    \
    "sgemm pack igemm search scores cluster pick kmeans.\n"

#endif
