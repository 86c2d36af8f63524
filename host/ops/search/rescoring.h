/* Giving the vectors that survive a scan their true scores, on the device or on the host. */
#ifndef SEARCH_RESCORING_H
#define SEARCH_RESCORING_H

#include "rounds.h"

/* How an unsettled hit names its row. */
enum naming {
    BY_ROW, /* of the shard: those of other segments are left as they are */
    BY_POSITION,
};

/* Whether the visit's vectors are on the device, and it would get every score right. */
bool can_score_on_device(const struct scanner *scanner, const struct visit *visit);

/* Scores the unsettled hits of every list. */
void rescore_hits(const struct scanner *scanner, const struct visit *visit, enum naming naming);

#endif
