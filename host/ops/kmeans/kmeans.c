/* bitmill_kmeans: validates the arguments, runs the iterations, and writes the results. */
#include "index/deferred.h"
#include "starts.h"

#include <bitmill/kmeans.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *bitmill_kmeans_start_name(bitmill_kmeans_start start) {
    static const char *const names[] = {
        [BITMILL_KMEANS_SAMPLE] = "random", [BITMILL_KMEANS_PLUS_PLUS] = "k-means++"};
    return (size_t)start < COUNT_OF(names) ? names[start] : NULL;
}

static bool validate_kmeans(struct job *job, const bitmill_kmeans_args *args) {
    bitmill_error *error = &job->error;
    if (!validate_index(job, args->index))
        return false;
    const struct row_format *format = &args->index->facts.format;
    uint64_t rows = index_live_rows(args->index);
    if (format->metric != BITMILL_L2 && format->metric != BITMILL_COSINE)
        return REJECT(error, "the metric is %s; k-means needs vectors under l2 or cosine",
                      bitmill_metric_name(format->metric));
    if (rows > INT32_MAX)
        return REJECT(error, "there are %" PRIu64 " rows; k-means takes at most %d", rows,
                      INT32_MAX);
    if (args->k == 0)
        return REJECT(error, "k is 0; it must be at least 1");
    if (args->k > rows)
        return REJECT(error, "k is %zu, but there %s only %" PRIu64 " row%s", args->k,
                      rows == 1 ? "is" : "are", rows, rows == 1 ? "" : "s");
    if (!(args->tolerance >= 0))
        return REJECT(error, "tolerance is %g; it must be 0 or more", args->tolerance);
    if (!bitmill_kmeans_start_name(args->start))
        return REJECT(error, "start is %d; it must be a bitmill_kmeans_start", args->start);
    if (args->first_centres && args->start != BITMILL_KMEANS_SAMPLE)
        return REJECT(error, "first_centres is set, and start is %s; set only one",
                      bitmill_kmeans_start_name(args->start));
    if (!args->centres && !args->labels && !args->scores && !args->summary)
        return REJECT(error, "centres, labels, scores and summary are all NULL; set at least one");
    return !args->first_centres ||
           validate_vectors(job, as_vectors(format, args->first_centres, args->k), "the start");
}

/* ---- Empty clusters ---- */

/* A greater key means a row further from its centre. Among equal distances, it means a lower
 * row. */
static uint64_t distance_key(const struct lloyd *lloyd, size_t place) {
    uint64_t bits = (union float_bits){.value = lloyd->distances[place]}.bits;
    return bits << 32 | (uint32_t)~place;
}

/* Restores a min-heap after its root was replaced. */
static void sift_down(uint64_t *heap, size_t count) {
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[at] <= heap[child])
            break;
        uint64_t parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* Writes the keys of the `count` furthest rows, the furthest first. `keys` must be zero on
 * entry. */
static void find_furthest_rows(const struct lloyd *lloyd, uint64_t *keys, size_t count) {
    for (size_t place = 0; place < lloyd->rows; place++) {
        if (distance_key(lloyd, place) > keys[0]) {
            keys[0] = distance_key(lloyd, place);
            sift_down(keys, count);
        }
    }
    while (count-- > 1) {
        uint64_t least = keys[0];
        keys[0] = keys[count];
        keys[count] = least;
        sift_down(keys, count);
    }
}

static size_t next_empty_cluster(const struct lloyd *lloyd, size_t cluster) {
    while (cluster < lloyd->k && lloyd->sizes[cluster] > 0)
        cluster++;
    return cluster;
}

/* Moves the furthest rows into the empty clusters, the lowest cluster first. A row stays if its
 * distance from its centre is 0, or if it is the last of its cluster. The latter happens at most
 * once for each cluster that has rows, so the k furthest rows are enough.
 *
 * There are at least k distinct rows. So a cluster can stay empty only if fp32 gives distinct rows
 * the distance 0, and then the job fails. */
static bool fill_empty_clusters(struct lloyd *lloyd) {
    bitmill_error *error = &lloyd->job->error;
    size_t k = lloyd->k, moves = 0, empty = next_empty_cluster(lloyd, 0);
    uint64_t *keys = allocate(error, k, sizeof *keys);
    uint32_t *places = allocate(error, 2 * k, sizeof *places);
    if (keys && places && fetch_labels(lloyd)) {
        uint32_t *clusters = places + k;
        find_furthest_rows(lloyd, keys, k);
        for (size_t i = 0; i < k && empty < k; i++) {
            uint32_t place = ~(uint32_t)keys[i];
            if (lloyd->distances[place] == 0 || lloyd->sizes[lloyd->labels[place]] == 1)
                continue;
            lloyd->sizes[lloyd->labels[place]]--;
            places[moves] = place;
            clusters[moves++] = (uint32_t)empty;
            empty = next_empty_cluster(lloyd, empty + 1);
        }
        if (empty < k)
            refuse_close_rows(lloyd);
        else
            move_rows(lloyd, places, clusters, moves);
    }
    free(keys);
    free(places);
    return job_ok(lloyd->job);
}

/* Below 2^-136, an fp32 squared distance has under 14 bits, and labels start to depend on its
 * rounding. Refuses rows that are all that near to their centres, if the centres are also that near
 * to each other. Call it after fetch_labels and fetch_centres. */
static bool validate_spread(const struct lloyd *lloyd) {
    const double least_square = 0x1p-136;
    size_t length = lloyd->format->length;
    if (lloyd->k == 1)
        return true;
    for (size_t place = 0; place < lloyd->rows; place++)
        if (lloyd->distances[place] >= least_square)
            return true;
    for (size_t i = length; i < lloyd->k * length; i++) {
        double difference = (double)lloyd->centres[i] - lloyd->centres[i % length];
        if (difference * difference >= least_square)
            return true;
    }
    return refuse_close_rows(lloyd);
}

/* ---- Iterations ---- */

/* Updates the centres. Returns whether the sum of their squared moves is at most `tolerance`. */
static bool move_within_tolerance(struct lloyd *lloyd, double tolerance) {
    size_t count = lloyd->k * lloyd->format->length;
    float *before = tolerance > 0 ? allocate(&lloyd->job->error, count, sizeof *before) : NULL;
    if (before && fetch_centres(lloyd))
        memcpy(before, lloyd->centres, count * sizeof *before);
    move_centres(lloyd);
    bool is_within = before && fetch_centres(lloyd);
    double squares = 0;
    for (size_t i = 0; is_within && i < count; i++) {
        double move = (double)lloyd->centres[i] - before[i];
        squares += move * move;
        is_within = squares <= tolerance;
    }
    free(before);
    return is_within;
}

static void start(struct lloyd *lloyd, const bitmill_kmeans_args *args) {
    struct phase outer = job_enter_phase(lloyd->job, 0, 0, 1);
    if (args->first_centres)
        set_centres(lloyd, args->first_centres, args->k);
    else if (args->start == BITMILL_KMEANS_PLUS_PLUS)
        start_by_plus_plus(lloyd, args->seed);
    else
        start_from_sample(lloyd, args->seed);
    job_leave_phase(lloyd->job, outer);
}

static bitmill_kmeans_summary iterate(struct lloyd *lloyd, const bitmill_kmeans_args *args) {
    struct job *job = lloyd->job;
    bitmill_kmeans_summary summary = {0};
    for (bool is_last = args->iterations == 0; job_ok(job); summary.iterations++) {
        struct phase outer =
            job_enter_phase(job, summary.iterations, 1, size_sum(args->iterations, 1));
        assign_rows(lloyd, !is_last);
        job_leave_phase(job, outer);
        if (is_last || !fetch_sizes(lloyd))
            break;

        /* Too few distinct rows always leave a cluster empty, so count them only in that case. */
        bool has_empty = next_empty_cluster(lloyd, 0) < lloyd->k;
        if (has_empty && args->first_centres && summary.iterations == 0 &&
            !require_distinct_rows(lloyd))
            break;
        if (has_empty && !fill_empty_clusters(lloyd))
            break;
        summary.converged = !has_empty && !has_changed(lloyd);
        if (summary.converged)
            break;
        is_last = move_within_tolerance(lloyd, args->tolerance) ||
                  summary.iterations + 1 == args->iterations;
    }
    return summary;
}

static void write_results(const struct lloyd *lloyd, const bitmill_kmeans_args *args,
                          bitmill_kmeans_summary summary) {
    bool is_cosine = lloyd->format->metric == BITMILL_COSINE;
    for (size_t row = 0, place = 0; row < lloyd->index->facts.next_row; row++) {
        int64_t label = -1;
        float score = NAN;
        if (place < lloyd->rows && lloyd->numbers[place] == row) {
            /* A row of zeros scores 0 against every centre, so it goes to the first. */
            bool has_direction = lloyd->labels[place] != NO_DIRECTION;
            float distance = has_direction ? lloyd->distances[place] : 2;
            label = has_direction ? lloyd->labels[place] : 0;
            score = is_cosine ? 1 - distance / 2 : distance;
            summary.inertia += distance;
            place++;
        }
        if (args->labels)
            args->labels[row] = label;
        if (args->scores)
            args->scores[row] = score;
    }
    if (args->centres)
        memcpy(args->centres, lloyd->centres, lloyd->k * lloyd->format->length * sizeof(float));
    if (args->summary)
        *args->summary = summary;
}

static void run_kmeans(struct job *job, const bitmill_kmeans_args *args) {
    job->blocking = true;
    const bitmill_index *index = index_for_search(job, args->index);
    if (!index)
        return;
    struct lloyd lloyd;
    if (lloyd_open(&lloyd, job, index, args->k)) {
        start(&lloyd, args);
        bitmill_kmeans_summary summary = iterate(&lloyd, args);
        if (fetch_labels(&lloyd) && fetch_centres(&lloyd) &&
            (args->iterations == 0 || validate_spread(&lloyd)))
            write_results(&lloyd, args, summary);
    }
    lloyd_close(&lloyd);
}

bitmill_status bitmill_kmeans(bitmill_context *context, const bitmill_kmeans_args *args,
                              const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_kmeans_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate_kmeans(&job, &own))
        run_kmeans(&job, &own);
    return job_end(&job, error);
}
