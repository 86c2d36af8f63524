/* In what order a pass visits the rows, and where they come from. */
#include "pass.h"

#include "rounds.h"
#include "sweep.h"

/* Streamed rows come in chunks. A CPU's should stay in its cache from being tiled to being scanned,
 * and a GPU's should take far longer to arrive than their launches do. */
static size_t chunk_rows(const struct request *request) {
    const struct job *job = request->job;
    const struct row_format *format = &request->facts->format;
    size_t bytes = job->device->info.type == BITMILL_DEVICE_CPU ? 8 * MIB : 256 * MIB;
    bytes = job_budget(job, smaller(bytes, request->args.index->max_device_bytes / 2));
    size_t rows = smaller(rows_that_fit(format, bytes), bytes / row_bytes_of(format));
    return rows > TILE_ROWS ? rows / TILE_ROWS * TILE_ROWS : larger(rows, GROUP_LINES);
}

/* Tiles a segment's rows from `first` on as they are needed, and scans them. */
static void stream_segment(struct scanner *scanner, const struct segment *segment, size_t base_row,
                           size_t first) {
    const struct request *request = scanner->pass->request;
    struct job *job = request->job;
    size_t count = segment->block.count, step = smaller(chunk_rows(request), count - first);
    size_t mark = job_mark(job);
    struct view memory = job_scratch(job, tiled_bytes(&request->facts->format, step));
    for (size_t start = first; start < count && job_ok(job); start += step) {
        struct row_range range = {.facts = request->facts,
                                  .segment = segment,
                                  .first = start,
                                  .count = smaller(step, count - start)};
        struct share outer = job_enter_share(job, start - first, 0, count - first);
        struct visit visit = {.tiled = tile_rows(job, &scanner->feed, range, memory),
                              .base_row = base_row};
        job_leave_share(job, outer);
        outer = job_enter_share(job, start - first, range.count, count - first);
        scan_tiles(scanner, &visit);
        job_leave_share(job, outer);
    }
    job_release(job, mark);
}

/* How many of a segment's first rows to leave out, if no query wants those below `lowest_row`. */
static size_t rows_to_skip(const struct pass *pass, const struct segment *segment, size_t base_row,
                           size_t lowest_row) {
    size_t count = segment->block.count;
    size_t unwanted = lowest_row > base_row ? smaller(lowest_row - base_row, count) : 0;
    if (!is_resident(segment) || unwanted == count)
        return unwanted;
    /* Resident rows are not in order of number, so the others must be tiled again. */
    const size_t margin = 32; /* for the pass to gain at least its own share of that */
    size_t cost = (count - unwanted) * queries_worth_retiling(pass->request->job) / margin;
    return unwanted * pass->count > cost ? unwanted : 0;
}

static void visit_segment(struct scanner *scanner, const struct segment *segment, size_t base_row,
                          size_t lowest_row) {
    size_t skipped = rows_to_skip(scanner->pass, segment, base_row, lowest_row);
    if (skipped == segment->block.count)
        return;
    if (skipped > 0 || !is_resident(segment)) {
        stream_segment(scanner, segment, base_row, skipped);
        return;
    }
    bool has_dead_rows = segment->tiled.packed.lines > live_rows(segment);
    struct visit visit = {.tiled = segment->tiled,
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
