/* A pass: some queries against every segment of one shard, with no wait for the host in between.
 * Lists and limits stay on the device from one segment to the next, so a small segment costs little
 * more than its rows. */
#ifndef SEARCH_PASS_H
#define SEARCH_PASS_H

#include "codings/coding.h"
#include "request.h"

/* cl/search/hit.cl explains the fields. */
struct query_state {
    struct rank limit;
    uint32_t first, capacity, count, overflowed, first_tile, end_tile;
    int32_t own_row, lowest_row;
};

#define NOT_PUBLISHED UINT32_MAX

struct pass {
    const struct request *request;
    const struct shard *shard;
    bool guesses;   /* may set limits that prove too tight, and so leave fewer than k hits */
    bool is_direct; /* scores every vector in fp32, and leaves the codes aside */

    struct raw_queries *queries;
    const uint32_t *members; /* which of those, by state; NULL for all in turn */
    struct query_state *states;
    struct query_state *results; /* the same, unless candidates are rescored: then theirs */
    size_t count;
    size_t places; /* in all the lists */

    /* Where the hits go, unless they are only counted: a row of `pitch` for each of the raw
     * queries, or else list after list, for as long as the room lasts. */
    struct view answers;
    size_t pitch, answer_room;
};

/* The states and results are up to date after the job's next wait. */
void enqueue_pass(const struct pass *pass);

#endif
