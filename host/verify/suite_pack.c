/* Test cases for packing. The packed layout is private, so a packed matrix is checked through its
 * product with a few rows of -1 and +1, to which every element contributes. */
#include "factors.h"
#include "suite.h"

enum {
    PROBE_ROWS = 6
};

static struct test_case packing(bitmill_int_type type, size_t rows, size_t k, bool transpose) {
    return (struct test_case){
        .igemm.b.args = {.type = type, .rows = rows, .k = k, .transpose = transpose}};
}

static void list_bit_storages(const struct case_request *request) {
    static const size_t ks[] = {1, 7, 33, 256, 1021, 1024, 2055, 4096};
    for (size_t i = 0; i < 2 * COUNT_OF(ks); i++) {
        struct test_case test =
            packing(i / 2 % 2 ? BITMILL_PM1 : BITMILL_U1, 5 + 7 * i, ks[i / 2], false);
        store_as_bits(&test.igemm.b, i % 2 ? BITMILL_BITS_HIGH_FIRST : BITMILL_BITS_LOW_FIRST);
        test.igemm.b.padding = test.skew = i % 3;
        test.on_host = i % 5 == 0;
        offer(request, test);
    }
}

static void list_cases(const struct case_request *request) {
    if (request->quick) {
        offer(request, packing(BITMILL_S3, 9, 100, false));
        offer(request, packing(BITMILL_U8, 9, 37, true));
        offer(request, packing(BITMILL_U2, 33, 130, true));
        return;
    }
    static const size_t rows[] = {1, 7, 8, 9, 64, 131, 256};
    static const size_t ks[] = {1, 31, 32, 33, 127, 129, 256, 257, 1023, 1024, 1025, 2304, 3001};
    size_t turn = 0;
    for (size_t i = 0; i < 2 * (size_t)INT_TYPE_COUNT; i++) {
        offer(request, packing(int_type_at(i / 2), 48, 1280, i % 2));
        for (size_t j = 0; j < 3; j++, turn++) {
            struct test_case test = packing(int_type_at(i / 2), rows[turn % COUNT_OF(rows)],
                                            ks[turn % COUNT_OF(ks)], i % 2);
            test.igemm.b.padding = j == 1 ? 1 + turn % 16 : 0;
            test.skew = j == 2 ? turn % 5 : 0;
            test.on_host = turn % 4 == 3;
            offer(request, test);
        }
    }
    for (size_t transpose = 0; transpose < 2; transpose++) {
        offer(request, packing(BITMILL_U2, 0, 40, transpose));
        offer(request, packing(BITMILL_S8, 40, 0, transpose));
        offer(request, packing(BITMILL_PM1, 3, 70001, transpose));
        offer(request, packing(BITMILL_S8, 70001, 3, transpose));
        offer(request, packing(BITMILL_S5, 1061, 1130, transpose));
    }
    list_bit_storages(request);
}

static void describe(const struct test_case *test, FILE *label) {
    const struct factor_case *factor = &test->igemm.b;
    fprintf(label, "%zux%zu,", factor->args.rows, factor->args.k);
    describe_factor(factor, label);
    fputs(factor->args.transpose ? ",transposed" : "", label);
}

static void prepare(struct trial *trial) {
    struct igemm_case *test = &trial->test.igemm;
    add_factor(trial, "input", &test->b);
    trial->work = (double)trial_bytes(trial);
    test->a.args =
        (bitmill_pack_args){.type = BITMILL_PM1, .rows = PROBE_ROWS, .k = test->b.args.k};
    add_factor(trial, "probes", &test->a);
    trial_output(trial, "product", &test->c, size_product(PROBE_ROWS, test->b.args.rows),
                 sizeof(int32_t));
}

static bitmill_status probe(bitmill_context *context, struct trial *trial) {
    const struct igemm_case *test = &trial->test.igemm;
    bitmill_igemm_args args = {sizeof args,
                               .m = PROBE_ROWS,
                               .n = test->b.args.rows,
                               .k = test->b.args.k,
                               .a_type = test->a.args.type,
                               .a = test->a.args.input,
                               .packed_b = test->b.packed,
                               .c = test->c};
    return bitmill_igemm(context, &args, NULL, &trial->error);
}

/* Only the first run is verified, and it is never timed. */
static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    struct factor_case *factor = &trial->test.igemm.b;
    bool first = !factor->packed;
    bitmill_packed_destroy(factor->packed);
    bitmill_status status =
        bitmill_pack(context, &factor->args, &factor->packed, call, &trial->error);
    if (status || !first)
        return status;
    trial->work += (double)bitmill_packed_bytes(factor->packed);
    return probe(context, trial);
}

static void check(const struct trial *trial, struct comparison *comparison) {
    const struct igemm_case *test = &trial->test.igemm;
    bitmill_igemm_args args = unpacked_product(&test->a, &test->b);
    args.c = test->c;
    args.ldc = args.n;
    compare_igemm(&args, comparison);
}

static void release(struct trial *trial) {
    release_factor(&trial->test.igemm.b);
}

const struct suite pack_suite = {&pack_operation, "B/s", list_cases, describe,
                                 prepare,         run,   check,      release};
