/* Rows of bits. A scan counts the bits that a query and a row have in common, and with the two
 * weights that gives the exact score under every metric. */
#include "search/shard.h"

void pack_queries(struct job *job, const struct request *request, struct pass *pass) {
    const struct row_format *format = &request->facts->format;
    struct packed shape = packed_shape(pass->count, 1, row_bytes_of(format));
    pass->encoded.packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    arrange_bits(job, format, pass->raw_queries, pass->member_list, 0, pass->encoded.packed);
}

void update_by_scores(struct job *job, const struct request *request, struct pass *pass,
                      const struct row_set *rows, size_t keep) {
    (void)rows;
    update_thresholds(job, request, pass, keep, false);
}

const struct method bits_method = {.description = "count common bits, in rounds",
                                   .search_shard = search_on_device,
                                   .start_pass = pack_queries,
                                   .update_thresholds = update_by_scores,
                                   .lists = TRUE_SCORES};
