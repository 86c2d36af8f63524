/* Chooses, for each segment, whether a search scans its heads (index/heads.h), and makes them.
 *
 * Making heads costs as much as several hundred queries on a CPU, and far more on a GPU. So each
 * segment keeps a record of the time that heads would have saved, and gets them once that covers
 * their cost. By the same rule, it later changes to heads of another length. */
#ifndef SEARCH_HEAD_CHOICE_H
#define SEARCH_HEAD_CHOICE_H

#include "launch.h"

/* Fills `heads` in the request's shards, for a search with this scan. */
void choose_heads(struct job *job, struct request *request, const struct variant *scan);

/* Tells the shard's records how long the lists of a pass with heads have grown.
 * Later searches allow for any difference from the plan. */
void record_list_lengths(const struct shard *shard, const struct query_state *states,
                         size_t queries);

#endif
