/* In what order a pass visits the rows, and where they come from. */
#include "pass.h"

#include "index/division.h"
#include "rescoring.h"
#include "rounds.h"
#include "sweep.h"

/* Streamed rows come in chunks. A CPU's should stay in its cache from being tiled to being scanned,
 * and a GPU's should take far longer to arrive than their launches do. */
static size_t chunk_rows(const struct request *request) {
    const struct job *job = request->job;
    const struct row_format *format = &request->facts->format;
    size_t bytes = job->device->info.type == BITMILL_DEVICE_CPU ? 8 * MIB : 256 * MIB;
    bytes = job_budget(job, smaller(bytes, device_allowance(job, request->args.index) / 2));
    size_t rows = smaller(rows_that_fit(format, bytes), bytes / row_bytes_of(format));
    return rows > TILE_ROWS ? rows / TILE_ROWS * TILE_ROWS : larger(rows, GROUP_LINES);
}

/* Making the codes of streamed vectors costs about as much as scoring them for this many queries.
 */
#define FEW_QUERIES 16

static struct visit prepare_chunk(struct scanner *scanner, const struct row_range *range,
                                  struct view memory) {
    const struct pass *pass = scanner->pass;
    const struct row_format *format = &range->facts->format;
    struct visit visit = {
        .segment = range->segment, .raw = range->raw, .first = range->first, .count = range->count};
    bool codes_gain_nothing = pass->request->scoring.kernel == VECTOR_KERNEL &&
                              pass->count <= FEW_QUERIES && can_score_on_device(scanner, &visit);
    visit.is_direct = pass->is_direct || codes_gain_nothing;
    if (visit.is_direct) {
        visit.tiled.packed = packed_shape(range->count, 1, format->length * sizeof(float));
        visit.live = mask_view(range->segment->mask);
    } else {
        visit.tiled = tile_rows(pass->request->job, range, memory);
    }
    return visit;
}

/* Fetches a segment's rows from `first` on, a chunk at a time, and scans them. */
static void stream_segment(struct scanner *scanner, const struct segment *segment, size_t base_row,
                           size_t first) {
    const struct pass *pass = scanner->pass;
    const struct request *request = pass->request;
    struct job *job = request->job;
    size_t total = segment->block.count - first, mark = job_mark(job);
    size_t step =
        pass->is_direct && segment->raw_owner ? total : smaller(chunk_rows(request), total);
    struct view memory = {0};
    if (!pass->is_direct)
        memory = job_scratch(job, tiled_bytes(&request->facts->format, step));
    for (size_t done = 0; done < total && job_ok(job); done += step) {
        size_t chunk_mark = job_mark(job), rows = smaller(step, total - done);
        struct share outer = job_enter_share(job, done, 0, total);
        struct row_range range =
            fetch_range(job, &scanner->feed, request->facts, segment, first + done, rows);
        struct visit visit = prepare_chunk(scanner, &range, memory);
        visit.base_row = base_row;
        job_leave_share(job, outer);
        outer = job_enter_share(job, done, rows, total);
        scan_tiles(scanner, &visit);
        job_leave_share(job, outer);
        job_release(job, chunk_mark);
    }
    job_release(job, mark);
}

/* How many of a segment's first rows to leave out, if no query wants those below `lowest_row`. */
static size_t rows_to_skip(const struct pass *pass, const struct segment *segment, size_t base_row,
                           size_t lowest_row) {
    size_t count = segment->block.count;
    size_t unwanted = lowest_row > base_row ? smaller(lowest_row - base_row, count) : 0;
    if (!is_resident(segment) || pass->is_direct || unwanted == count)
        return unwanted;
    if (segment->block.rows) /* only its codes are on the device */
        return 0;
    /* Resident rows are not in order of number, so the others must be tiled again. */
    size_t cost = (count - unwanted) * queries_worth_retiling(pass->request->job);
    return unwanted * pass->count > cost ? unwanted : 0;
}

static void visit_segment(struct scanner *scanner, const struct segment *segment, size_t base_row,
                          size_t lowest_row) {
    size_t skipped = rows_to_skip(scanner->pass, segment, base_row, lowest_row);
    if (skipped == segment->block.count)
        return;
    if (skipped > 0 || !is_resident(segment) || scanner->pass->is_direct) {
        stream_segment(scanner, segment, base_row, skipped);
        return;
    }
    bool has_dead_rows = segment->tiled.packed.lines > live_rows(segment);
    struct visit visit = {.segment = segment,
                          .tiled = segment->tiled,
                          .raw = segment->raw,
                          .count = segment->block.count,
                          .live = has_dead_rows ? mask_view(segment->mask) : (struct view){0},
                          .base_row = base_row};
    scan_tiles(scanner, &visit);
}

/* It goes first, so that the others start with tight limits. */
static size_t largest_segment(const struct shard *shard) {
    size_t largest = 0;
    for (size_t i = 1; i < shard->segment_count; i++)
        if (is_resident(&shard->segments[i]) &&
            live_rows(&shard->segments[i]) > 2 * live_rows(&shard->segments[largest]))
            largest = i;
    return largest;
}

static void visit_segments(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    const struct shard *shard = pass->shard;
    struct job *job = pass->request->job;
    size_t lowest_row = SIZE_MAX;
    for (size_t i = 0; i < pass->count; i++)
        lowest_row = smaller(lowest_row, (size_t)pass->states[i].lowest_row);

    size_t first = largest_segment(shard), base_row = 0, done = 0;
    for (size_t i = 0; i < first; i++)
        base_row += shard->segments[i].block.count;
    for (size_t turn = 0; turn < shard->segment_count && job_ok(job); turn++) {
        const struct segment *segment = &shard->segments[(first + turn) % shard->segment_count];
        struct share outer = job_enter_share(job, done, segment->block.count, shard->rows);
        visit_segment(scanner, segment, base_row, lowest_row);
        job_leave_share(job, outer);
        done += segment->block.count;
        base_row = (base_row + segment->block.count) % shard->rows;
    }
}

void enqueue_pass(const struct pass *pass) {
    struct job *job = pass->request->job;
    size_t mark = job_mark(job);
    struct scanner scanner;
    scanner_open(&scanner, pass);
    visit_segments(&scanner);
    scanner_finish(&scanner);
    job_release(job, mark);
}
