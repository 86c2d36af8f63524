/* The method behind bitmill_scores, and the steps in which its batches differ from a search's. */
#ifndef SEARCH_SCORES_H
#define SEARCH_SCORES_H

#include "method.h"

extern const struct method scores_method;

/* Chooses the scan for so many queries, and refuses a named variant that writes no matrix. */
const struct program *choose_scores_scan(struct job *job, const struct request *request,
                                         size_t queries);

/* Makes room for the batch's lines of the matrix, and fills in the columns of removed rows. */
void open_score_lines(struct job *job, const struct request *request, struct batch *batch);

/* Gives a finished batch's lines to the caller. */
void write_score_lines(struct job *job, const struct request *request,
                       struct result_handler *handler, const struct batch *batch);

/* Gives the worst scores to the queries before `query` that have no line yet: the removed rows. */
void skip_score_lines_to(struct job *job, const struct request *request,
                         struct result_handler *handler, uint64_t query);

#endif
