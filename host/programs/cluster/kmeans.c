/* Runs `bitmill cluster --method kmeans`. */
#include "kmeans.h"

#include "console.h"
#include "conversions.h"
#include "grouping.h"
#include "kmeans/reference_kmeans.h"
#include "os_files.h"
#include "search/database.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void forbid_options(const struct options *options, const enum option_id *ids,
                           const char *why) {
    for (; *ids != NO_OPTION; ids++)
        forbid_option(options, *ids, why);
}

bool wants_kmeans(const struct options *options) {
    if (is_set(options, OPTION_METHOD) && !strcmp(options->values[OPTION_METHOD], "kmeans"))
        return true;
    read_method(options, "cluster"); /* exits if the method is misspelt */
    forbid_options(options, (const enum option_id[]){KMEANS_OPTIONS, NO_OPTION},
                   "needs --method kmeans");
    return false;
}

/* Returns the file that --init names, or NULL if --init names a method. */
static const char *read_options(const struct options *options, bitmill_kmeans_args *args) {
    forbid_options(options,
                   (const enum option_id[]){OPTION_THRESHOLD, OPTION_RADIUS, OPTION_EXCLUSIVE,
                                            OPTION_REORDER, NO_OPTION},
                   "is not for --method kmeans, which takes the number of clusters as -k");
    if (!is_set(options, OPTION_K))
        quit(EXIT_USAGE, "--method kmeans needs the number of clusters, such as -k 100");
    *args = (bitmill_kmeans_args){
        .struct_size = sizeof *args,
        .k = integer_option(options, OPTION_K, 1, INT32_MAX, 0),
        .iterations = integer_option(options, OPTION_ITERATIONS, 0, INT32_MAX, DEFAULT_ITERATIONS),
        .seed = integer_option(options, OPTION_SEED, 0, UINT64_MAX, 0)};
    const char *init = options->values[OPTION_INIT];
    for (bitmill_kmeans_start start = 0; init && bitmill_kmeans_start_name(start); start++) {
        if (!strcmp(init, bitmill_kmeans_start_name(start))) {
            args->start = start;
            return NULL;
        }
    }
    if (init && !os_exists(init) && strcmp(init, "-") != 0)
        quit(EXIT_USAGE, "--init is '%s'; it must be random, k-means++ or a file of centres", init);
    if (init)
        forbid_option(options, OPTION_SEED, "has no effect where --init names a file");
    return init;
}

/* The initial centres are read like queries, so that they get the same offset and column order as
 * the rows. */
static float *read_first_centres(const struct options *options, struct collection *database,
                                 struct collection *start, size_t k) {
    resolve_database(options, database, start);
    if (start->rows != k)
        quit(EXIT_USAGE, "%s has %zu centres, but -k is %zu", start->name, start->rows, k);
    report_bad_value(start, database->metric);
    float *centres = memory_for(start->array.count, sizeof *centres);
    for (size_t i = 0; i < start->array.count; i++)
        centres[i] = (float)array_real(&start->array, i);
    return centres;
}

/* Loads the rows, and returns any initial centres. The metric is l2, unless --metric or an index
 * file sets another. */
static float *read_files(const struct options *options, const char *start_path, size_t k,
                         struct grouping *grouping) {
    require_one_database(options, "cluster");
    struct options own = *options;
    if (!is_set(options, OPTION_METRIC))
        own.values[OPTION_METRIC] = bitmill_metric_name(BITMILL_L2);
    *grouping = (struct grouping){.database = load_database(&own, options->operands[0])};
    struct collection *database = &grouping->database;
    if (database->file)
        own = *options;
    bitmill_metric metric = metric_option(&own, database->metric);
    if (metric != BITMILL_L2 && metric != BITMILL_COSINE)
        quit(EXIT_USAGE, "the metric is %s; k-means needs vectors under l2 or cosine",
             bitmill_metric_name(metric));

    float *first_centres = NULL;
    if (start_path) {
        struct collection start = load_collection(&own, start_path, database);
        first_centres = read_first_centres(&own, database, &start, k);
        collection_free(&start);
    } else {
        resolve_database(&own, database, NULL);
    }
    if (k > database->rows)
        quit(EXIT_USAGE, "-k is %zu, but %s has only %zu rows", k, database->name, database->rows);
    return first_centres;
}

static void write_labels(struct grouping *grouping, const bitmill_kmeans_args *args) {
    const struct collection *database = &grouping->database;
    if (!grouping->writes_table) {
        struct shape shape = {1, {database->next_row}};
        struct writer writer = output_writer(&grouping->output, SIGNED_TYPE(8), &shape);
        writer_append(&writer, args->labels, database->next_row);
        return;
    }
    FILE *file = grouping->output.file;
    char separator = grouping->cells.separator;
    fprintf(file, "item%ccluster%c%s\n", separator, separator,
            bitmill_metric_name(database->metric));
    for (size_t row = 0; row < database->next_row; row++) {
        if (args->labels[row] < 0)
            continue;
        write_row_id(&grouping->cells, database, row);
        fprintf(file, "%c%" PRId64 "%c", separator, args->labels[row], separator);
        write_score(file, database->metric, args->scores[row]);
        fputc('\n', file);
        output_check(&grouping->output);
    }
}

/* If the index subtracted an offset from the rows, it is added back. That needs float64. */
static void write_centres(const struct output *output, const bitmill_index_info *info,
                          const bitmill_kmeans_args *args) {
    struct shape shape = {2, {args->k, info->dimensions}};
    struct writer writer =
        output_writer(output, info->offset ? FLOAT_TYPE(8) : FLOAT_TYPE(4), &shape);
    if (!info->offset)
        writer_append(&writer, args->centres, shape_count(&shape));
    for (size_t i = 0; info->offset && i < shape_count(&shape); i++)
        writer_append(&writer, &(double){args->centres[i] + info->offset[i % info->dimensions]}, 1);
}

void cluster_by_kmeans(const struct options *options) {
    bitmill_kmeans_args args;
    struct grouping grouping;
    const char *start_path = read_options(options, &args);
    args.first_centres = read_files(options, start_path, args.k, &grouping);
    struct output centres = {0};
    if (is_set(options, OPTION_CENTRES))
        centres = output_open(options->values[OPTION_CENTRES]);
    grouping_start(&grouping, options, "cluster");

    struct runner *runner = &grouping.runner;
    bitmill_index_info info = {.struct_size = sizeof info};
    bitmill_kmeans_summary summary;
    args.index = grouping.database.index;
    require(bitmill_index_describe(args.index, &info, &runner->error), &runner->error);
    args.centres = memory_for(args.k, info.dimensions * sizeof *args.centres);
    args.labels = memory_for(info.next_row, sizeof *args.labels);
    args.scores = memory_for(info.next_row, sizeof *args.scores);
    args.summary = &summary;
    runner_record(runner, bitmill_kmeans(runner->context, &args, &runner->call, &runner->error));
    progress_clear();
    if (runner->verifies)
        compare_kmeans(runner->context, &grouping.verifier.searched, &args, &runner->comparison);
    runner_require_correct(runner, 0);

    write_labels(&grouping, &args);
    if (centres.file)
        write_centres(&centres, &info, &args);
    output_commit_all((struct output *[]){&grouping.output, &centres}, 2);
    note("rows: %" PRIu64 ", clusters: %zu, iterations: %" PRIu64 "%s, inertia: %.9g", info.rows,
         args.k, summary.iterations, summary.converged ? " (converged)" : "", summary.inertia);
    grouping_finish(&grouping, (double)info.rows * (double)(summary.iterations + 1), "row/s");
    free((void *)args.first_centres);
    free(args.centres);
    free(args.labels);
    free(args.scores);
}
