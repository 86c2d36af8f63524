/* Test cases for popcount and the bandwidth probes. */
#include "suite.h"

#include <string.h>

static size_t tile_words(const struct geometry *geometry) {
    return (size_t)geometry->group * geometry->steps * geometry->vector;
}

static void offer_rows(const struct case_request *request, bitmill_popcount_args args, size_t skew,
                       bool on_host) {
    offer(request, (struct test_case){skew, on_host, .popcount = args});
}

/* Emits each shape alone, and then with a second input. The cases rotate through the operations,
 * and between a full second input and one row shared by all. */
static void offer_popcount(const struct case_request *request, size_t rows, size_t row_bytes,
                           size_t count_bytes, size_t skew, bool on_host) {
    bitmill_popcount_args args = {.rows = rows, .row_bytes = row_bytes, .count_bytes = count_bytes};
    offer_rows(request, args, skew, on_host);
    size_t turn = rows % 7 + row_bytes % 11 + skew;
    args.op = (bitmill_bit_op)(BITMILL_OP_AND + turn % 4);
    args.shares_other = turn % 3 == 0;
    if (!request->quick || rows < 10 || skew == 8)
        offer_rows(request, args, skew, on_host);
}

static void list_columns(const struct case_request *request) {
    /* Rows and bytes. These are counted directly, joined into lines, or cut into strips; some
     * lines end within a vector. The last ones make several slices. */
    static const size_t shapes[][2] = {{5, 24},     {70, 264},     {2200, 8},   {0, 8},
                                       {1, 5000},   {31, 1024},    {300, 1048}, {4099, 24},
                                       {9001, 200}, {33001, 1024}, {700003, 8}};
    for (size_t i = 0, turn = 0; i < (request->quick ? 3 : COUNT_OF(shapes)); i++) {
        bool is_large = shapes[i][0] > 10000;
        for (unsigned bits = 1; bits <= (request->quick || is_large ? 8 : 64);
             bits = bits == 1 ? 8 : 2 * bits, turn++) {
            if (bits == 1 && shapes[i][0] * shapes[i][1] > 8 * MIB)
                continue;
            bitmill_popcount_args args = {.rows = shapes[i][0],
                                          .row_bytes = shapes[i][1],
                                          .count_bytes = 8,
                                          .column_bits = bits};
            offer_rows(request, args, 0, false);
            if (is_large)
                continue;
            args.row_bytes -= divide_up(bits, 8) % 8;
            args.op = (bitmill_bit_op)(turn % 6 % 5);
            args.batches = 1 + turn % 3;
            offer_rows(request, args, turn % 2, turn % 4 == 0);
        }
    }
}

static void list_popcount(const struct case_request *request) {
    size_t tile = tile_words(&request->geometry) * sizeof(uint32_t), sizes[MOST_EDGE_SIZES];
    for (size_t i = edge_sizes(request, tile, sizes); i-- > 0;)
        for (size_t skew = 0; skew <= 5; skew += 5)
            offer_popcount(request, 1, sizes[i], 8, skew, false);
    for (size_t bytes = 1; bytes <= 8; bytes *= 2) {
        for (size_t i = edge_sizes(request, request->quick ? 40 : tile / bytes, sizes); i-- > 0;)
            offer_popcount(request, sizes[i], bytes, 1, 0, false);
        offer_popcount(request, 101, bytes, 1, 8, false);
        offer_popcount(request, 101, bytes, 1, 3, false);
        offer_popcount(request, 67, 21, bytes, 1, true);
    }
    /* Each length needs a team twice the size of the one before. */
    for (size_t row_bytes = 16; row_bytes <= (request->quick ? 256 : 2 * tile); row_bytes *= 2) {
        offer_popcount(request, prime_above(request->quick ? 4 : tile / row_bytes), row_bytes, 4, 0,
                       false);
        offer_popcount(request, 3, row_bytes + 1, 4, 1, false);
    }
    offer_popcount(request, 5, 0, 2, 0, false);
    /* So many rows share one row of the second input that a GPU's teams take several each. */
    for (size_t row_bytes = 8; !request->quick && row_bytes <= 512; row_bytes *= 64)
        offer_rows(request,
                   (bitmill_popcount_args){.rows = row_bytes == 8 ? 1200007 : 150001,
                                           .row_bytes = row_bytes,
                                           .count_bytes = 8,
                                           .op = BITMILL_OP_XOR,
                                           .shares_other = true},
                   0, false);
    list_columns(request);
}

static void describe_popcount(const struct test_case *test, FILE *label) {
    const bitmill_popcount_args *args = &test->popcount;
    if (args->column_bits)
        fprintf(label, "%zux%zux%zu,columns=%u", larger(args->batches, 1), args->rows,
                args->row_bytes, args->column_bits);
    else if (args->rows == 1 && args->count_bytes == 8)
        fprintf(label, "%zu", args->row_bytes);
    else
        fprintf(label, "%zux%zu,u%zu", args->rows, args->row_bytes, 8 * args->count_bytes);
    if (args->op)
        fprintf(label, ",%s%s", bitmill_bit_op_name(args->op), args->shares_other ? ",shared" : "");
}

static void prepare_popcount(struct trial *trial) {
    bitmill_popcount_args *args = &trial->test.popcount;
    size_t batches = larger(args->batches, 1), unit = larger(args->column_bits / 8, 1);
    size_t bytes = size_product(batches, size_product(args->rows, args->row_bytes));
    args->struct_size = sizeof *args;
    uint8_t *input = trial_random_input(trial, "input", &args->input, bytes / unit, unit);
    /* A row or a column of ones would overflow a counter that is too narrow. */
    if (input && args->rows > 1)
        memset(input, 0xFF, args->row_bytes);
    for (size_t row = 0; input && args->column_bits && args->row_bytes > 1 && row < args->rows;
         row++)
        input[row * args->row_bytes] = 0xFF;
    if (args->op)
        trial_random_input(trial, "other", &args->other,
                           (args->shares_other ? args->row_bytes : bytes) / unit, unit);
    size_t counts =
        args->column_bits ? batches * args->row_bytes * 8 / args->column_bits : args->rows;
    trial_output(trial, "counts", &args->counts, counts, args->count_bytes);
    trial->work = (double)trial_bytes(trial);
}

static bitmill_status run_popcount(bitmill_context *context, struct trial *trial,
                                   const bitmill_call *call) {
    return bitmill_popcount(context, &trial->test.popcount, call, &trial->error);
}

static void check_popcount(const struct trial *trial, struct comparison *comparison) {
    compare_popcount(&trial->test.popcount, comparison);
}

const struct suite popcount_suite = {
    &popcount_operation, "B/s",        list_popcount, describe_popcount,
    prepare_popcount,    run_popcount, check_popcount};

static void list_bandwidth(const struct case_request *request) {
    size_t tile = tile_words(&request->geometry), sizes[MOST_EDGE_SIZES];
    for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_COPY; access++) {
        for (size_t i = edge_sizes(request, tile, sizes); i-- > 0;)
            for (size_t skew = 0; skew <= 1; skew++)
                offer(request,
                      (struct test_case){skew, .bandwidth = {.access = access, .count = sizes[i]}});
        offer(request,
              (struct test_case){.on_host = true, .bandwidth = {.access = access, .count = 97}});
        for (size_t stride = 1; access != BITMILL_ACCESS_COPY && stride < 32; stride *= 3)
            for (size_t offset = 0; offset <= 7; offset += 7)
                offer(request,
                      (struct test_case){.bandwidth = {.access = access,
                                                       .count = request->quick ? 211 : 4 * tile + 5,
                                                       .stride = stride,
                                                       .offset = offset}});
    }
    offer(request, (struct test_case){.bandwidth = {.count = tile + 3, .passes = 3}});
}

static void describe_bandwidth(const struct test_case *test, FILE *label) {
    static const char *const accesses[] = {"read", "write", "copy"};
    const bitmill_bandwidth_args *args = &test->bandwidth;
    fprintf(label, "%s,%zu", accesses[args->access], args->count);
    if (args->stride)
        fprintf(label, ",stride=%zu,offset=%zu", args->stride, args->offset);
    if (args->passes > 1)
        fprintf(label, ",passes=%zu", args->passes);
}

static void prepare_bandwidth(struct trial *trial) {
    bitmill_bandwidth_args *args = &trial->test.bandwidth;
    args->struct_size = sizeof *args;
    args->passes = larger(args->passes, 1);
    args->value = random_float(&trial->random);
    if (args->access != BITMILL_ACCESS_WRITE)
        trial_random_input(trial, "source", &args->source, args->count, sizeof(float));
    if (args->access == BITMILL_ACCESS_READ)
        trial_output(trial, "checksum", &args->checksum, 1, sizeof(uint32_t));
    else
        trial_output(trial, "destination", &args->destination, args->count, sizeof(float));
    size_t accesses = divide_up(args->count, larger(args->stride, 1)) * args->passes;
    trial->work = (double)accesses * sizeof(float) * (args->access == BITMILL_ACCESS_COPY ? 2 : 1);
}

static bitmill_status run_bandwidth(bitmill_context *context, struct trial *trial,
                                    const bitmill_call *call) {
    return bitmill_bandwidth(context, &trial->test.bandwidth, call, &trial->error);
}

static void check_bandwidth(const struct trial *trial, struct comparison *comparison) {
    compare_bandwidth(&trial->test.bandwidth, comparison);
}

const struct suite bandwidth_suite = {
    &bandwidth_operation, "B/s",         list_bandwidth, describe_bandwidth,
    prepare_bandwidth,    run_bandwidth, check_bandwidth};
