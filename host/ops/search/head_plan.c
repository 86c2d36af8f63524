#include "head_plan.h"

#include "plan.h"
#include "work.h"

/* What a compute unit does in a nanosecond, as measured on an H100, a Xeon and an EPYC. */
struct unit_rates {
    double multiply_adds, memory_bytes;
    double scanned_bytes;
    size_t scan_step; /* a scan takes as long as if its lines were padded to a multiple of this */
};

static struct unit_rates unit_rates_of(const struct head_problem *problem) {
    const struct device *device = problem->device;
    bool are_cached = packed_data_bytes(problem->segment->tiled.packed) <= 16 * MIB;
    if (problem->scan->needs.amx)
        return (struct unit_rates){25, are_cached ? 25 : 10, 800, 64};
    if (device->info.type == BITMILL_DEVICE_CPU)
        return (struct unit_rates){25, are_cached ? 25 : 10,
                                   device->cpu_features & CPU_AVX512_VNNI ? 160 : 80, HEAD_STEP};
    if (problem->scan->tensor_cores && problem->scan->strategy == IN_ROUNDS)
        return (struct unit_rates){150, 20, 5600, 64};
    return (struct unit_rates){150, 20, problem->scan->tensor_cores ? 1250 : 250, HEAD_STEP};
}

/* The part of a scan's time that depends on the length of a code, on one compute unit. */
static double scanning_time(const struct work *work, struct unit_rates rates, double rows,
                            size_t bytes) {
    return rows *
           greatest((double)bytes / rates.memory_bytes,
                    work->queries * (double)round_up(bytes, rates.scan_step) / rates.scanned_bytes);
}

/* The fraction of the rows that heads leave as candidates, once so many rows have been seen. */
static double survivors(const struct head_problem *problem, const struct work *work, size_t length,
                        double seen) {
    const struct scoring *scoring = &problem->request->scoring;
    if (!problem->spectrum)
        return 0;
    double fraction = 1;
    if (work->k)
        fraction = survivors_at_quantile(problem->spectrum, length,
                                         least(work->k / (seen * work->passing_fraction + 1), 1));
    if (scoring->has_cutoff)
        fraction = least(fraction, survivors_at_score(problem->spectrum, length,
                                                      float_of_key(scoring->cutoff.numerator)));
    return least(fraction * problem->surplus, 1);
}

/* Heads take two launches for the queries, and with a k further rounds or steps of selection. In
 * each of those, a GPU waits for the one query whose list is the longest. On an H100 that
 * outweighs the saving for batches of up to about a thousand queries. */
static double fixed_cost(const struct work *work, bool has_matrix) {
    if (!work->k || (work->on_cpu && has_matrix))
        return 2 * launch_time(work);
    return 10 * launch_time(work) + (!work->on_cpu && work->queries > 1 ? 800e3 : 0);
}

struct head_plan plan_heads(const struct head_problem *problem, size_t length) {
    const struct request *request = problem->request;
    struct work work = work_of(request, problem->device);
    struct unit_rates rates = unit_rates_of(problem);
    if (skips_lower_rows(request) || request->args.earlier) /* each query meets half of the rows */
        work.queries /= 2;
    double rows = (double)problem->segment->tiled.packed.lines;
    double listing = work.queries * (work.on_cpu ? 25 : 30); /* for each row that survives */
    double reranking = work.queries * work.passing_fraction *
                       (work.on_cpu ? 50 + work.host_bytes / 10 : work.host_bytes / 16);
    double saved = scanning_time(&work, rates, 1, code_bytes(&request->facts->format)) -
                   scanning_time(&work, rates, 1, length);
    double left = survivors(problem, &work, length, work.rows);
    /* A single group lists a query's survivors from a matrix. */
    bool has_matrix = problem->scan->strategy == BY_MATRIX;
    double idleness = has_matrix ? greatest(work.units / work.queries, 1) : 1;
    struct head_plan plan = {.saving = rows * (saved - left * listing * idleness),
                             .list_length = rows * left * work.passing_fraction,
                             .surplus = problem->surplus};

    /* From the last round back, for as long as the threshold is high enough for heads to gain. */
    if (problem->scan->strategy == IN_ROUNDS && request->k) {
        double growth = (double)growth_for_heads(request->k, request->args.query_count);
        double end = work.rows,
               per_candidate = listing + reranking / 16; /* see pick_top_candidates */
        plan.saving = 0;
        while (end > TILE_ROWS * growth) {
            double scanned = rows * (end - end / growth) / work.rows;
            double fraction = survivors(problem, &work, length, end / growth);
            if (fraction * per_candidate >= saved)
                break;
            plan.saving += scanned * (saved - fraction * per_candidate);
            plan.list_length =
                greatest(plan.list_length, scanned * fraction * work.passing_fraction);
            end /= growth;
        }
        plan.first_row = (size_t)(end / 2);
    }
    double projecting = work.queries * work.dimensions * (double)length / rates.multiply_adds;
    /* A CPU reranks a short list on one core. A tenth of the saving is held back, as the estimates
     * are rough. */
    double rerankers = work.on_cpu ? least(work.units, work.queries) : work.units;
    plan.saving = (0.9 * plan.saving - projecting) / work.units -
                  (rows * left + 4 * work.k) * reranking / rerankers -
                  fixed_cost(&work, has_matrix);
    return plan;
}

double spectrum_time(const struct head_problem *problem, size_t longest_head) {
    struct work work = work_of(problem->request, problem->device);
    double length = (double)longest_head, threads = work.on_cpu ? host_threads(&work) : 4;
    double sample = (double)rows_to_fit_directions(&problem->request->facts->format,
                                                   problem->segment->block.count);
    double products = (sample + 2 * SUBSPACE_ROUNDS * length) * work.dimensions * work.dimensions;
    double on_host = (SUBSPACE_ROUNDS * length * length / 2 + 2 * sample + 60e3) * work.dimensions;
    return products / (unit_rates_of(problem).multiply_adds * work.units) + on_host / threads;
}

double head_making_time(const struct head_problem *problem, size_t length) {
    struct work work = work_of(problem->request, problem->device);
    struct unit_rates rates = unit_rates_of(problem);
    double row = work.dimensions * (double)length / rates.multiply_adds +
                 (3 * work.host_bytes + 16 * (double)length) / rates.memory_bytes;
    return (double)problem->segment->tiled.packed.lines * row / work.units +
           work.dimensions * (double)(length * length) / 8;
}
