/* A batch whose rows or queries are not all on the job's device. The queries then wait on the host,
 * and every device takes them through its own shards at the same time. Each shard has its own
 * lists, so the devices share nothing that they write. */
#ifndef SEARCH_SPREAD_H
#define SEARCH_SPREAD_H

#include "sweep.h"

bool is_spread(const struct batch *batch);

/* The batch's queries, in host memory. */
struct row_block collect_queries(struct batch *batch);

/* As sweep_shards, for the shards of all devices. */
void sweep_devices(struct batch *batch, const uint32_t *members, size_t count,
                   enum sweep_kind kind);

#endif
