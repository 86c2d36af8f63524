/* What the commands cluster and pick share: a database on a device, and a table or an array for the
 * result. Whatever does not fit ends the program. */
#ifndef GROUPING_H
#define GROUPING_H

#include "input_options.h"
#include "output.h"
#include "search/audit.h"
#include "search/cells.h"

#include <bitmill/cluster.h>

struct grouping {
    struct collection database;
    bitmill_search_args criteria;
    struct runner runner;
    struct audit audit; /* with --verify, its rows are what the references need */
    struct output output;
    bool writes_table; /* or else an array */
    struct cells cells;
};

/* The options that say what the rows are and how they are scored. */
#define GROUPING_OPTIONS                                                                           \
    OPTION_METRIC, OPTION_ALPHA, OPTION_BETA, OPTION_IDS, OPTION_RAW_IDS, OPTION_DEVICE_MEMORY,    \
        OPTION_DEVICES, ROW_FILE_OPTIONS

void require_one_database(const struct options *options, const char *command);

/* Reads the database and the criteria. */
void grouping_load(struct grouping *grouping, const struct options *options, const char *command);

/* Opens the output and the device. The grouping must then stay where it is. */
void grouping_start(struct grouping *grouping, const struct options *options, const char *command);

/* After the library's call and any comparison. */
void grouping_finish(struct grouping *grouping, double work, const char *unit);

/* --method and --reorder, in otherwise empty arguments. */
bitmill_cluster_args read_method(const struct options *options, const char *command);

/* Refuses Tversky weights that differ. */
void require_symmetry(const struct options *options, const bitmill_search_args *criteria,
                      const char *command);

#endif
