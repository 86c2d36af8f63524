/* Rows of bits. A scan counts the bits that a query and a row have in common, and with the two
 * weights that gives the exact score under every metric. */
#include "search/shard.h"

static void start_pass(struct job *job, const struct request *request, struct pass *pass) {
    const struct row_format *format = &request->facts->format;
    struct packed shape = packed_shape(pass->count, 1, row_bytes_of(format));
    pass->encoded.packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    arrange_bits(job, format, pass->queries->rows, pass->member_list, 0, pass->encoded.packed);
}

const struct method bits_method = {.description = "count common bits, in rounds",
                                   .search_shard = search_in_rounds,
                                   .start_pass = start_pass,
                                   .update_thresholds = update_thresholds,
                                   .lists = TRUE_SCORES};
