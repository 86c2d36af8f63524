#include "rows.h"

#include <stdlib.h>

static const struct variant movers[] = {
    {.name = "cpu", .source = "search/rows.cl", .geometry = {.group = 128}, .audience = FOR_CPUS},
    {.name = "portable", .source = "search/rows.cl", .geometry = {.group = 128}},
};

const struct operation search_rows_helper = {"search-rows", movers, COUNT_OF(movers),
                                             .helps = &search_operation};

static unsigned last_byte_mask(const bitmill_index_args *format) {
    unsigned unused = (unsigned)(round_up(format->bits, 8) - format->bits);
    return (format->high_bit_first ? 255U << unused : 255U >> unused) & 255;
}

#define RAW(format, raw)                                                                           \
    VIEW((raw).view), U64((raw).stride), U32(divide_up((format)->bits, 8)),                        \
        U32(last_byte_mask(format))

#define MOVE_ROWS(job, kernel, rows, ...)                                                          \
    do {                                                                                           \
        const struct program *program = job_helper(job, &search_rows_helper, NULL);                \
        LAUNCH(job, program, kernel,                                                               \
               divide_up(round_up(rows, GROUP_LINES), program->geometry.group), __VA_ARGS__);      \
    } while (0)

bool admit_rows(struct job *job, const bitmill_index_args *format, const char *name,
                bitmill_input input, size_t count, const char *stride_name, size_t *stride) {
    size_t length = divide_up(format->bits, 8);
    if (*stride == 0)
        *stride = length;
    if (*stride < length)
        return REJECT(&job->error, "%s is %zu; %zu bits need at least %zu", stride_name, *stride,
                      format->bits, length);
    job->blocking = true;
    return job_admit(job, name, input, raw_bytes(format, count, *stride), 1);
}

uint32_t *weigh_rows(struct job *job, const bitmill_index_args *format, struct raw_rows raw) {
    uint32_t *weights = allocate(&job->error, raw.count, sizeof *weights);
    size_t mark = job_mark(job);
    struct view view =
        job_write(job, (bitmill_output){.host = weights}, span(0, raw.count * sizeof *weights));
    MOVE_ROWS(job, "weigh", raw.count, RAW(format, raw), U32(raw.count), VIEW(view));
    job_release(job, mark);
    return weights;
}

uint32_t *order_by_weight(struct job *job, const uint32_t *weights, size_t bits,
                          const uint32_t *members, size_t count) {
    uint32_t *order = allocate(&job->error, count, sizeof *order);
    uint32_t *starts = allocate(&job->error, bits + 2, sizeof *starts);
    if (order && starts && job_ok(job)) {
        for (size_t i = 0; i < count; i++)
            starts[smaller(weights[members ? members[i] : i], bits) + 1]++;
        for (size_t weight = 1; weight <= bits; weight++)
            starts[weight] += starts[weight - 1];
        for (size_t i = 0; i < count; i++) {
            uint32_t row = members ? members[i] : (uint32_t)i;
            order[starts[smaller(weights[row], bits)]++] = row;
        }
    }
    free(starts);
    return order;
}

void arrange_rows(struct job *job, const bitmill_index_args *format, struct raw_rows raw,
                  struct view order, struct packed to) {
    MOVE_ROWS(job, "arrange", to.lines, RAW(format, raw), VIEW(order), PACKED(to));
}

struct raw_rows index_rows(struct job *job, const bitmill_index *index, size_t first,
                           size_t count) {
    const bitmill_index_args *args = &index->args;
    if (index->resident_count < index->segment_count) {
        size_t length = divide_up(args->bits, 8);
        struct region region = {first * args->row_bytes, length, count, args->row_bytes};
        return (struct raw_rows){job_read(job, args->input, region), count, length};
    }
    size_t stride = packed_line_bytes(index->segments->rows);
    struct view raw = job_scratch(job, count * stride);
    for (const struct segment *s = index->segments; s < index->segments + index->segment_count;
         s++) {
        size_t begin = larger(first, s->first_row),
               end = smaller(first + count, s->first_row + s->row_count);
        if (begin < end)
            MOVE_ROWS(job, "extract", s->row_count, PACKED(s->rows), VIEW(s->row_numbers),
                      U32(begin - s->first_row), U32(end - begin),
                      VIEW(view_at(raw, (begin - first) * stride)));
    }
    return (struct raw_rows){raw, count, stride};
}
