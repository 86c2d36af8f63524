/* bitmill_pack: converts the caller's matrix to the packed layout, and validates its values. */
#include "problem.h"

#include <stdlib.h>

static const struct variant variants[] = {
    {.name = "cpu",
     .source = "igemm/cpu_pack.cl",
     .audience = FOR_CPUS,
     .geometry = {.group = 1, .tile_m = 64, .tile_n = 1024, .tile_k = 16384}},
    {.name = "portable", .source = "igemm/pack.cl", .geometry = {.group = 256, .steps = 8}},
};

const struct operation pack_operation = {"pack", variants, COUNT_OF(variants)};

static size_t stored_row_bytes(const bitmill_pack_args *args, size_t lines, size_t terms) {
    return args->transpose ? lines : args->storage == BITMILL_BYTES ? terms : divide_up(terms, 8);
}

bool validate_raw_factor(struct job *job, struct raw_factor *raw) {
    bitmill_pack_args *args = &raw->args;
    unsigned bits = code_format_of(args->type).bits;
    if (bits == 0)
        return REJECT(&job->error, "the type of %s is %d; it must be a bitmill_int_type", raw->name,
                      args->type);
    if ((unsigned)args->storage > BITMILL_BITS_LOW_FIRST)
        return REJECT(&job->error, "the storage of %s is %d; it must be a bitmill_storage",
                      raw->name, args->storage);
    if (args->storage != BITMILL_BYTES && bits != 1)
        return REJECT(&job->error, "%s is stored as bits; its type must be u1 or pm1, not %s",
                      raw->name, bitmill_int_type_name(args->type));
    if (args->storage != BITMILL_BYTES && args->transpose)
        return REJECT(&job->error, "%s is stored as bits, so its rows must run along k", raw->name);
    if (args->rows > MOST_LINES || args->k > INT32_MAX)
        return REJECT(&job->error, "%s has %zu lines of k = %zu; the limits are 2^30 and 2^31 - 1",
                      raw->name, args->rows, args->k);
    size_t row_bytes = stored_row_bytes(args, args->rows, args->k),
           rows = args->transpose ? args->k : args->rows;
    if (args->ld == 0)
        args->ld = row_bytes;
    if (args->ld < row_bytes)
        return REJECT(&job->error, "the leading dimension of %s is %zu; it must be at least %zu",
                      raw->name, args->ld, row_bytes);
    job->blocking = true;
    return job_check_operand(
        job, raw->name, args->input,
        rows && row_bytes ? size_sum(size_product(rows - 1, args->ld), row_bytes) : 0, 1);
}

/* The part of the input that one launch packs: a range of terms in a range of lines. */
struct piece {
    size_t first_line, first_term, terms, ld;
    struct view source;
    struct packed to;
    bool as_bytes;
};

static void reject_bad_value(struct job *job, const struct program *program,
                             const struct raw_factor *raw, const struct piece *piece, size_t line) {
    struct code_format format = code_format_of(raw->args.type);
    bool transposed = raw->args.transpose;
    uint32_t found[2] = {0};
    size_t mark = job_mark(job);
    struct view result = job_write(job, (bitmill_output){.host = found}, span(0, sizeof found));
    LAUNCH(job, program, "find_fault", 1,
           VIEW(view_at(piece->source, line * (transposed ? 1 : piece->ld))),
           U64(transposed ? piece->ld : 1), U32(piece->terms), U32(-format.bias),
           U32(allowed_bits(format)), VIEW(result));
    job_release(job, mark);
    size_t term = piece->first_term + found[0];
    line += piece->first_line;
    REJECT(&job->error, "%s has %d at row %zu, column %zu; %s holds %d %s %d", raw->name,
           (int)found[1] - (format.least < 0 && found[1] > 127 ? 256 : 0), transposed ? term : line,
           transposed ? line : term, bitmill_int_type_name(raw->args.type), format.least,
           format.shift ? "and" : "to", format.most);
}

/* How a launch is divided: `ways` items share each line. A run is 32 terms. */
struct division {
    size_t ways, groups;
};

static struct division divide_launch(const struct geometry *geometry, size_t lines, size_t runs,
                                     bool transposed) {
    /* On a CPU an item has a tile: tile_m rows of tile_k, or as many bytes in tile_n columns. */
    if (geometry->tile_n) {
        size_t tile_lines = transposed ? geometry->tile_n : geometry->tile_m;
        size_t tile_bytes = (size_t)geometry->tile_m * geometry->tile_k;
        size_t ways = divide_up(32 * runs * tile_lines, tile_bytes);
        return (struct division){.ways = ways, .groups = ways * divide_up(lines, tile_lines)};
    }
    size_t ways = round_up(divide_up(runs, geometry->steps), 4);
    size_t items = round_up(lines, GROUP_LINES) * ways / (transposed ? 4 : 1);
    return (struct division){.ways = ways, .groups = divide_up(items, geometry->group)};
}

static void pack_piece(struct job *job, const struct program *program, const struct raw_factor *raw,
                       const struct piece *piece) {
    const bitmill_pack_args *args = &raw->args;
    /* Stored bits are codes already. */
    struct code_format format =
        code_format_of(args->storage == BITMILL_BYTES ? args->type : BITMILL_U1);
    size_t first_run = piece->first_term / 32, runs = piece->terms / 32;
    if (piece->first_term + piece->terms == args->k)
        runs = (piece->as_bytes ? piece->to.chunks / 2 : piece->to.chunks * 4) - first_run;
    struct division division =
        divide_launch(&program->geometry, piece->to.lines, runs, args->transpose);

    /* Reading `bad_line` waits for the device, so skip it if no value can be out of range. */
    uint32_t bad_line = UINT32_MAX;
    size_t mark = job_mark(job);
    struct view fault = {0};
    if (args->storage == BITMILL_BYTES && format.bits < 8)
        fault = job_update(job, (bitmill_output){.host = &bad_line}, span(0, sizeof bad_line));
    job_zero(job, piece->to.sums,
             piece->first_term == 0 ? round_up(piece->to.lines, GROUP_LINES) * sizeof(uint32_t)
                                    : 0);
#define PIECE                                                                                      \
    VIEW(piece->source), U64(piece->ld), U32(piece->terms), PACKED(piece->to), U32(first_run),     \
        U32(runs), U32(division.ways), U32(piece->as_bytes ? 8 : format.bits), U32(-format.bias),  \
        U32(allowed_bits(format)), U32(format.shift), VIEW(fault)
    if (args->transpose)
        LAUNCH(job, program, "pack_columns", division.groups, PIECE);
    else
        LAUNCH(job, program, "pack_rows", division.groups, PIECE, U32(args->storage));
#undef PIECE
    job_release(job, mark);
    if (bad_line != UINT32_MAX)
        reject_bad_value(job, program, raw, piece, bad_line);
}

static void stage_piece(struct job *job, const bitmill_pack_args *args, struct piece *piece) {
    bool transposed = args->transpose;
    struct region region = {.offset =
                                (transposed ? piece->first_term : piece->first_line) * args->ld +
                                stored_row_bytes(args, piece->first_line, piece->first_term),
                            .row_bytes = stored_row_bytes(args, piece->to.lines, piece->terms),
                            .rows = transposed ? piece->terms : piece->to.lines,
                            .pitch = args->ld};
    piece->source = job_borrow(job, args->input, region);
    piece->ld = args->input.host ? region.row_bytes : args->ld;
}

static void pack_with(struct job *job, const struct program *program, const struct raw_factor *raw,
                      size_t first_line, struct coded_matrix factor) {
    const bitmill_pack_args *args = &raw->args;
    struct packed to = factor.matrix;
    size_t room = args->input.host ? job_budget(job, 64 * MIB) : SIZE_MAX;
    room = smaller(room, job_launch_items(job, program, 1));
    size_t terms = smaller(args->k, larger(room / 256 / KIB, 1) * KIB);
    size_t lines = lines_at_a_time(to.lines, terms, room), mark = job_mark(job);
    for (size_t line = 0; line < to.lines && job_ok(job); line += lines) {
        struct piece piece = {.first_line = first_line + line,
                              .to = packed_lines(to, line, lines),
                              .as_bytes = factor.as_bytes};
        do {
            piece.terms = smaller(terms, args->k - piece.first_term);
            stage_piece(job, args, &piece);
            pack_piece(job, program, raw, &piece);
            job_release(job, mark);
            size_t packed_terms = piece.first_term + piece.terms;
            job_progress(job, line * args->k + piece.to.lines * packed_terms, to.lines * args->k);
        } while ((piece.first_term += terms) < args->k && job_ok(job));
    }
}

void pack_lines(struct job *job, const struct raw_factor *raw, size_t first_line,
                struct coded_matrix to) {
    pack_with(job, job_helper(job, &pack_operation, raw), raw, first_line, to);
}

static bitmill_packed *pack_whole(struct job *job, const struct raw_factor *raw) {
    const bitmill_pack_args *args = &raw->args;
    const struct program *program = job_choose(job, &pack_operation, raw);
    struct coded_matrix coded = stored_shape(args->rows, args->k, code_format_of(args->type));
    bitmill_packed *packed = allocate(&job->error, 1, sizeof *packed);
    if (!packed)
        return NULL;
    coded.matrix = packed_place(coded.matrix, job_new_buffer(job, packed_bytes(coded.matrix)));
    *packed = (bitmill_packed){
        .opencl = job->context->opencl, .type = args->type, .k = args->k, .coded = coded};
    pack_with(job, program, raw, 0, coded);
    return packed;
}

bitmill_status bitmill_pack(bitmill_context *context, const bitmill_pack_args *args,
                            bitmill_packed **packed, const bitmill_call *call,
                            bitmill_error *error) {
    struct job job;
    struct raw_factor raw = {.name = "input"};
    bitmill_packed *made = NULL;
    if (job_begin(&job, context, call, &raw.args, sizeof raw.args, args) &&
        (packed || REJECT(&job.error, "packed is NULL; it must point to where the handle goes")) &&
        validate_raw_factor(&job, &raw))
        made = pack_whole(&job, &raw);
    bitmill_status status = job_end(&job, error);
    if (status != BITMILL_OK)
        bitmill_packed_destroy(made);
    if (packed)
        *packed = status == BITMILL_OK ? made : NULL;
    return status;
}

size_t bitmill_packed_bytes(const bitmill_packed *packed) {
    return packed ? packed_bytes(packed->coded.matrix) : 0;
}

void bitmill_packed_destroy(bitmill_packed *packed) {
    if (in_forked_child())
        return;
    if (packed && packed->coded.matrix.data.buffer)
        clReleaseMemObject(packed->coded.matrix.data.buffer);
    free(packed);
}
