/* The leader method: sphere exclusion by rising row number.
 *
 * Where most rows will be centres, searching for those alone saves little. The unique pairs then
 * come in just the order that is needed, and no row has to leave the device. */
#include "clustering.h"

#include <stdlib.h>

/* The two ways take the same time at about a quarter on an H100, and three quarters on a CPU. */
#define LEAST_CENTRE_SHARE 0.5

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
    struct forecast forecast = sample_neighbours(space, clustering->live);
    if (forecast.is_sparse && forecast.centre_share >= LEAST_CENTRE_SHARE) {
        struct listing listing = {.clustering = clustering, .most_pairs = most_pairs(space)};
        bitmill_search_args args = space->criteria;
        args.all_pairs = true;
        args.unique_pairs = true;
        space_search(space, args, (struct hit_handler){take_higher_rows, &listing});
    }

    /* The rows that are left: none, all, or the rest if the pairs proved too many. */
    row_number *order = allocate(&space->job->error, space->info.rows, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; order && i < space->info.rows; i++)
        if (is_free(clustering, clustering->live[i]))
            order[count++] = clustering->live[i];
    if (count > 0)
        exclude_spheres(clustering, order, count);
    free(order);
}
