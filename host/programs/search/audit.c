#include "audit.h"

#include "console.h"

#include <stdlib.h>
#include <string.h>

static bool copy_rows(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct audit *audit = user;
    bitmill_index_args *copied = &audit->searched.rows;
    memcpy(audit->rows + copied->rows * copied->row_bytes, rows, count * copied->row_bytes);
    for (size_t i = 0; i < count; i++)
        audit->numbers[copied->rows++] = first_row + i;
    return true;
}

/* From the file itself, so that the device has no say in what is expected of it. */
static void gather_rows(struct audit *audit, const struct collection *database) {
    struct searched_rows *searched = &audit->searched;
    searched->rows.row_bytes = visited_row_bytes(database);
    searched->rows.input.host = audit->rows = memory_for(database->rows, searched->rows.row_bytes);
    searched->numbers = audit->numbers = memory_for(database->rows, sizeof *audit->numbers);
    require_intake(visit_rows(database, copy_rows, audit, &console_feedback));
}

void audit_begin(struct audit *audit, struct runner *runner, const struct collection *database,
                 const struct selection *selection, const bitmill_search_args *args) {
    *audit =
        (struct audit){.runner = runner,
                       .args = args,
                       .selection = selection,
                       .searched.rows = index_args_of(database),
                       .query_count = args->all_pairs ? database->next_row : args->query_count};
    if (!runner->verifies)
        return;
    if (database->file)
        gather_rows(audit, database);
    audit->searched.filter_varies = selection->filter_count > 1;
    if (selection->filter_count > 0)
        audit->searched.filtered_out = audit->filtered_out =
            memory_for(database->rows, sizeof(bool));
}

/* Ends the program if the comparison has failed, and otherwise chooses the next query. */
static void judge_query(struct audit *audit, uint64_t query) {
    struct comparison *comparison = &audit->runner->comparison;
    runner_judge(audit->runner, 0);
    audit->next_query = next_sample(comparison, query, audit->query_count,
                                    affordable_queries(&audit->searched, comparison));
}

void audit_query(struct audit *audit, uint64_t query, struct hit_list list) {
    struct comparison *comparison = &audit->runner->comparison;
    if (!audit->runner->verifies || query < audit->next_query)
        return;
    bool needs_mask = audit->compared == 0 || audit->selection->filter_count > 1;
    for (size_t i = 0; audit->filtered_out && needs_mask && i < audit->searched.rows.rows; i++)
        audit->filtered_out[i] =
            !may_be_hit(audit->selection, query, audit->numbers ? audit->numbers[i] : i);
    compare_search(&audit->searched, audit->args, query, list, comparison);
    audit->compared++;
    judge_query(audit, query);
}

void audit_scores(struct audit *audit, uint64_t query, const void *scores, size_t columns) {
    if (!audit->runner->verifies || query < audit->next_query)
        return;
    compare_score_line(&audit->searched, audit->args, query, scores, columns,
                       &audit->runner->comparison);
    judge_query(audit, query);
}

void audit_end(struct audit *audit) {
    if (audit->compared > 0 && audit->searched.rows.code_bits == 1)
        note("recall %.4f on %zu of the queries; the scores are true, and more --candidates find "
             "more of the nearest",
             recall_of(&audit->runner->comparison), audit->compared);
    free(audit->rows);
    free(audit->numbers);
    free(audit->filtered_out);
}
