/* Vectors under filters that pass few rows. No codes are scanned: one launch lists the rows of each
 * query's filter as its candidates, and all of those are reranked in fp32. */
#include "search/rerank.h"
#include "search/shard.h"

static void scan_rows(struct job *job, const struct request *request, struct pass *pass,
                      const struct row_set *rows) {
    size_t group_rows = pass->scan->geometry.tile_n;
    size_t groups = pass->count * divide_up(rows->count, group_rows);
    size_t step = groups_per_launch(job, group_rows);
    for (size_t first = 0; first < groups && job_progress(job, first, groups); first += step)
        LAUNCH(job, pass->scan, "scan", smaller(step, groups - first), SEARCH(request, pass, rows),
               U32(first), U32(rows->first), U32(rows->count));
    rerank(job, request, pass, rows, false);
    update_thresholds(job, request, pass, request->k, false);
}

const struct method listed_method = {.description = "score the rows of each filter in fp32",
                                     .search_shard = search_on_device,
                                     .strategy = BY_LISTING,
                                     .start_pass = keep_queries_in_fp32,
                                     .scan_rows = scan_rows,
                                     .lists = FP32_SCORES};
