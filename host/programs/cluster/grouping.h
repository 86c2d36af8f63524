/* The state that `cluster` and `pick` share: the rows on a device, and a table or an array for the
 * result. These functions exit on bad input. */
#ifndef GROUPING_H
#define GROUPING_H

#include "input_options.h"
#include "output.h"
#include "search/cells.h"
#include "search/verifier.h"

#include <bitmill/cluster.h>

struct grouping {
    struct collection database;
    bitmill_search_args criteria;
    struct runner runner;
    struct verifier verifier; /* with --verify, holds the rows for the references */
    struct output output;
    bool writes_table; /* false if the output is an array */
    struct cells cells;
};

/* The options that say what the rows are and how they are scored. */
#define GROUPING_OPTIONS                                                                           \
    OPTION_METRIC, OPTION_ALPHA, OPTION_BETA, OPTION_IDS, OPTION_RAW_IDS, OPTION_DEVICE_MEMORY,    \
        OPTION_DEVICES, ROW_FILE_OPTIONS

void require_one_database(const struct options *options, const char *command);

/* Reads the database and the criteria. */
void grouping_load(struct grouping *grouping, const struct options *options, const char *command);

/* Opens the output and the device. The struct must not be moved afterwards. */
void grouping_start(struct grouping *grouping, const struct options *options, const char *command);

/* Prints the summary and frees everything. Call it after any verification. */
void grouping_finish(struct grouping *grouping, double work, const char *unit);

/* Returns arguments in which only --method and --reorder are filled in. */
bitmill_cluster_args read_method(const struct options *options, const char *command);

/* Refuses Tversky weights that differ. */
void require_symmetry(const struct options *options, const bitmill_search_args *criteria,
                      const char *command);

#endif
