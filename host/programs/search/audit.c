#include "audit.h"

#include "console.h"

#include <stdlib.h>
#include <string.h>

void audit_begin(struct audit *audit, struct runner *runner, const struct collection *database,
                 const struct selection *selection, const bitmill_search_args *args) {
    *audit =
        (struct audit){.runner = runner,
                       .args = args,
                       .searched.rows = index_args_of(database),
                       .query_count = args->all_pairs ? database->next_row : args->query_count};
    if (runner->verifies &&
        (database->file || selection->is_set || args->exclusive || args->metric > BITMILL_TANIMOTO))
        quit(EXIT_USAGE, "--verify has no reference for this search");
}

void audit_query(struct audit *audit, uint64_t query, struct hit_list list) {
    struct comparison *comparison = &audit->runner->comparison;
    if (!audit->runner->verifies || query < audit->next_query)
        return;
    compare_search(&audit->searched.rows, audit->args, query, list.hits, list.count, comparison);
    runner_judge(audit->runner, 0);
    audit->compared++;
    audit->next_query = next_sample(comparison, query, audit->query_count,
                                    affordable_queries(&audit->searched.rows, comparison));
}

void audit_end(struct audit *audit) {
    free(audit->rows);
    free(audit->numbers);
    free(audit->filtered_out);
}
