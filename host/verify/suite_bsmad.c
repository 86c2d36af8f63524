/* Test cases for bsmad. */
#include "suite.h"

static struct test_case bsmad_case(size_t warps, size_t lanes, unsigned in, unsigned out) {
    return (struct test_case){
        .bsmad = {.warps = warps, .lanes = lanes, .in_bits = in, .out_bits = out}};
}

static void list_cases(const struct case_request *request) {
    unsigned step = request->quick ? 15 : 1;
    for (unsigned in = 1; in <= 32; in += step) {
        for (unsigned out = 1; out <= 32; out += step) {
            size_t words = bitmill_bsmad_words(in, out);
            if (words <= 32)
                offer(request, bsmad_case(3, 32, in, out));
            if (words < 32 && (in + out) % 5 == 0)
                offer(request, bsmad_case(4, words, in, out));
        }
    }
    /* Sizes around the number of warps in a group: first with one work-item per lane, then with one
     * per output word. */
    size_t sizes[MOST_EDGE_SIZES], group = request->geometry.group;
    for (size_t i = edge_sizes(request, larger(group / 32, 4), sizes); i-- > 0;)
        offer(request, bsmad_case(sizes[i], 31, 4, 4));
    for (size_t i = edge_sizes(request, request->quick ? 4 : group / 4, sizes); i-- > 0;)
        offer(request, bsmad_case(sizes[i], 17, 8, 8));
    struct test_case moved = bsmad_case(5, 32, 4, 4);
    moved.skew = 1;
    offer(request, moved);
    moved.on_host = true;
    offer(request, moved);
}

static void describe(const struct test_case *test, FILE *label) {
    const bitmill_bsmad_args *args = &test->bsmad;
    fprintf(label, "%zu,in=%u,out=%u", args->warps, args->in_bits, args->out_bits);
    if (args->lanes != 32)
        fprintf(label, ",lanes=%zu", args->lanes);
}

static void prepare(struct trial *trial) {
    bitmill_bsmad_args *args = &trial->test.bsmad;
    size_t lanes = size_product(args->warps, args->lanes);
    size_t words = bitmill_bsmad_words(args->in_bits, args->out_bits);
    args->struct_size = sizeof *args;
    bitmill_bsmad_lane *input =
        trial_random_input(trial, "input", &args->input, size_product(lanes, 6), sizeof(uint32_t));
    /* Use synapses of all sizes. With only 32-bit synapses, every product would be narrowed. */
    for (size_t lane = 0; input && lane < lanes; lane++)
        input[lane].synapse >>= random_below(&trial->random, 32);
    trial_output(trial, "output", &args->output, size_product(args->warps, words),
                 sizeof(uint32_t));
    trial->work = (double)trial_bytes(trial);
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    return bitmill_bsmad(context, &trial->test.bsmad, call, &trial->error);
}

static void check(const struct trial *trial, struct comparison *comparison) {
    compare_bsmad(&trial->test.bsmad, comparison);
}

const struct suite bsmad_suite = {&bsmad_operation, "B/s", list_cases, describe,
                                  prepare,          run,   check};
