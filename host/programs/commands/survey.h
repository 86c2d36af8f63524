/* What check, bench and bandwidth share: a harness on the chosen device, and a report of it. */
#ifndef SURVEY_H
#define SURVEY_H

#include "output.h"
#include "reports/report.h"
#include "runner.h"

struct survey {
    const struct options *options;
    struct runner runner;
    struct harness harness;
    struct report report;
    struct output output, plot;
};

/* Whether the operands name this operation, or name none. */
bool is_selected(const struct options *options, const char *operation);

/* Refuses operands that are no operations, and values of `id` that are no variants of those. */
void check_selection(const struct options *options, enum option_id id);

const struct variant *find_variant(const struct operation *operation, const char *name);

/* `seconds_per_case` is 0 for checking alone. The survey must stay where it is until closed. */
void survey_open(struct survey *survey, const struct options *options, double seconds_per_case);

/* Ends the program if --variant names a row of this operation that the device cannot run. */
void require_variant(const struct survey *survey, const struct operation *operation);

/* Runs a case and adds it to the report. The result lasts until the next is added. */
struct result *survey_run(struct survey *survey, const struct suite *suite, const char *variant,
                          const struct test_case *test);

/* The most, up to `wanted`, that each of a few buffers may take on this device. */
size_t survey_fit(const struct survey *survey, size_t wanted);

/* A buffer size that defeats the device's caches, whatever it reports of them. */
size_t survey_uncached_bytes(const struct survey *survey);

/* Adds a peak read, write or copy to the report, and holds other rates against it. */
void survey_peak(struct survey *survey, const char *variant, bitmill_access access, size_t bytes);

/* Writes the report, as JSON or through `print`, and any plot. Returns the exit status. */
int survey_close(struct survey *survey, void (*print)(FILE *file, const struct report *report));

#define ABOUT_OPERATIONS                                                                           \
    "Operations: popcount bitextract bitinsert bitpack bitunpack bsmad bandwidth instructions "    \
    "sgemm pack igemm search scores cluster pick kmeans.\n"

#endif
