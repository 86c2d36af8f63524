/* The dense matrix of scores. A batch of queries meets the rows a piece at a time, in order of row
 * number. The device stores a float for each pair, and the host writes those to the matrix in the
 * caller's type. Where the floats are the matrix already, and that is in a buffer, the device does.
 *
 * For vectors, the float is the true score, from the direct scan. For bits it is the key of the
 * Hamming distance, from the scans of cl/search/matrix/. With the two rows' weights, that distance
 * gives the score under every metric, which the host works out in fp64. */
#include "scores.h"

#include "hit_arrays.h"
#include "index/index.h"
#include "parallel.h"
#include "search/rerank.h"
#include "search/tables.h"
#include "sparse_bits.h"

#include <stdlib.h>
#include <string.h>

/* A thread takes so many scores at once. */
#define GRAIN_SCORES (64 * KIB)

/* ---- Lines of the matrix ---- */

static size_t line_bytes(const struct request *request) {
    return request->facts->next_row * score_bytes(request->args.metric);
}

static char *line_of(const struct request *request, const struct batch *batch, size_t member) {
    bitmill_output output = request->matrix->scores;
    if (batch->score_lines)
        return batch->score_lines + member * line_bytes(request);
    return (char *)output.host + output.offset + query_number(batch, member) * line_bytes(request);
}

static void fill_with_worst(const struct request *request, char *line) {
    size_t bytes = line_bytes(request), done = smaller(score_bytes(request->args.metric), bytes);
    if (bytes > 0)
        split_hits(request->args.metric, &request->metric->missing, 1, &(int64_t){0}, line, 0);
    for (; done < bytes; done *= 2)
        memcpy(line + done, line, smaller(done, bytes - done));
}

void open_score_lines(struct job *job, const struct request *request, struct batch *batch) {
    if (!request->matrix->scores.host && !request->matrix_stays_on_device)
        batch->score_lines =
            allocate(&job->error, batch->range.count, larger(line_bytes(request), 1));
    bool has_gaps = index_live_rows(request->args.index) < request->facts->next_row;
    for (size_t member = 0; has_gaps && member < batch->range.count && job_poll(job); member++)
        fill_with_worst(request, line_of(request, batch, member));
}

/* Passes to the result handler the lines of the next `count` queries. */
static void write_lines(struct job *job, const struct request *request,
                        struct result_handler *handler, const char *lines, size_t count) {
    const bitmill_scores_args *args = request->matrix;
    size_t bytes = line_bytes(request), offset = args->scores.offset + handler->next_query * bytes;
    if (args->scores.buffer)
        job_send(job, (struct view){args->scores.buffer, offset}, lines, count * bytes);
    else if (args->scores.host && lines != (char *)args->scores.host + offset)
        memcpy((char *)args->scores.host + offset, lines, count * bytes);
    for (size_t i = 0; args->on_scores && i < count && goes_on(job, handler); i++)
        handler->is_stopped =
            !args->on_scores(args->user, handler->next_query + i, lines + i * bytes);
    handler->next_query += count;
}

void skip_score_lines_to(struct job *job, const struct request *request,
                         struct result_handler *handler, uint64_t query) {
    char *worst =
        handler->next_query < query ? allocate(&job->error, line_bytes(request), 1) : NULL;
    if (worst)
        fill_with_worst(request, worst);
    while (worst && handler->next_query < query && goes_on(job, handler))
        write_lines(job, request, handler, worst, 1);
    free(worst);
}

/* A member that was removed has a line too, which open_score_lines filled. */
void write_score_lines(struct job *job, const struct request *request,
                       struct result_handler *handler, const struct batch *batch) {
    if (request->matrix_stays_on_device) {
        handler->next_query += batch->range.count;
        return;
    }
    for (size_t first = 0, end = 1; first < batch->range.count; first = end++) {
        uint64_t query = query_number(batch, first);
        while (end < batch->range.count && query_number(batch, end) == query + (end - first))
            end++;
        skip_score_lines_to(job, request, handler, query);
        if (goes_on(job, handler))
            write_lines(job, request, handler, line_of(request, batch, first), end - first);
    }
}

/* ---- From the device's floats to the matrix ---- */

/* Live rows of a piece that have consecutive numbers. */
struct run {
    size_t first, count; /* within the piece */
    uint64_t column;
};

/* A batch's queries against some of a segment's rows. */
struct piece {
    const struct request *request;
    struct batch *batch;
    struct members members;
    const struct segment *segment;
    size_t first, count; /* ordinals */

    float *floats; /* a line of `pitch` for each query of the batch */
    size_t pitch;
    uint32_t *query_weights, *row_weights; /* of bits */
    struct run *runs;
    size_t run_count;

    struct sparse_queries sparse;      /* only where the host counts the bits */
    struct host_vectors queries, rows; /* only where the host scores the vectors */
};

static void find_runs(struct piece *piece) {
    struct run *last = NULL;
    piece->run_count = 0;
    for (size_t i = 0; i < piece->count; i++) {
        uint64_t number = number_at(&piece->segment->block, piece->first + i);
        if (!is_live(piece->segment->mask, piece->first + i))
            continue;
        if (!last || last->column + last->count != number) {
            last = &piece->runs[piece->run_count++];
            *last = (struct run){.first = i, .column = number};
        }
        last->count++;
    }
}

WITH_WIDE_VECTORS static void write_distances(int32_t *restrict to, const float *restrict keys,
                                              size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = BITMILL_MAX_SEARCH_BITS - (int32_t)keys[i];
}

/* Tversky's similarity, in the terms of cl/search/metrics/tversky.cl. All sums are below 2^28. */
WITH_WIDE_VECTORS static void write_similarities(double *restrict to, const float *restrict keys,
                                                 const uint32_t *restrict weights, size_t count,
                                                 int32_t query_weight, const cl_uint *parameters) {
    const int32_t alpha = (int32_t)parameters[0], beta = (int32_t)parameters[1],
                  unit = (int32_t)parameters[2];
    if (alpha + beta == 0) { /* any two rows that are not empty score 1 */
        for (size_t i = 0; i < count; i++)
            to[i] = query_weight > 0 && weights[i] > 0;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        int32_t weight = (int32_t)weights[i], distance = BITMILL_MAX_SEARCH_BITS - (int32_t)keys[i];
        int32_t common = (query_weight + weight - distance) / 2;
        int32_t whole = alpha * (query_weight - common) + beta * (weight - common) + unit * common;
        to[i] = (double)(unit * common) / (whole > 1 ? whole : 1);
    }
}

static void write_some_lines(void *user, size_t first, size_t end) {
    const struct piece *piece = user;
    const struct request *request = piece->request;
    for (size_t i = first; i < end; i++) {
        size_t member = piece->members.numbers[i];
        void *line = line_of(request, piece->batch, member);
        for (const struct run *run = piece->runs; run < piece->runs + piece->run_count; run++) {
            const float *floats = piece->floats + member * piece->pitch + run->first;
            if (request->metric->for_vectors)
                memcpy((float *)line + run->column, floats, run->count * sizeof *floats);
            else if (request->args.metric == BITMILL_HAMMING)
                write_distances((int32_t *)line + run->column, floats, run->count);
            else
                write_similarities((double *)line + run->column, floats,
                                   piece->row_weights + run->first, run->count,
                                   (int32_t)piece->query_weights[member],
                                   request->scoring.parameters.s);
        }
    }
}

/* ---- Scoring a piece ---- */

const struct program *choose_scores_scan(struct job *job, const struct request *request,
                                         size_t queries) {
    /* For vectors, this scan only decides which direct scan goes with it. */
    struct request of_bits = *request;
    of_bits.scoring.kernel = HAMMING_KERNEL;
    of_bits.k = 1;
    const struct program *scan = choose_scan(job, &of_bits, BY_MATRIX, queries);
    if (job_ok(job) && scan->variant->strategy != BY_MATRIX)
        fail(&job->error, BITMILL_UNSUPPORTED, "variant %s cannot write a matrix of scores",
             scan->variant->name);
    return scan;
}

/* No row has been removed, so the piece's queries and rows both have consecutive numbers. */
static void copy_to_matrix(struct job *job, const struct piece *piece, struct view floats) {
    bitmill_output matrix = piece->request->matrix->scores;
    size_t pitch = line_bytes(piece->request);
    size_t offset = query_number(piece->batch, 0) * pitch +
                    number_at(&piece->segment->block, piece->first) * sizeof(float);
    struct raw_rows from = {.view = floats, .pitch = piece->pitch * sizeof(float)};
    struct raw_rows to = {
        {matrix.buffer, matrix.offset + offset}, piece->batch->range.count, pitch};
    copy_raw_rows(job, from, piece->count * sizeof(float), to);
}

/* Scans all the rows into scratch, and starts to copy that to the matrix or to the host. */
static void scan_piece(struct job *job, struct pass *pass, const struct row_set *rows,
                       const struct piece *piece) {
    size_t bytes = pass->count * piece->pitch * sizeof(float);
    struct view floats = job_scratch(job, bytes);
    if (rows->is_raw) {
        pass->lists = floats;
    } else {
        pass->scores = floats;
        pass->maxima = job_scratch(job, bytes / SPAN_ROWS);
    }
    scan_round(job, piece->request, pass, rows,
               (struct round){.end_turn = tile_count(&rows->tiled), .tile_step = 1});
    if (piece->request->matrix_stays_on_device)
        copy_to_matrix(job, piece, floats);
    else
        job_receive_later(job, floats, piece->floats, bytes);
}

/* The rows are packed as they come, without sorting. Hamming's scores need no bounds of tiles. */
static void score_bits(struct job *job, struct pass *pass, struct raw_rows raw,
                       const struct piece *piece) {
    const struct row_format *format = &piece->request->facts->format;
    struct packed shape = packed_shape(raw.count, 1, row_bytes_of(format));
    struct row_set rows = {.tiled.packed =
                               packed_place(shape, job_scratch(job, packed_bytes(shape)))};
    size_t tile_bytes = tile_count(&rows.tiled) * sizeof(cl_uint4);
    rows.tiled.tiles = job_scratch(job, tile_bytes);
    job_zero(job, rows.tiled.tiles, tile_bytes);
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    arrange_bits(job, format, raw, (struct view){0}, 0, rows.tiled.packed);
    job_leave_phase(job, outer);
    scan_piece(job, pass, &rows, piece);
    job_receive(job, rows.tiled.packed.sums, piece->row_weights, raw.count * sizeof(uint32_t));
}

static void score_some_queries_on_host(void *user, size_t first, size_t end) {
    const struct piece *piece = user;
    for (size_t query = first; query < end; query++) {
        struct scale scale = scale_of(&piece->queries, query);
        for (size_t row = 0; row < piece->count; row++) {
            uint32_t key = score_key(&piece->queries, query, scale, &piece->rows, row);
            /* Negating a key negates its float. */
            piece->floats[query * piece->pitch + row] =
                float_of_key(piece->request->args.metric == BITMILL_L2 ? 0 - key : key);
        }
    }
}

/* For a device that would flush some of the subnormal numbers. */
static void score_vectors_on_host(struct job *job, struct piece *piece) {
    const struct row_format *format = &piece->request->facts->format;
    void *copy = NULL;
    piece->queries = queries_on_host(job, &piece->batch->queries);
    piece->rows = vectors_on_host(job, format, piece->segment,
                                  (struct selection){piece->first, piece->count}, &copy);
    if (job_ok(job))
        parallel_for(piece->batch->range.count, divide_up(vector_grain(format), piece->count),
                     score_some_queries_on_host, piece);
    free(copy);
}

static void score_sparse_bits(struct job *job, const struct piece *piece) {
    void *copy = NULL;
    struct host_vectors rows =
        vectors_on_host(job, &piece->request->facts->format, piece->segment,
                        (struct selection){piece->first, piece->count}, &copy);
    if (job_progress(job, 1, 1))
        find_sparse_keys(&piece->sparse, &rows, piece->row_weights, piece->floats, piece->pitch);
    free(copy);
}

static void score_on_device(struct job *job, struct pass *pass, struct piece *piece) {
    const struct row_format *format = &piece->request->facts->format;
    struct raw_rows raw =
        feed_rows(job, &pass->feed, format, piece->segment, piece->first, piece->count);
    if (!holds_vectors(format)) {
        score_bits(job, pass, raw, piece);
    } else if (can_score_on_device(pass->queries, &raw)) {
        struct row_set rows = {.tiled.packed =
                                   packed_shape(raw.count, 1, format->length * sizeof(float)),
                               .raw = raw,
                               .count = raw.count,
                               .is_raw = true};
        scan_piece(job, pass, &rows, piece);
    } else {
        score_vectors_on_host(job, piece);
    }
}

static void score_piece(struct job *job, struct pass *pass, struct piece *piece) {
    size_t mark = job_mark(job);
    piece->pitch = round_up(piece->count, TILE_ROWS);
    if (piece->sparse.columns)
        score_sparse_bits(job, piece);
    else
        score_on_device(job, pass, piece);
    find_runs(piece);
    if (job_wait(job) && !piece->request->matrix_stays_on_device)
        parallel_for(piece->members.count, divide_up(GRAIN_SCORES, piece->count), write_some_lines,
                     piece);
    job_release(job, mark);
}

/* ---- A shard ---- */

/* A pass of all the batch's queries. The scans read nothing of their states but the band. */
static struct pass open_scores_pass(struct job *job, const struct piece *piece) {
    const struct request *request = piece->request;
    struct raw_queries *queries = &piece->batch->queries;
    size_t count = piece->batch->range.count;
    struct pass pass = {.queries = queries,
                        .raw_queries = queries->rows,
                        .count = count,
                        .scan = choose_scores_scan(job, request, count)};
    struct query_state *states = allocate(&job->error, count, sizeof *states);
    for (size_t i = 0; states && i < count; i++)
        states[i].end_tile = UINT32_MAX;
    pass.states = job_scratch(job, count * sizeof *states);
    job_send(job, pass.states, states, count * sizeof *states);
    free(states);

    struct phase outer = job_enter_phase(job, 0, 0, 1);
    if (request->metric->for_vectors) {
        keep_queries_in_fp32(job, request, &pass);
    } else {
        pack_queries(job, request, &pass);
        job_receive(job, pass.encoded.packed.sums, piece->query_weights, count * sizeof(uint32_t));
    }
    job_leave_phase(job, outer);
    return pass;
}

/* The host's cores stand in for a CPU's scan, unless the caller has named that. */
static bool scores_sparse_bits(const struct job *job, const struct piece *piece, size_t rows) {
    const struct row_format *format = &piece->request->facts->format;
    return !holds_vectors(format) && job->device->info.type == BITMILL_DEVICE_CPU &&
           !job->call.variant &&
           are_sparse(piece->query_weights, piece->batch->range.count, format->length, rows);
}

static void score_shard(struct job *job, const struct request *request, const struct method *method,
                        struct batch *batch, const struct shard *shard, struct members members) {
    (void)method;
    size_t mark = job_mark(job), queries = batch->range.count, done = 0;
    size_t step = smaller(rows_scored_at_once(request, job->device, queries), shard->rows);
    struct piece piece = {request, batch, members};
    piece.floats = allocate(&job->error, queries * round_up(step, TILE_ROWS), sizeof(float));
    piece.query_weights = allocate(&job->error, queries, sizeof(uint32_t));
    piece.row_weights = allocate(&job->error, step, sizeof(uint32_t));
    piece.runs = allocate(&job->error, step, sizeof *piece.runs);
    struct pass pass = open_scores_pass(job, &piece);
    if (job_ok(job) && piece.query_weights && scores_sparse_bits(job, &piece, step)) {
        struct host_vectors on_host = queries_on_host(job, &batch->queries);
        piece.sparse = sparse_queries_open(&on_host, piece.query_weights, step, &job->error);
    }
    for (size_t i = 0; i < shard->segment_count; i++) {
        piece.segment = &shard->segments[i];
        size_t rows = piece.segment->block.count;
        for (piece.first = 0; piece.first < rows && piece.runs && job_ok(job);
             piece.first += step) {
            piece.count = smaller(step, rows - piece.first);
            struct phase outer = job_enter_phase(job, done, piece.count, shard->rows);
            score_piece(job, &pass, &piece);
            job_leave_phase(job, outer);
            done += piece.count;
        }
    }
    feed_close(&pass.feed);
    job_release(job, mark);
    free(piece.floats);
    free(piece.query_weights);
    free(piece.row_weights);
    free(piece.runs);
    sparse_queries_close(&piece.sparse);
}

const struct method scores_method = {.description = "score every pair into the caller's matrix",
                                     .search_shard = score_shard,
                                     .strategy = BY_MATRIX};
