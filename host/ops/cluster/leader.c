/* Sphere exclusion: go through the rows in some order, and make each one that is still free a
 * centre, which takes its free neighbours. In order of row number, that is the leader method.
 * Butina's method uses another order. */
#include "clustering.h"
#include "pending.h"

#include <stdlib.h>
#include <string.h>

/* ---- Sphere exclusion in any order ----
 *
 * Only the centres' neighbours are needed, but one search for each centre would leave the device
 * idle. So a round takes a batch of the next free rows as candidates. No earlier centre reaches
 * them, so the pairs among the candidates alone decide which become centres. Another search then
 * finds the members of all those centres at once. */

enum {
    FIRST_CANDIDATES = 32
};

struct exclusion {
    struct clustering *clustering;
    struct pending free;

    row_number *candidates, *centres;
    bool *is_excluded; /* for each candidate: an earlier centre of the round reaches it */
    size_t decided, centre_count;
    size_t hits, most_hits; /* among the candidates */
};

static bool decide_candidate(void *user, size_t place, const any_hit *later, size_t count) {
    struct exclusion *exclusion = user;
    if (!exclusion->is_excluded[place]) {
        exclusion->centres[exclusion->centre_count++] = exclusion->candidates[place];
        for (size_t i = 0; i < count; i++)
            exclusion->is_excluded[later[i].row] = true;
    }
    exclusion->decided++;
    exclusion->hits += count;
    return exclusion->hits <= exclusion->most_hits;
}

/* Decides which candidates become centres. If they have too many pairs among themselves, the search
 * ends early, and the undecided ones are left for the next round. */
static void choose_centres(struct exclusion *exclusion, size_t candidate_count) {
    struct space *space = exclusion->clustering->space;
    memset(exclusion->is_excluded, 0, candidate_count * sizeof *exclusion->is_excluded);
    exclusion->decided = exclusion->centre_count = exclusion->hits = 0;
    /* Listing this many hits takes about as long as the rest of a round that has few centres. */
    exclusion->most_hits = exclusion->free.count + 4 * (size_t)HITS_PER_CALL;

    bitmill_search_args args = space->criteria;
    args.unique_pairs = true;
    search_among_rows(space, args, exclusion->candidates, candidate_count,
                      (struct hit_handler){decide_candidate, exclusion});
}

static bool take_members(void *user, row_number centre, const row_number *members, size_t count) {
    struct exclusion *exclusion = user;
    form_cluster(exclusion->clustering, centre, members, count);
    pending_remove(&exclusion->free, centre);
    for (size_t i = 0; i < count; i++)
        pending_remove(&exclusion->free, members[i]);
    return true;
}

static void run_rounds(struct exclusion *exclusion, const row_number *order, size_t count) {
    const struct space *space = exclusion->clustering->space;
    struct job *job = space->job;
    size_t wanted = FIRST_CANDIDATES, first_free = 0;
    while (exclusion->free.count > 0 && job_ok(job)) {
        while (!exclusion->free.has[order[first_free]])
            first_free++;
        size_t taken = 0;
        for (size_t i = first_free; i < count && taken < wanted; i++)
            if (exclusion->free.has[order[i]])
                exclusion->candidates[taken++] = order[i];

        struct phase outer = job_enter_phase(job, count - exclusion->free.count, 0, count);
        choose_centres(exclusion, taken);
        for (size_t done = 0; done < exclusion->centre_count && job_ok(job);)
            done +=
                find_pending_neighbours(&exclusion->free, exclusion->centres + done,
                                        exclusion->centre_count - done, take_members, exclusion);
        job_leave_phase(job, outer);

        /* Twice the candidates can have four times the pairs. */
        if (exclusion->decided < taken)
            wanted = divide_up(taken, 2);
        else if (4 * exclusion->hits <= exclusion->most_hits)
            wanted = smaller(2 * wanted, most_batch_rows(space));
    }
}

void exclude_spheres(struct clustering *clustering, const row_number *order, size_t count) {
    struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    size_t most = smaller(most_batch_rows(space), count);
    struct exclusion exclusion = {.clustering = clustering,
                                  .candidates = allocate(error, most, sizeof(row_number)),
                                  .centres = allocate(error, most, sizeof(row_number)),
                                  .is_excluded = allocate(error, most, sizeof(bool))};
    if (pending_open(&exclusion.free, space, order, count))
        run_rounds(&exclusion, order, count);
    pending_close(&exclusion.free);
    free(exclusion.candidates);
    free(exclusion.centres);
    free(exclusion.is_excluded);
}

/* ---- The leader method ----
 *
 * Where most rows will be centres, searching for the centres alone saves little. One search for all
 * unique pairs is faster then: it lists them in just the order that is needed, and no row has to
 * leave the device. */

/* All pairs are listed if at least this fraction of the rows will be centres. The two methods break
 * even at about a quarter on an H100, and three quarters on a CPU. */
#define LEAST_CENTRE_FRACTION 0.5

struct listing {
    struct clustering *clustering;
    size_t pairs, most_pairs;
};

static bool take_higher_rows(void *user, size_t row, const any_hit *hits, size_t count) {
    struct listing *listing = user;
    struct clustering *clustering = listing->clustering;
    if (is_free(clustering, (row_number)row)) {
        form_cluster(clustering, (row_number)row, NULL, 0);
        for (size_t i = 0; i < count; i++)
            if (is_free(clustering, (row_number)hits[i].row))
                clustering->labels[hits[i].row] = clustering->labels[row];
    }
    listing->pairs += count;
    return listing->pairs <= listing->most_pairs;
}

void cluster_by_leaders(struct clustering *clustering) {
    struct space *space = clustering->space;
    struct density density = estimate_density(space, clustering->live);
    if (density.is_sparse && density.centre_fraction >= LEAST_CENTRE_FRACTION) {
        struct listing listing = {.clustering = clustering, .most_pairs = most_pairs(space)};
        bitmill_search_args args = space->criteria;
        args.all_pairs = true;
        args.unique_pairs = true;
        space_search(space, args, (struct hit_handler){take_higher_rows, &listing});
    }

    /* Sphere exclusion takes the rows that are still free: all of them if no pairs were listed, and
     * the rest if the listing stopped at too many. */
    row_number *order = allocate(&space->job->error, space->info.rows, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; order && i < space->info.rows; i++)
        if (is_free(clustering, clustering->live[i]))
            order[count++] = clustering->live[i];
    if (count > 0)
        exclude_spheres(clustering, order, count);
    free(order);
}
