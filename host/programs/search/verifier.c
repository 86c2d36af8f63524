/* Implements --verify for searches. */
#include "verifier.h"

#include "console.h"

#include <stdlib.h>
#include <string.h>

static bool copy_rows(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct verifier *verifier = user;
    bitmill_index_args *copied = &verifier->searched.rows;
    memcpy(verifier->rows + copied->rows * copied->row_bytes, rows, count * copied->row_bytes);
    for (size_t i = 0; i < count; i++)
        verifier->numbers[copied->rows++] = first_row + i;
    return true;
}

/* Reads the rows from the index file, so that the expected results do not depend on the device. */
static void gather_rows(struct verifier *verifier, const struct collection *database) {
    struct searched_rows *searched = &verifier->searched;
    searched->rows.row_bytes = visited_row_bytes(database);
    searched->rows.input.host = verifier->rows =
        memory_for(database->rows, searched->rows.row_bytes);
    searched->numbers = verifier->numbers = memory_for(database->rows, sizeof *verifier->numbers);
    require_intake(visit_rows(database, copy_rows, verifier, &console_feedback));
}

void verifier_begin(struct verifier *verifier, struct runner *runner,
                    const struct collection *database, const struct selection *selection,
                    const bitmill_search_args *args) {
    *verifier =
        (struct verifier){.runner = runner,
                          .args = args,
                          .selection = selection,
                          .searched.rows = index_args_of(database),
                          .query_count = args->all_pairs ? database->next_row : args->query_count};
    if (!runner->verifies)
        return;
    if (database->file)
        gather_rows(verifier, database);
    verifier->searched.filter_varies = selection->filter_count > 1;
    if (selection->filter_count > 0)
        verifier->searched.filtered_out = verifier->filtered_out =
            memory_for(database->rows, sizeof(bool));
}

/* Ends the program if the comparison has failed, and otherwise chooses the next query. */
static void finish_query(struct verifier *verifier, uint64_t query) {
    struct comparison *comparison = &verifier->runner->comparison;
    runner_require_correct(verifier->runner, 0);
    verifier->next_query = next_sample(comparison, query, verifier->query_count,
                                       queries_within_budget(&verifier->searched, comparison));
}

void verify_query(struct verifier *verifier, uint64_t query, struct hit_list list) {
    struct comparison *comparison = &verifier->runner->comparison;
    if (!verifier->runner->verifies || query < verifier->next_query)
        return;
    bool needs_mask = verifier->compared == 0 || verifier->selection->filter_count > 1;
    for (size_t i = 0; verifier->filtered_out && needs_mask && i < verifier->searched.rows.rows;
         i++)
        verifier->filtered_out[i] =
            !may_be_hit(verifier->selection, query, verifier->numbers ? verifier->numbers[i] : i);
    compare_search(&verifier->searched, verifier->args, query, list, comparison);
    verifier->compared++;
    finish_query(verifier, query);
}

void verify_scores(struct verifier *verifier, uint64_t query, const void *scores, size_t columns) {
    if (!verifier->runner->verifies || query < verifier->next_query)
        return;
    compare_score_line(&verifier->searched, verifier->args, query, scores, columns,
                       &verifier->runner->comparison);
    finish_query(verifier, query);
}

void verifier_end(struct verifier *verifier) {
    if (verifier->compared > 0 && verifier->searched.rows.code_bits == 1)
        note("recall %.4f on %zu of the queries; the scores are exact, and more --candidates find "
             "more of the nearest",
             recall_of(&verifier->runner->comparison), verifier->compared);
    free(verifier->rows);
    free(verifier->numbers);
    free(verifier->filtered_out);
}
