/* Sphere exclusion, which searches only for the neighbours of centres.
 *
 * A round takes the next free rows as candidates. No earlier centre reaches them, so their pairs
 * among themselves decide which become centres. One more search then gives those their members. */
#include "clustering.h"
#include "costs.h"
#include "pending.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CANDIDATES = 32
};

struct leaders {
    struct clustering *clustering;
    struct pending free;

    row_number *candidates, *centres;
    bool *is_excluded; /* for each candidate: by a centre before it */
    size_t judged, centre_count;
    size_t hits, most_hits; /* among the candidates */
};

static bool judge_candidate(void *user, size_t place, const any_hit *later, size_t count) {
    struct leaders *leaders = user;
    if (!leaders->is_excluded[place]) {
        leaders->centres[leaders->centre_count++] = leaders->candidates[place];
        for (size_t i = 0; i < count; i++)
            leaders->is_excluded[later[i].row] = true;
    }
    leaders->judged++;
    leaders->hits += count;
    return leaders->hits <= leaders->most_hits;
}

/* Where the candidates have too many pairs, it leaves the last ones for the next round. */
static void elect_centres(struct leaders *leaders, size_t candidate_count) {
    struct space *space = leaders->clustering->space;
    memset(leaders->is_excluded, 0, candidate_count * sizeof *leaders->is_excluded);
    leaders->judged = leaders->centre_count = leaders->hits = 0;
    /* So many take about as long as the rest of a round that has few centres. */
    leaders->most_hits = leaders->free.count + 4 * (size_t)HITS_PER_CALL;

    bitmill_search_args args = space->criteria;
    args.unique_pairs = true;
    search_among_rows(space, args, leaders->candidates, candidate_count,
                      (struct listener){judge_candidate, leaders});
}

static bool take_members(void *user, row_number centre, const row_number *members, size_t count) {
    struct leaders *leaders = user;
    form_cluster(leaders->clustering, centre, members, count);
    pending_remove(&leaders->free, centre);
    for (size_t i = 0; i < count; i++)
        pending_remove(&leaders->free, members[i]);
    return true;
}

static void run_rounds(struct leaders *leaders, const row_number *order, size_t count) {
    const struct space *space = leaders->clustering->space;
    struct job *job = space->job;
    size_t wanted = FIRST_CANDIDATES, first_free = 0;
    while (leaders->free.count > 0 && job_ok(job)) {
        while (!leaders->free.has[order[first_free]])
            first_free++;
        size_t taken = 0;
        for (size_t i = first_free; i < count && taken < wanted; i++)
            if (leaders->free.has[order[i]])
                leaders->candidates[taken++] = order[i];

        struct share outer = job_enter_share(job, count - leaders->free.count, 0, count);
        elect_centres(leaders, taken);
        for (size_t done = 0; done < leaders->centre_count && job_ok(job);)
            done += find_pending_neighbours(&leaders->free, leaders->centres + done,
                                            leaders->centre_count - done, take_members, leaders);
        job_leave_share(job, outer);

        /* Twice the candidates can have four times the pairs. */
        if (leaders->judged < taken)
            wanted = divide_up(taken, 2);
        else if (4 * leaders->hits <= leaders->most_hits)
            wanted = smaller(2 * wanted, most_batch_rows(space));
    }
}

void cluster_by_leaders(struct clustering *clustering, const row_number *order, size_t count) {
    struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    size_t most = smaller(most_batch_rows(space), count);
    struct leaders leaders = {.clustering = clustering,
                              .candidates = allocate(error, most, sizeof(row_number)),
                              .centres = allocate(error, most, sizeof(row_number)),
                              .is_excluded = allocate(error, most, sizeof(bool))};
    if (pending_open(&leaders.free, space, order, count))
        run_rounds(&leaders, order, count);
    pending_close(&leaders.free);
    free(leaders.candidates);
    free(leaders.centres);
    free(leaders.is_excluded);
}
