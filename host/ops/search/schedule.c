#include "schedule.h"

#include "index/devices.h"
#include "rerank.h"

/* ---- The rounds over one set of rows ---- */

/* The first rows of a pass, which has no thresholds yet. Only here are the tiles seen so far known
 * to be a fair sample of those to come, so only here can a threshold be guessed. */
static void scan_first_rows(struct job *job, const struct request *request,
                            const struct method *method, struct pass *pass,
                            const struct row_set *rows) {
    size_t k = request->list_k, tiles = tile_count(&rows->tiled);
    size_t growth = rows->heads ? growth_for_heads(k, pass->count) : round_growth(k, pass->count);
    size_t first_turns = first_round_turns(pass->guesses ? guess_hits_to_keep(k, 2, tiles) : k);
    if (pass->scan->geometry.group > 1 && method->lists != UPPER_BOUNDS)
        first_turns = larger(first_turns, turns_worth_a_round(pass->count));
    struct round round = {.end_turn = smaller(first_turns, tiles), .tile_step = tile_step(tiles)};
    scan_round(job, request, pass, rows, round);
    while (round.end_turn < tiles) {
        size_t seen = round.end_turn;
        size_t keep = pass->guesses ? guess_hits_to_keep(k, seen, tiles) : k;
        method->update_thresholds(job, request, pass, rows, keep);
        round.first_turn = seen;
        round.end_turn = next_round_end(seen, tiles, growth);
        round.has_thresholds = true;
        scan_round(job, request, pass, rows, round);
    }
}

/* Later rows are most likely no better than the earlier ones, so their rounds can be long. */
static void scan_later_rows(struct job *job, const struct request *request,
                            const struct method *method, struct pass *pass,
                            const struct row_set *rows) {
    size_t k = request->list_k, tiles = tile_count(&rows->tiled);
    size_t growth = rows->heads ? growth_for_heads(k, pass->count) : round_growth(k, pass->count);
    if (rows->tiled.packed.lines <= pass->rows_seen)
        growth *= growth;
    struct round round = {.end_turn =
                              smaller(probing_turns(pass->places / larger(pass->count, 1)), tiles),
                          .tile_step = tile_step(tiles),
                          .has_thresholds = true};
    while (round.first_turn < tiles) {
        if (pass->has_new_hits)
            method->update_thresholds(job, request, pass, rows, k);
        scan_round(job, request, pass, rows, round);
        round.first_turn = round.end_turn;
        round.end_turn = next_round_end(round.first_turn, tiles, growth);
    }
}

static void scan_rows(struct job *job, const struct request *request, const struct method *method,
                      struct pass *pass, const struct row_set *rows) {
    if (rows->tiled.packed.lines == 0 || !job_ok(job))
        return;
    if (rows->heads)
        method->start_heads(job, request, pass, &rows->heads->heads);
    if (method->scan_rows) {
        method->scan_rows(job, request, pass, rows);
        return;
    }
    if (request->scoring.has_bands)
        find_bands(job, request, pass, rows);
    /* Without a k, the cutoff is the threshold throughout, and one round is enough. */
    struct round whole = {
        .end_turn = tile_count(&rows->tiled), .tile_step = 1, .has_thresholds = true};
    if (pass->own_tiles && rows->tiled.ordinals.buffer == pass->own_tiles)
        whole.first_turn = pass->first_position / TILE_ROWS;
    if (!request->list_k)
        scan_round(job, request, pass, rows, whole);
    else if (pass->rows_seen == 0)
        scan_first_rows(job, request, method, pass, rows);
    else
        scan_later_rows(job, request, method, pass, rows);
    if (method->finish_rows)
        method->finish_rows(job, request, pass, rows);
    pass->rows_seen += rows->tiled.packed.lines;
}

/* ---- Streaming ---- */

/* Vectors that are to be scored in fp32, as they are. */
static struct row_set raw_row_set(const struct row_range *range) {
    size_t row_bytes = range->facts->format.length * sizeof(float);
    return (struct row_set){.segment = range->segment,
                            .tiled.packed = packed_shape(range->count, 1, row_bytes),
                            .live = mask_view(range->segment->mask),
                            .raw = range->raw,
                            .first = range->first,
                            .count = range->count,
                            .is_raw = true};
}

/* Makes fetched rows ready for a scan: it tiles them in `memory`, unless they are scored raw. */
static struct row_set prepare_rows(struct job *job, const struct method *method,
                                   const struct pass *pass, const struct row_range *range,
                                   struct view memory) {
    bool codes_gain_nothing = method->lists == UPPER_BOUNDS && method->strategy == IN_ROUNDS &&
                              too_few_to_quantise_for(pass->count) &&
                              can_score_on_device(pass->queries, &range->raw);
    if (method->lists == FP32_SCORES || codes_gain_nothing)
        return raw_row_set(range);
    return (struct row_set){.segment = range->segment,
                            .tiled = tile_rows(job, range, memory),
                            .raw = range->raw,
                            .first = range->first,
                            .count = range->count};
}

/* Fetches a range of a segment's rows, a piece at a time, and scans them. */
static void stream_segment(struct job *job, const struct request *request,
                           const struct method *method, struct pass *pass,
                           const struct segment *segment, size_t base_row, struct selection wanted,
                           bool is_last) {
    const struct row_format *format = &request->facts->format;
    size_t first = wanted.first, total = wanted.count, step = total, mark = job_mark(job);
    if (method->lists != FP32_SCORES || !segment->raw_owner)
        step = smaller(
            step, streamed_rows(format, job->device, device_allowance(job, request->args.index)));
    struct view memory = {0};
    if (method->lists != FP32_SCORES)
        memory = job_scratch(job, tiled_bytes(format, step));
    for (size_t done = 0; done < total && job_ok(job); done += step) {
        size_t piece_mark = job_mark(job), count = smaller(step, total - done);
        struct phase outer = job_enter_phase(job, done, 0, total);
        struct row_range range =
            fetch_range(job, &pass->feed, request->facts, segment, first + done, count);
        struct row_set rows = prepare_rows(job, method, pass, &range, memory);
        rows.base_row = base_row;
        rows.is_last = is_last && done + count == total;
        job_leave_phase(job, outer);
        outer = job_enter_phase(job, done, count, total);
        scan_rows(job, request, method, pass, &rows);
        job_leave_phase(job, outer);
        job_release(job, piece_mark);
    }
    job_release(job, mark);
}

/* ---- The segments of a shard ---- */

/* NULL unless the pass scans the segment's heads. */
static const struct head_use *heads_of(const struct pass *pass, const struct segment *segment) {
    const struct head_use *use =
        pass->heads ? pass->heads + (segment - pass->shard->segments) : NULL;
    return use && use->heads.length ? use : NULL;
}

/* The ordinals of a segment to scan, if no query wants the shard's rows in `unwanted`. */
static struct selection rows_to_scan(const struct job *job, const struct method *method,
                                     const struct pass *pass, const struct segment *segment,
                                     size_t base_row, struct exclusions unwanted) {
    struct selection all = {.count = segment->block.count}, wanted = all;
    if (unwanted.first < 0) {
        wanted.first = smaller(larger((size_t)unwanted.end, base_row) - base_row, all.count);
        wanted.count -= wanted.first;
    } else if (unwanted.end == INT32_MAX) {
        wanted.count = smaller(larger((size_t)unwanted.first, base_row) - base_row, all.count);
    }
    if (!is_resident(segment) || method->lists == FP32_SCORES || wanted.count == 0)
        return wanted;
    if (segment->block.rows) /* only its codes are on the device */
        return all;
    /* Resident tiles are not in order of row number, so the wanted rows must be tiled again, and
     * they then have no heads. */
    const struct head_use *heads = heads_of(pass, segment);
    if (heads &&
        all.count * heads->heads.length < wanted.count * packed_line_bytes(segment->tiled.packed))
        return all;
    size_t cost = wanted.count * queries_worth_retiling(job->device);
    return (all.count - wanted.count) * pass->count > cost ? wanted : all;
}

static void scan_segment(struct job *job, const struct request *request,
                         const struct method *method, struct pass *pass,
                         const struct segment *segment, size_t base_row, struct exclusions unwanted,
                         bool is_last) {
    size_t count = segment->block.count;
    struct selection wanted = rows_to_scan(job, method, pass, segment, base_row, unwanted);
    if (wanted.count == 0)
        return;
    bool is_raw = method->lists == FP32_SCORES;
    if (wanted.count < count || !(is_raw ? segment->raw_owner : segment->tiled_owner)) {
        stream_segment(job, request, method, pass, segment, base_row, wanted, is_last);
        return;
    }
    bool has_deleted_rows = segment->tiled.packed.lines > live_rows(segment);
    struct row_set rows = {.segment = segment,
                           .tiled = segment->tiled,
                           .raw = segment->raw,
                           .count = count,
                           .live = has_deleted_rows ? mask_view(segment->mask) : (struct view){0}};
    if (is_raw)
        rows = raw_row_set(&(struct row_range){request->facts, segment, 0, count, segment->raw});
    rows.base_row = base_row;
    rows.is_last = is_last;
    rows.heads = heads_of(pass, segment);
    scan_rows(job, request, method, pass, &rows);
}

/* The largest segment is scanned first, so that the others start with high thresholds. */
static size_t largest_segment(const struct shard *shard) {
    size_t largest = 0;
    for (size_t i = 1; i < shard->segment_count; i++)
        if (is_resident(&shard->segments[i]) &&
            live_rows(&shard->segments[i]) > 2 * live_rows(&shard->segments[largest]))
            largest = i;
    return largest;
}

static void scan_segments(struct job *job, const struct request *request,
                          const struct method *method, struct pass *pass) {
    const struct shard *shard = pass->shard;
    struct exclusions unwanted = pass->first_states[0].excluded; /* by all of the queries */
    for (size_t i = 1; i < pass->count; i++) {
        struct exclusions own = pass->first_states[i].excluded;
        unwanted.first = own.first > unwanted.first ? own.first : unwanted.first;
        unwanted.end = own.end < unwanted.end ? own.end : unwanted.end;
    }

    size_t first = largest_segment(shard), base_row = 0, done = 0;
    for (size_t i = 0; i < first; i++)
        base_row += shard->segments[i].block.count;
    for (size_t i = 0; i < shard->segment_count && job_ok(job); i++) {
        const struct segment *segment = &shard->segments[(first + i) % shard->segment_count];
        struct phase outer = job_enter_phase(job, done, segment->block.count, shard->rows);
        size_t mark = job_mark(job);
        if (pass->filters)
            pass->numbers = numbers_on_device(job, segment);
        scan_segment(job, request, method, pass, segment, base_row, unwanted,
                     i + 1 == shard->segment_count);
        /* The last scratch is released with the pass, after a command that has an event. */
        if (i + 1 < shard->segment_count)
            job_release(job, mark);
        job_leave_phase(job, outer);
        done += segment->block.count;
        base_row = (base_row + segment->block.count) % shard->rows;
    }
}

void enqueue_pass(struct job *job, const struct request *request, const struct method *method,
                  struct pass *pass) {
    size_t mark = job_mark(job);
    open_pass(job, request, pass);
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    if (job_ok(job))
        method->start_pass(job, request, pass);
    job_leave_phase(job, outer);

    scan_segments(job, request, method, pass);

    if (method->finish_pass)
        method->finish_pass(job, request, pass);
    if (pass->results.hits.buffer && !pass->is_written)
        write_results(job, request, pass);
    size_t state_bytes = pass->count * sizeof *pass->last_states;
    size_t table_bytes =
        pass->results.follows_states ? pass->count * pass->results.pitch * sizeof(any_hit) : 0;
    job_receive_later(job, pass->states, pass->last_states, state_bytes + table_bytes);
    feed_close(&pass->feed);
    job_release(job, mark);
}
