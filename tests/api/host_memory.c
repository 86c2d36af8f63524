/* Each operation on host memory, with results worked out by hand. */
#include "on_device.h"

#include <math.h>

TEST(popcount_counts_elements_and_totals) {
    const uint8_t bytes[] = {0x00, 0x01, 0x11, 0xFF};
    uint8_t counts[4];
    bitmill_popcount_args each = {sizeof each,    .input.host = bytes,   .rows = 4,
                                  .row_bytes = 1, .counts.host = counts, .count_bytes = 1};
    assert_ok(bitmill_popcount(context, &each, NULL, &outcome));
    assert_memory_equal(counts, ((uint8_t[]){0, 1, 2, 8}), sizeof counts);

    uint64_t total = 0;
    bitmill_popcount_args last_two = {sizeof last_two, .input = {bytes, .offset = 2}, .rows = 1,
                                      .row_bytes = 2, .counts.host = &total};
    assert_ok(bitmill_popcount(context, &last_two, NULL, &outcome));
    assert_int_equal(total, 10);
}

TEST(bitextract_wraps_its_operands_and_works_in_place) {
    uint32_t words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = 0xDEADBEEF;
    bitmill_bitextract_args args = {sizeof args,
                                    .count = 6,
                                    .input.host = words,
                                    .offsets.host = (uint8_t[]){4, 28, 20, 0, 4, 36},
                                    .widths.host = (uint8_t[]){8, 8, 16, 32, 33, 8},
                                    .output.host = words};
    assert_ok(bitmill_bitextract(context, &args, NULL, &outcome));
    assert_memory_equal(words, ((uint32_t[]){0xEE, 0xD, 0xDEA, 0, 0, 0xEE}), sizeof words);
}

TEST(bitinsert_drops_bits_past_the_top) {
    uint64_t word = 0;
    bitmill_bitinsert_args args = {
        sizeof args,  .count = 1,  .word_bits = 64, .input.host = &(uint64_t){0x1111111111111111},
        .offset = 56, .width = 16, .field = 0xABCD, .output.host = &word};
    assert_ok(bitmill_bitinsert(context, &args, NULL, &outcome));
    assert_int_equal(word, 0xCD11111111111111);
}

TEST(bsmad_keeps_the_top_bits_of_each_digit) {
    const bitmill_bsmad_lane lanes[32] = {{.buffer = {0x5000003F}, .synapse = 2}};
    uint32_t words[4];
    bitmill_bsmad_args args = {sizeof args,   .warps = 1,          .in_bits = 4,
                               .out_bits = 4, .input.host = lanes, .output.host = words};
    assert_int_equal(bitmill_bsmad_words(4, 4), COUNT_OF(words));
    assert_ok(bitmill_bsmad(context, &args, NULL, &outcome));
    assert_memory_equal(words, ((uint32_t[]){0xA000006F, 0, 0, 0}), sizeof words);
}

TEST(sgemm_takes_column_major_and_leaves_padding_alone) {
    const float a[] = {1, 3, NAN, 2, 4}, b[] = {5, 7, 6, 8};
    float c[] = {1, 1, -1, 1, 1};
    bitmill_sgemm_args args = {sizeof args, BITMILL_COLUMN_MAJOR, .m = 2,      .n = 2,
                               .k = 2,      .alpha = 2,           .beta = 10,  .a.host = a,
                               .lda = 3,    .b.host = b,          .c.host = c, .ldc = 3};
    assert_ok(bitmill_sgemm(context, &args, NULL, &outcome));
    assert_memory_equal(c, ((float[]){48, 96, -1, 54, 110}), sizeof c);
}

TEST(sgemm_does_not_read_what_a_zero_scales) {
    float c = NAN;
    bitmill_sgemm_args args = {
        sizeof args,           .m = 1,      .n = 1, .k = 1, .alpha = 1, .a.host = &(float){2},
        .b.host = &(float){3}, .c.host = &c};
    assert_ok(bitmill_sgemm(context, &args, NULL, &outcome));
    assert_true(c == 6);
    args.a.host = &(float){NAN};
    args.alpha = 0;
    args.beta = 0.5F;
    assert_ok(bitmill_sgemm(context, &args, NULL, &outcome));
    assert_true(c == 3);
}

TEST(a_strided_write_touches_only_its_floats) {
    float floats[7] = {0};
    bitmill_bandwidth_args args = {
        sizeof args, BITMILL_ACCESS_WRITE,      .value = 9, .count = 7, .stride = 3,
        .offset = 2, .destination.host = floats};
    assert_ok(bitmill_bandwidth(context, &args, NULL, &outcome));
    assert_memory_equal(floats, ((float[]){0, 9, 9, 0, 0, 9, 0}), sizeof floats);
}

TEST(empty_problems_need_no_operands) {
    bitmill_popcount_args rows = {sizeof rows, .row_bytes = 8};
    bitmill_bitextract_args fields = {.struct_size = sizeof fields};
    bitmill_bsmad_args warps = {sizeof warps, .in_bits = 4, .out_bits = 4};
    bitmill_sgemm_args product = {sizeof product, .n = 3, .alpha = 1};
    assert_ok(bitmill_popcount(context, &rows, NULL, &outcome));
    assert_ok(bitmill_bitextract(context, &fields, NULL, &outcome));
    assert_ok(bitmill_bsmad(context, &warps, NULL, &outcome));
    assert_ok(bitmill_sgemm(context, &product, NULL, &outcome));
}

TEST(the_report_names_the_variant_and_splits_the_time) {
    uint64_t total = 0;
    bitmill_popcount_args args = {sizeof args, {.host = "bits"}, 1, 4, {.host = &total}};
    bitmill_report report = {.struct_size = sizeof report};
    bitmill_call call = {sizeof call, .variant = "portable", .report = &report};
    assert_ok(bitmill_popcount(context, &args, &call, &outcome));
    assert_string_equal(report.variant, "portable");
    assert_true(report.build_seconds > 0 && report.transfer_seconds > 0);
    assert_true(report.device_seconds > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(popcount_counts_elements_and_totals),
        cmocka_unit_test(bitextract_wraps_its_operands_and_works_in_place),
        cmocka_unit_test(bitinsert_drops_bits_past_the_top),
        cmocka_unit_test(bsmad_keeps_the_top_bits_of_each_digit),
        cmocka_unit_test(sgemm_takes_column_major_and_leaves_padding_alone),
        cmocka_unit_test(sgemm_does_not_read_what_a_zero_scales),
        cmocka_unit_test(a_strided_write_touches_only_its_floats),
        cmocka_unit_test(empty_problems_need_no_operands),
        cmocka_unit_test(the_report_names_the_variant_and_splits_the_time),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
