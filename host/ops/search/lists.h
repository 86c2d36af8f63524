/* What happens to the queries' lists on the device, between scans and after them. */
#ifndef SEARCH_LISTS_H
#define SEARCH_LISTS_H

#include "scanner.h"

/* Raises each limit to what `keep` hits reach, unless no scan has run since the last time. */
void tighten(struct scanner *scanner, const struct visit *visit, size_t keep);

/* Ends a visit to vectors. They may be gone after it, so no provisional hit may outlast it. */
void settle_hits(struct scanner *scanner, const struct visit *visit);

/* Turns lists of estimates into lists of their best rows' true scores, with fresh states. */
void rescore_candidates(struct scanner *scanner);

/* Sorts the lists into the pass's answers. */
void publish(struct scanner *scanner);

/* The length of a query's list of leaders. */
size_t leader_room(const struct pass *pass);

/* How many lists one launch may work through, at so many of job_launch_steps's steps for a hit. */
size_t lists_per_launch(const struct scanner *scanner, size_t steps_per_hit);

#endif
