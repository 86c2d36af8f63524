/* Takes a batch through one shard. It chooses each query's score threshold and list capacity,
 * divides the queries into as many passes as their lists need room for, and retries a query if its
 * list overflowed or if a guessed threshold left it too few hits. */
#ifndef SEARCH_SHARD_H
#define SEARCH_SHARD_H

#include "methods/method.h"

/* The `search_shard` of all methods but the host's. */
void search_on_device(struct job *job, const struct request *request, const struct method *method,
                      struct batch *batch, const struct shard *shard, struct members members);

#endif
