/* Giving the vectors that survive a scan their true scores, on the device or on the host. */
#ifndef SEARCH_RESCORING_H
#define SEARCH_RESCORING_H

#include "scanner.h"

/* Whether the visit's vectors are on the device, and it would get every score right. */
bool can_score_on_device(const struct scanner *scanner, const struct visit *visit);

/* Scores the hits of every list whose rows are the visit's. */
void rescore_hits(const struct scanner *scanner, const struct visit *visit);

#endif
