/* `bitmill pick`: chooses diverse rows by MaxMin. */
#include "cluster/grouping.h"
#include "cluster/references.h"
#include "commands.h"
#include "console.h"
#include "search/cells.h"
#include "search/criteria.h"
#include "values.h"

#include <stdlib.h>

static struct scored_row pick_at(const bitmill_pick_args *args, size_t turn) {
    return scored_row_at((struct hit_list){args->count, args->picks, args->float_picks}, turn);
}

/* The first pick has nothing to be scored against, so its cell is empty. */
static void write_table(struct grouping *grouping, const bitmill_pick_args *args) {
    FILE *file = grouping->output.file;
    fprintf(file, "item%c%s\n", grouping->cells.separator, bitmill_metric_name(args->metric));
    for (size_t turn = 0; turn < args->count; turn++) {
        struct scored_row pick = pick_at(args, turn);
        write_row_id(&grouping->cells, &grouping->database, (size_t)pick.row);
        fputc(grouping->cells.separator, file);
        if (turn > 0)
            write_score(file, args->metric, pick.score);
        fputc('\n', file);
        output_check(&grouping->output);
    }
    output_commit(&grouping->output);
}

static void write_array(struct grouping *grouping, const bitmill_pick_args *args) {
    int64_t *rows = memory_for(args->count, sizeof *rows);
    for (size_t turn = 0; turn < args->count; turn++)
        rows[turn] = pick_at(args, turn).row;
    output_array(&grouping->output, SIGNED_TYPE(8), &(struct shape){1, {args->count}}, rows);
    free(rows);
}

static void require_room_for(struct row_list first, const struct collection *database,
                             size_t count) {
    bool *is_first = memory_for(database->next_row, sizeof *is_first);
    size_t distinct = 0;
    for (size_t i = 0; i < first.count; i++) {
        distinct += !is_first[first.rows[i]];
        is_first[first.rows[i]] = true;
    }
    free(is_first);
    if (distinct > count)
        quit(EXIT_USAGE, "--first selects %zu rows, but -n, which includes them, is %zu", distinct,
             count);
}

static int run(const struct options *options) {
    if (!is_set(options, OPTION_PICKS) && !is_set(options, OPTION_THRESHOLD) &&
        !is_set(options, OPTION_RADIUS))
        quit(EXIT_USAGE,
             "pick needs -n, the number of rows to pick, or a --threshold or --radius to stop at");
    size_t count = integer_option(options, OPTION_PICKS, 0, INT64_MAX, 0);
    struct grouping grouping;
    grouping_load(&grouping, options, "pick");
    const struct collection *database = &grouping.database;
    if (!is_set(options, OPTION_PICKS))
        count = database->rows;
    if (count > database->rows)
        quit(EXIT_USAGE, "-n is %zu, but %s has only %zu to pick from", count, database->name,
             database->rows);
    grouping_start(&grouping, options, "pick");
    struct row_list first = rows_named_by(options, OPTION_FIRST, database);
    require_room_for(first, database, count);

    bitmill_pick_args args = {.struct_size = sizeof args,
                              .index = database->index,
                              .metric = grouping.criteria.metric,
                              .alpha_thousandths = grouping.criteria.alpha_thousandths,
                              .beta_thousandths = grouping.criteria.beta_thousandths,
                              .count = count,
                              .first = first.rows,
                              .first_count = first.count,
                              .cutoff = grouping.criteria.cutoff,
                              .exclusive = grouping.criteria.exclusive,
                              .float_cutoff = grouping.criteria.float_cutoff,
                              .pick_count = &count};
    if (compares_vectors(args.metric))
        args.float_picks = memory_for(count, sizeof *args.float_picks);
    else
        args.picks = memory_for(count, sizeof *args.picks);

    struct runner *runner = &grouping.runner;
    runner_record(runner, bitmill_pick(runner->context, &args, &runner->call, &runner->error));
    progress_clear();
    if (runner->verifies)
        compare_picks(&grouping.verifier.searched, &args, &runner->comparison);
    runner_require_correct(runner, 0);

    args.count = count;
    (grouping.writes_table ? write_table : write_array)(&grouping, &args);
    grouping_finish(&grouping, (double)count, "pick/s");
    free(first.rows);
    free(args.picks);
    free(args.float_picks);
    return EXIT_DONE;
}

const struct command pick_command = {
    "pick",
    "choose a diverse set of rows",
    "  bitmill pick DATABASE [-n N] [--threshold T | --radius R] [--first ID]... [--metric M]\n\n"
    "DATABASE is a file of rows or an index file, as for search. The method is MaxMin: each pick\n"
    "is the row that is farthest from its nearest earlier pick. It starts at the first row, or at\n"
    "--first. It stops after N picks, or once every row is within the threshold or radius of a "
    "pick.\n"
    "Prints each pick and its best score against earlier picks. -o FILE.npy writes only row "
    "numbers.\n"
    "If the rows have no ids, use row numbers as ids.\n",
    {OPTION_PICKS, OPTION_THRESHOLD, OPTION_RADIUS, OPTION_EXCLUSIVE, OPTION_FIRST,
     GROUPING_OPTIONS},
    run,
    .meanings = {
        {OPTION_THRESHOLD, "T", "stop once every row is at least this similar to a pick"},
        {OPTION_RADIUS, "R", "stop once every row is this near to a pick (squared, for l2)"},
        {OPTION_ALPHA, "X", "Tversky's first weight"},
        {OPTION_BETA, "X", "Tversky's second weight, which must equal the first"}}};
