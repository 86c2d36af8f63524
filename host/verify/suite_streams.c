/* Test cases for popcount and the bandwidth probes. */
#include "suite.h"

#include <string.h>

static size_t tile_words(const struct geometry *geometry) {
    return (size_t)geometry->group * geometry->steps * geometry->vector;
}

static void offer_popcount(const struct case_request *request, size_t rows, size_t row_bytes,
                           size_t count_bytes, size_t skew, bool on_host) {
    offer(request,
          (struct test_case){
              skew, on_host,
              .popcount = {.rows = rows, .row_bytes = row_bytes, .count_bytes = count_bytes}});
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
}

static void describe_popcount(const struct test_case *test, FILE *label) {
    const bitmill_popcount_args *args = &test->popcount;
    if (args->rows == 1 && args->count_bytes == 8)
        fprintf(label, "%zu", args->row_bytes);
    else
        fprintf(label, "%zux%zu,u%zu", args->rows, args->row_bytes, 8 * args->count_bytes);
}

static void prepare_popcount(struct trial *trial) {
    bitmill_popcount_args *args = &trial->test.popcount;
    size_t bytes = size_product(args->rows, args->row_bytes);
    args->struct_size = sizeof *args;
    uint8_t *input = trial_random_input(trial, "input", &args->input, bytes, 1);
    /* A row of ones is what overflows a narrow counter. */
    if (input && args->rows > 1)
        memset(input, 0xFF, args->row_bytes);
    trial_output(trial, "counts", &args->counts, args->rows, args->count_bytes);
    trial->work = (double)bytes + (double)(args->rows * args->count_bytes);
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
