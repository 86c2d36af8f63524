/* MaxMin picking, by lazy evaluation in batches.
 *
 * A row's closeness is its best score against the picks, turned so that higher is nearer. It only
 * rises, so an old value is a lower bound, and most rows are known to be too close for a long time.
 * A round
 *   1. sets a frontier, below which a suitable number of bounds lie;
 *   2. brings those rows up to date, by a search among the picks;
 *   3. takes the ones that are still below it as finalists, and finds their pairs;
 *   4. picks from the finalists, for as long as one stays below the frontier.
 * Every other row is beyond the frontier, so these are the picks that one at a time would give. */
#include "maxmin.h"

#include "costs.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    SAMPLE_ROWS = 1024, /* from which a frontier is chosen */

    /* A round updates at most one row in this many. More would be updated before their time, and
     * fewer would not repay the round's pass over all bounds. */
    UPDATED_SHARE = 32,

    /* The fewer the picks, the more of the finalists' pairs matter, so finalists grow with them. */
    FEWEST_FINALISTS = 64,
    MOST_FINALISTS = 1024
};

#define OUT_OF_THE_RUNNING INFINITY /* the closeness of a row that was picked or removed */

/* A place in the order of picking. */
struct standing {
    double closeness;
    row_number row;
};

struct picker {
    struct space *space;
    any_hit *picks;
    size_t count, wanted;
    bitmill_index *picked; /* copies of the first `copied` picks */
    size_t copied;

    /* For each row number, as of the first `seen` picks. */
    double *closeness;
    any_hit *nearest;
    uint32_t *seen;

    size_t round;
    size_t batch;          /* about how many rows are to be below the next frontier */
    row_number *rows;      /* room for all */
    struct standing *due;  /* likewise */
    const row_number *ask; /* the queries of the running search */
    any_hit cutoff;        /* and what its cutoff points to */

    /* The hits of finalist i among the others are from pair_starts[i] to pair_starts[i + 1]. */
    any_hit *pairs;
    size_t pair_starts[MOST_FINALISTS + 1];
};

/* A double tells apart any two fractions whose denominators are below 2^26, as all of ours are. */
static double closeness_of(const struct space *space, const any_hit *hit) {
    bitmill_score exact = hit->of_bits.score;
    double score = space->metric->for_vectors ? hit->of_vectors.score
                                              : (double)exact.numerator / exact.denominator;
    bool is_distance = space->metric->id == BITMILL_HAMMING || space->metric->id == BITMILL_L2;
    return is_distance ? -score : score;
}

static struct standing standing_of(const struct picker *picker, row_number row) {
    return (struct standing){.closeness = picker->closeness[row], .row = row};
}

static bool precedes(struct standing a, struct standing b) {
    return a.closeness < b.closeness || (a.closeness == b.closeness && a.row < b.row);
}

static int compare_standings(const void *left, const void *right) {
    const struct standing *a = left, *b = right;
    return precedes(*b, *a) - precedes(*a, *b);
}

static void approach(struct picker *picker, row_number row, const any_hit *hit) {
    double closeness = closeness_of(picker->space, hit);
    if (closeness > picker->closeness[row]) {
        picker->closeness[row] = closeness;
        picker->nearest[row] = *hit;
    }
}

static void pick(struct picker *picker, row_number row) {
    any_hit *entry = &picker->picks[picker->count];
    *entry = picker->count > 0 ? picker->nearest[row] : picker->space->metric->missing;
    entry->row = row;
    picker->count++;
    picker->closeness[row] = OUT_OF_THE_RUNNING;
}

/* The place of the row that comes first. */
static size_t foremost(const struct picker *picker, const row_number *rows, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (precedes(standing_of(picker, rows[i]), standing_of(picker, rows[best])))
            best = i;
    return best;
}

/* A hit tells these rows nothing unless it is closer than the foremost of them is to the picks. So
 * that score is an exclusive cutoff, if there is one yet. */
static bitmill_search_args search_for_news(struct picker *picker, const row_number *rows,
                                           size_t count) {
    const struct space *space = picker->space;
    bitmill_search_args args = space->criteria;
    row_number row = rows[foremost(picker, rows, count)];
    /* Rounding can take a cosine below any that a cutoff may be. */
    double lowest = space->metric->id == BITMILL_COSINE ? -1 : -DBL_MAX;
    if (picker->closeness[row] < lowest)
        return args;
    picker->cutoff = picker->nearest[row];
    if (space->metric->for_vectors)
        args.float_cutoff = &picker->cutoff.of_vectors.score;
    else
        args.cutoff = picker->cutoff.of_bits.score;
    args.exclusive = true;
    return args;
}

static bool note_nearest(void *user, size_t query, const any_hit *hits, size_t count) {
    struct picker *picker = user;
    if (count > 0)
        approach(picker, picker->ask[query], hits);
    picker->seen[picker->ask[query]] = (uint32_t)picker->count;
    return true;
}

static void update_rows(struct picker *picker, const row_number *rows, size_t count) {
    struct space *space = picker->space;
    row_number fresh[MOST_FINALISTS];
    size_t fresh_count = 0;
    while (picker->copied < picker->count)
        fresh[fresh_count++] = (row_number)picker->picks[picker->copied++].row;
    if (fresh_count > 0)
        copy_to_index(space, fresh, fresh_count, &picker->picked);

    size_t step = most_batch_rows(space);
    for (size_t done = 0; done < count && job_ok(space->job); done += step) {
        size_t taken = smaller(step, count - done);
        picker->ask = rows + done;
        bitmill_search_args args = search_for_news(picker, picker->ask, taken);
        args.index = picker->picked;
        args.k = 1;
        search_from_rows(space, args, picker->ask, taken, (struct listener){note_nearest, picker});
    }
}

static bool keep_pairs(void *user, size_t finalist, const any_hit *hits, size_t count) {
    struct picker *picker = user;
    size_t start = picker->pair_starts[finalist];
    for (size_t i = 0; i < count; i++)
        picker->pairs[start + i] = hits[i];
    picker->pair_starts[finalist + 1] = start + count;
    return true;
}

static void find_pairs(struct picker *picker, const row_number *finalists, size_t count) {
    picker->pair_starts[1] = 0;
    if (count < 2)
        return;
    bitmill_search_args args = search_for_news(picker, finalists, count);
    args.k = args.exclusive ? 0 : count;
    search_among_rows(picker->space, args, finalists, count, (struct listener){keep_pairs, picker});
}

static void pick_finalist(struct picker *picker, const row_number *finalists, size_t place) {
    pick(picker, finalists[place]);
    for (size_t i = picker->pair_starts[place]; i < picker->pair_starts[place + 1]; i++)
        approach(picker, finalists[picker->pairs[i].row], &picker->pairs[i]);
}

/* The caller's own picks need no choosing, but they are owed their scores. */
static void pick_in_order(struct picker *picker, const row_number *rows, size_t count) {
    update_rows(picker, rows, count);
    if (job_ok(picker->space->job))
        find_pairs(picker, rows, count);
    for (size_t i = 0; i < count && job_ok(picker->space->job); i++)
        pick_finalist(picker, rows, i);
}

/* Any frontier gives the right picks, so a sample will do. At least one row is not beyond it. */
static struct standing choose_frontier(struct picker *picker) {
    size_t rows = picker->space->info.next_row;
    size_t stride = rows / SAMPLE_ROWS + 1, count = 0;
    struct standing sample[SAMPLE_ROWS];
    for (size_t row = picker->round++ % stride; row < rows; row += stride)
        if (picker->closeness[row] != OUT_OF_THE_RUNNING)
            sample[count++] = standing_of(picker, (row_number)row);
    size_t rank = picker->batch / stride;
    if (rank >= count)
        return (struct standing){.closeness = DBL_MAX};
    qsort(sample, count, sizeof *sample, compare_standings);
    return sample[rank];
}

/* Leaves in `due` the rows that truly are not beyond the frontier, in order. Returns how many. */
static size_t find_contenders(struct picker *picker, struct standing frontier) {
    size_t due = 0, stale = 0, contenders = 0;
    for (row_number row = 0; row < picker->space->info.next_row; row++) {
        if (precedes(frontier, standing_of(picker, row)))
            continue;
        picker->due[due++].row = row;
        if (picker->seen[row] < picker->count)
            picker->rows[stale++] = row;
    }
    update_rows(picker, picker->rows, stale);
    for (size_t i = 0; i < due; i++) {
        struct standing standing = standing_of(picker, picker->due[i].row);
        if (!precedes(frontier, standing))
            picker->due[contenders++] = standing;
    }
    qsort(picker->due, contenders, sizeof *picker->due, compare_standings);
    return contenders;
}

static size_t most_finalists(const struct picker *picker) {
    return smaller(larger(picker->count, FEWEST_FINALISTS), MOST_FINALISTS);
}

/* Contenders that do not become finalists were updated for nothing. */
static void resize_batch(struct picker *picker, size_t contenders) {
    size_t fewest = most_finalists(picker);
    size_t most = larger(picker->space->info.rows / UPDATED_SHARE, fewest);
    if (contenders > 2 * fewest)
        picker->batch = larger(picker->batch * fewest / contenders, fewest);
    else if (contenders < fewest)
        picker->batch = smaller(2 * picker->batch, most);
}

static void run_round(struct picker *picker) {
    struct job *job = picker->space->job;
    struct standing frontier = choose_frontier(picker);
    size_t contenders = find_contenders(picker, frontier);
    size_t count = smaller(contenders, most_finalists(picker));
    resize_batch(picker, contenders);
    if (count == 0 || !job_ok(job))
        return;
    if (count < contenders)
        frontier = picker->due[count - 1];

    row_number *finalists = picker->rows;
    for (size_t i = 0; i < count; i++)
        finalists[i] = picker->due[i].row;
    find_pairs(picker, finalists, count);
    while (picker->count < picker->wanted && job_ok(job)) {
        size_t place = foremost(picker, finalists, count);
        if (precedes(frontier, standing_of(picker, finalists[place])))
            break;
        pick_finalist(picker, finalists, place);
    }
}

static void run(struct picker *picker, const row_number *live, const row_number *first,
                size_t first_count) {
    const struct space *space = picker->space;
    for (size_t row = 0; row < space->info.next_row; row++)
        picker->closeness[row] = OUT_OF_THE_RUNNING;
    for (size_t i = 0; i < space->info.rows; i++)
        picker->closeness[live[i]] = -INFINITY;

    pick(picker, first[0]);
    while (picker->count < picker->wanted && job_ok(space->job)) {
        struct share outer = job_enter_share(space->job, picker->count, 0, picker->wanted);
        if (picker->count < first_count)
            pick_in_order(picker, first + picker->count,
                          smaller(first_count - picker->count, most_finalists(picker)));
        else
            run_round(picker);
        job_leave_share(space->job, outer);
    }
}

void pick_by_maxmin(struct space *space, const row_number *live, const row_number *first,
                    size_t first_count, any_hit *picks, size_t count) {
    bitmill_error *error = &space->job->error;
    size_t numbers = space->info.next_row, rows = space->info.rows;
    size_t finalists = smaller(rows, MOST_FINALISTS);
    struct picker picker = {.space = space,
                            .picks = picks,
                            .wanted = count,
                            .closeness = allocate(error, numbers, sizeof(double)),
                            .nearest = allocate(error, numbers, sizeof(any_hit)),
                            .seen = allocate(error, numbers, sizeof(uint32_t)),
                            .batch = larger(rows / UPDATED_SHARE, FEWEST_FINALISTS),
                            .rows = allocate(error, rows, sizeof(row_number)),
                            .due = allocate(error, rows, sizeof(struct standing)),
                            .pairs = allocate(error, finalists * finalists, sizeof(any_hit))};
    if (job_ok(space->job))
        run(&picker, live, first, first_count);
    bitmill_index_destroy(picker.picked);
    free(picker.closeness);
    free(picker.nearest);
    free(picker.seen);
    free(picker.rows);
    free(picker.due);
    free(picker.pairs);
}
