/* `bitmill cluster`, for the methods that use a cutoff. cluster/kmeans.c has k-means. */
#include "cluster/grouping.h"
#include "cluster/kmeans.h"
#include "cluster/references.h"
#include "commands.h"
#include "console.h"
#include "search/cells.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_table(struct grouping *grouping, const bitmill_cluster_args *args) {
    FILE *file = grouping->output.file;
    char separator = grouping->cells.separator;
    fprintf(file, "item%ccluster%ccentre\n", separator, separator);
    for (size_t row = 0; row < grouping->database.next_row; row++) {
        int64_t label = args->labels[row];
        if (label < 0)
            continue;
        write_row_id(&grouping->cells, &grouping->database, row);
        fprintf(file, "%c%" PRId64 "%c", separator, label, separator);
        write_row_id(&grouping->cells, &grouping->database, args->centres[label]);
        fputc('\n', file);
        output_check(&grouping->output);
    }
    output_commit(&grouping->output);
}

/* Prints the cluster statistics that help a user to choose the cutoff. */
static void note_sizes(const struct collection *database, const bitmill_cluster_args *args) {
    size_t count = *args->cluster_count, largest = 0, singletons = 0;
    size_t *sizes = memory_for(count, sizeof *sizes);
    for (size_t row = 0; row < database->next_row; row++)
        if (args->labels[row] >= 0)
            sizes[args->labels[row]]++;
    for (size_t i = 0; i < count; i++) {
        largest = larger(largest, sizes[i]);
        singletons += sizes[i] == 1;
    }
    note("rows: %zu, clusters: %zu, singletons: %zu, largest: %zu", database->rows, count,
         singletons, largest);
    free(sizes);
}

static int run(const struct options *options) {
    if (wants_kmeans(options)) {
        cluster_by_kmeans(options);
        return EXIT_DONE;
    }
    bitmill_cluster_args args = read_method(options, "cluster");
    if (!is_set(options, OPTION_THRESHOLD) && !is_set(options, OPTION_RADIUS))
        quit(EXIT_USAGE, "cluster needs a cutoff that says which rows are neighbours: a similarity "
                         "such as --threshold 0.7, or a distance such as --radius 8");
    struct grouping grouping;
    grouping_load(&grouping, options, "cluster");
    grouping_start(&grouping, options, "cluster");

    const struct collection *database = &grouping.database;
    uint64_t cluster_count = 0;
    args.index = database->index;
    args.metric = grouping.criteria.metric;
    args.alpha_thousandths = grouping.criteria.alpha_thousandths;
    args.beta_thousandths = grouping.criteria.beta_thousandths;
    args.cutoff = grouping.criteria.cutoff;
    args.float_cutoff = grouping.criteria.float_cutoff;
    args.exclusive = grouping.criteria.exclusive;
    args.labels = memory_for(database->next_row, sizeof *args.labels);
    args.centres = memory_for(database->rows, sizeof *args.centres);
    args.cluster_count = &cluster_count;

    struct runner *runner = &grouping.runner;
    runner_record(runner, bitmill_cluster(runner->context, &args, &runner->call, &runner->error));
    progress_clear();
    if (runner->verifies)
        compare_clusters(&grouping.verifier.searched, database->next_row, &args,
                         &runner->comparison);
    runner_require_correct(runner, 0);

    if (grouping.writes_table)
        write_table(&grouping, &args);
    else
        output_array(&grouping.output, SIGNED_TYPE(8), &(struct shape){1, {database->next_row}},
                     args.labels);
    note_sizes(database, &args);
    grouping_finish(&grouping, (double)database->rows, "row/s");
    free(args.labels);
    free(args.centres);
    return EXIT_DONE;
}

const struct command cluster_command = {
    "cluster",
    "group similar rows, or find duplicates",
    "  bitmill cluster DATABASE --threshold T | --radius R [--metric M]\n"
    "                  [--method butina|leader|components] [--reorder]\n"
    "  bitmill cluster DATABASE --method kmeans -k K [--metric l2|cosine] [--iterations N]\n"
    "                  [--init random|k-means++|FILE] [--seed S] [--centres FILE]\n\n"
    "DATABASE is a file of rows or an index file, as for search. Two rows are neighbours if their\n"
    "score meets the threshold or radius. Prints each row's id, its label and its cluster's "
    "centre.\n"
    "For kmeans, the last column is the score against the centre. -o FILE.npy writes only labels.\n"
    "\n"
    "Methods:\n"
    "  butina       the row with the most neighbours forms a cluster with them, and so on "
    "(default)\n"
    "  leader       the first unassigned row forms a cluster with its neighbours, and so on\n"
    "  components   rows that are joined by a chain of neighbours form a cluster\n"
    "  kmeans       each vector joins the nearest of K centres; the metric is l2 (default) or "
    "cosine\n"
    "\n"
    "--init k-means++ spreads the first centres out. It takes longer than the default, but "
    "usually\n"
    "gives better clusters if the rows form separate groups.\n",
    {OPTION_THRESHOLD, OPTION_RADIUS, OPTION_EXCLUSIVE, OPTION_METHOD, OPTION_REORDER,
     KMEANS_OPTIONS, GROUPING_OPTIONS},
    run,
    .meanings = {
        {OPTION_K, "K", "for kmeans, the number of clusters"},
        {OPTION_SEED, "S", "for kmeans, the seed that draws the first centres (default 0)"},
        {OPTION_THRESHOLD, "T", "the least similarity of neighbours, such as 0.7"},
        {OPTION_RADIUS, "R", "the greatest distance between neighbours (squared, for l2)"},
        {OPTION_ALPHA, "X", "Tversky's first weight"},
        {OPTION_BETA, "X", "Tversky's second weight, which must equal the first"}}};
