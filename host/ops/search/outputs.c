#include "outputs.h"

#include "hit_arrays.h"

#include <stdlib.h>

static void *open_array(struct job *job, const char *name, bitmill_output given, size_t count,
                        size_t element_bytes, struct output_array *array) {
    if (!job_check_operand(job, name, as_input(given), count, element_bytes))
        return NULL;
    array->buffer = (struct view){given.buffer, given.offset};
    /* A stand-in's pages take no memory until they are written. */
    array->host = given.buffer ? allocate(&job->error, count, element_bytes)
                               : (char *)given.host + given.offset;
    return array->host;
}

bool outputs_open(struct job *job, bitmill_search_args *args, struct outputs *outputs) {
    size_t count = size_product(args->query_count, args->k), score = score_bytes(args->metric);
    outputs->rows = (struct output_array){(char *)args->hit_rows, {0}, args->k * sizeof(int64_t)};
    outputs->scores = (struct output_array){args->hit_scores, {0}, args->k * score};
    if (!is_given(as_input(args->rows_output)) && !is_given(as_input(args->scores_output)))
        return true;
    if (args->hit_rows || args->hit_scores)
        return REJECT(&job->error, "set rows_output and scores_output in place of hit_rows and "
                                   "hit_scores, not beside them");
    if (args->k == 0)
        return REJECT(&job->error, "rows_output or scores_output is set; it needs a k");
    if (count == 0)
        return true;
    args->hit_rows =
        open_array(job, "rows_output", args->rows_output, count, sizeof(int64_t), &outputs->rows);
    args->hit_scores =
        open_array(job, "scores_output", args->scores_output, count, score, &outputs->scores);
    if (outputs->rows.buffer.buffer || outputs->scores.buffer.buffer)
        outputs->is_written = allocate(&job->error, args->query_count, sizeof(bool));
    return job_ok(job);
}

void outputs_close(struct outputs *outputs) {
    if (outputs->rows.buffer.buffer)
        free(outputs->rows.host);
    if (outputs->scores.buffer.buffer)
        free(outputs->scores.host);
    free(outputs->is_written);
}

void write_output(struct job *job, const struct output_array *to, struct view from, size_t first,
                  size_t count) {
    size_t offset = first * to->query_bytes, bytes = count * to->query_bytes;
    if (to->buffer.buffer)
        job_copy(job, view_at(to->buffer, offset), from, bytes);
    else
        job_receive_later(job, from, to->host + offset, bytes);
}

static void send_queries(struct job *job, const struct output_array *array, size_t first,
                         size_t end) {
    size_t offset = first * array->query_bytes;
    if (array->buffer.buffer)
        job_send(job, view_at(array->buffer, offset), array->host + offset,
                 (end - first) * array->query_bytes);
}

void send_outputs(struct job *job, const struct outputs *outputs, size_t count) {
    for (size_t first = 0; outputs->is_written && first < count && job_ok(job);) {
        size_t end = first;
        while (end < count && !outputs->is_written[end])
            end++;
        send_queries(job, &outputs->rows, first, end);
        send_queries(job, &outputs->scores, first, end);
        first = end + 1;
    }
}
