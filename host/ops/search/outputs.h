/* The caller's two arrays of rows and scores, which may lie in buffers.
 *
 * The search itself knows only `hit_rows` and `hit_scores`. For an array in a buffer, those point
 * to a stand-in on the host. Results that the device has in their final form go straight to the
 * buffer, and those that the host had to merge or to pad are sent from the stand-in at the end. */
#ifndef SEARCH_OUTPUTS_H
#define SEARCH_OUTPUTS_H

#include "operands.h"

#include <bitmill/search.h>

struct outputs {
    struct output_array {
        char *host;         /* the caller's array, or its stand-in */
        struct view buffer; /* absent unless the array is there */
        size_t query_bytes;
    } rows, scores;
    bool *
        is_written; /* for each query: its results went straight to the buffers. NULL without any */
};

/* Validates `rows_output` and `scores_output`, and sets `hit_rows` and `hit_scores` from them. The
 * metric and the number of queries must be known. Close the outputs even after a failure. */
bool outputs_open(struct job *job, bitmill_search_args *args, struct outputs *outputs);
void outputs_close(struct outputs *outputs);

/* Copies the final results of `count` queries from `first` on. They are there after a job_wait. */
void write_output(struct job *job, const struct output_array *to, struct view from, size_t first,
                  size_t count);

/* Sends the results of the first `count` queries to the buffers, unless they are there already. */
void send_outputs(struct job *job, const struct outputs *outputs, size_t count);

#endif
