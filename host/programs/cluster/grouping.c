/* Loads the rows and opens the device and the output, for `cluster` and `pick`. */
#include "grouping.h"

#include "console.h"
#include "input_options.h"
#include "search/database.h"
#include "values.h"

#include <string.h>

bitmill_cluster_args read_method(const struct options *options, const char *command) {
    const char *names[BITMILL_CLUSTER_COMPONENTS + 3] = {0};
    if (!strcmp(command, "cluster")) /* kmeans is handled earlier, but errors must list it */
        names[BITMILL_CLUSTER_COMPONENTS + 1] = "kmeans";
    for (bitmill_cluster_method method = 0; method <= BITMILL_CLUSTER_COMPONENTS; method++)
        names[method] = bitmill_cluster_method_name(method);
    int method = choice_option(options, OPTION_METHOD, names, BITMILL_CLUSTER_BUTINA);
    if (method != BITMILL_CLUSTER_BUTINA && is_set(options, OPTION_REORDER))
        quit(EXIT_USAGE, "--reorder is for --method butina, not for %s", names[method]);
    return (bitmill_cluster_args){.struct_size = sizeof(bitmill_cluster_args),
                                  .method = (bitmill_cluster_method)method,
                                  .reorder = is_set(options, OPTION_REORDER)};
}

void require_symmetry(const struct options *options, const bitmill_search_args *criteria,
                      const char *command) {
    if (criteria->alpha_thousandths != criteria->beta_thousandths)
        quit(EXIT_USAGE,
             "%s needs a symmetric metric, and tversky is one only if its weights are equal; "
             "--alpha is %s and --beta is %s",
             command, options->values[OPTION_ALPHA], options->values[OPTION_BETA]);
}

void require_one_database(const struct options *options, const char *command) {
    if (options->operand_count != 1)
        quit(EXIT_USAGE,
             "%s needs one database, but was given %zu files; bitmill index create joins several",
             command, options->operand_count);
}

void grouping_load(struct grouping *grouping, const struct options *options, const char *command) {
    require_one_database(options, command);
    if (is_set(options, OPTION_METRIC)) { /* check the criteria before reading any file */
        bitmill_search_args criteria =
            read_criteria(options, (struct scoring){.metric = BITMILL_HAMMING});
        require_symmetry(options, &criteria, command);
    }
    *grouping = (struct grouping){.database = load_database(options, options->operands[0])};
    struct collection *database = &grouping->database;
    resolve_database(options, database, NULL);
    grouping->criteria = read_criteria(options, scoring_of(database));
    require_symmetry(options, &grouping->criteria, command);
    if (database->code_bits == 1)
        quit(EXIT_USAGE, "%s was made with --code-bits 1, which can miss a neighbour; %s needs 8",
             database->name, command);
}

void grouping_start(struct grouping *grouping, const struct options *options, const char *command) {
    const char *path = options->values[OPTION_OUTPUT];
    grouping->output = output_open(path);
    grouping->writes_table = !is_array_path(path);
    grouping->cells = cells_for(&grouping->output, options);

    struct runner *runner = &grouping->runner;
    runner_open(runner, options);
    put_on_device(runner, &grouping->database, size_option(options, OPTION_DEVICE_MEMORY, 0));
    static const struct selection no_selection;
    verifier_begin(&grouping->verifier, runner, &grouping->database, &no_selection,
                   &grouping->criteria);
    bitmill_call watched = call_with_progress(command);
    runner->call.on_progress = watched.on_progress;
    runner->call.user = watched.user;
}

void grouping_finish(struct grouping *grouping, double work, const char *unit) {
    note_guarded_ids(&grouping->cells);
    runner_summarise(&grouping->runner, work, unit);
    verifier_end(&grouping->verifier);
    collection_free(&grouping->database);
    runner_close(&grouping->runner);
}
