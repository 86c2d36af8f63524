/* Sphere exclusion, which searches only for the neighbours of centres.
 *
 * A round takes the next free rows as candidates. No earlier centre reaches them, so their pairs
 * among themselves decide which become centres. One more search then gives those their members. */
#include "clustering.h"
#include "pending.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CANDIDATES = 32
};

struct election {
    struct clustering *clustering;
    struct pending free;

    row_number *candidates, *centres;
    bool *is_excluded; /* for each candidate: by a centre before it */
    size_t judged, centre_count;
    size_t hits, most_hits; /* among the candidates */
};

static bool judge_candidate(void *user, size_t place, const any_hit *later, size_t count) {
    struct election *election = user;
    if (!election->is_excluded[place]) {
        election->centres[election->centre_count++] = election->candidates[place];
        for (size_t i = 0; i < count; i++)
            election->is_excluded[later[i].row] = true;
    }
    election->judged++;
    election->hits += count;
    return election->hits <= election->most_hits;
}

/* Where the candidates have too many pairs, it leaves the last ones for the next round. */
static void elect_centres(struct election *election, size_t candidate_count) {
    struct space *space = election->clustering->space;
    memset(election->is_excluded, 0, candidate_count * sizeof *election->is_excluded);
    election->judged = election->centre_count = election->hits = 0;
    /* So many take about as long as the rest of a round that has few centres. */
    election->most_hits = election->free.count + 4 * (size_t)HITS_PER_CALL;

    bitmill_search_args args = space->criteria;
    args.unique_pairs = true;
    search_among_rows(space, args, election->candidates, candidate_count,
                      (struct hit_handler){judge_candidate, election});
}

static bool take_members(void *user, row_number centre, const row_number *members, size_t count) {
    struct election *election = user;
    form_cluster(election->clustering, centre, members, count);
    pending_remove(&election->free, centre);
    for (size_t i = 0; i < count; i++)
        pending_remove(&election->free, members[i]);
    return true;
}

static void run_rounds(struct election *election, const row_number *order, size_t count) {
    const struct space *space = election->clustering->space;
    struct job *job = space->job;
    size_t wanted = FIRST_CANDIDATES, first_free = 0;
    while (election->free.count > 0 && job_ok(job)) {
        while (!election->free.has[order[first_free]])
            first_free++;
        size_t taken = 0;
        for (size_t i = first_free; i < count && taken < wanted; i++)
            if (election->free.has[order[i]])
                election->candidates[taken++] = order[i];

        struct share outer = job_enter_share(job, count - election->free.count, 0, count);
        elect_centres(election, taken);
        for (size_t done = 0; done < election->centre_count && job_ok(job);)
            done += find_pending_neighbours(&election->free, election->centres + done,
                                            election->centre_count - done, take_members, election);
        job_leave_share(job, outer);

        /* Twice the candidates can have four times the pairs. */
        if (election->judged < taken)
            wanted = divide_up(taken, 2);
        else if (4 * election->hits <= election->most_hits)
            wanted = smaller(2 * wanted, most_batch_rows(space));
    }
}

void exclude_spheres(struct clustering *clustering, const row_number *order, size_t count) {
    struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    size_t most = smaller(most_batch_rows(space), count);
    struct election election = {.clustering = clustering,
                                .candidates = allocate(error, most, sizeof(row_number)),
                                .centres = allocate(error, most, sizeof(row_number)),
                                .is_excluded = allocate(error, most, sizeof(bool))};
    if (pending_open(&election.free, space, order, count))
        run_rounds(&election, order, count);
    pending_close(&election.free);
    free(election.candidates);
    free(election.centres);
    free(election.is_excluded);
}
