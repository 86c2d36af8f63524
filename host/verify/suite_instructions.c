/* Test cases and references for the probes of single instructions. */
#include "harness.h"

#include <string.h>

/* The size of each instruction's terms; 0 if it does not multiply. */
static unsigned term_bits(enum instruction instruction) {
    static const unsigned bits[INSTRUCTION_COUNT] = {
        [INSTRUCTION_INT32] = 32, [INSTRUCTION_FP32] = 32, [INSTRUCTION_DOT4] = 8, [MATRIX_B1] = 1,
        [MATRIX_B1_XOR] = 1,      [MATRIX_S4] = 4,         [MATRIX_S8] = 8,        [MATRIX_FP8] = 8,
        [MATRIX_FP16] = 16,       [MATRIX_BF16] = 16,      [MATRIX_TF32] = 32};
    return bits[instruction];
}

/* The bits of 1.0 in each instruction's type; 0 for integer types. */
static uint32_t float_one(enum instruction instruction) {
    static const uint32_t ones[INSTRUCTION_COUNT] = {[INSTRUCTION_FP32] = 0x3F800000,
                                                     [MATRIX_FP8] = 0x38,
                                                     [MATRIX_FP16] = 0x3C00,
                                                     [MATRIX_BF16] = 0x3F80,
                                                     [MATRIX_TF32] = 0x3F800000};
    return ones[instruction];
}

/* Three of the portable variant's tiles are also a whole number of a CPU's. */
static void list_instructions(const struct case_request *request) {
    const struct geometry *geometry = &request->geometry;
    enum instruction_unit unit = (enum instruction_unit)request->variant->strategy;
    size_t tile = (size_t)geometry->group * geometry->steps * geometry->vector;
    enum instruction end = unit == SCALAR_UNIT ? MATRIX_B1 : INSTRUCTION_COUNT;
    for (enum instruction each = unit == SCALAR_UNIT ? 0 : MATRIX_B1; each < end; each++)
        offer(request, (struct test_case){.instruction = {.unit = unit,
                                                          .instruction = each,
                                                          .count = 3 * tile,
                                                          .rounds = request->quick ? 4 : 36}});
}

static void describe_instruction(const struct test_case *test, FILE *label) {
    static const char *const units[UNIT_COUNT] = {"", "mma,", "wgmma,", "amx,"};
    fprintf(label, "%s%s", units[test->instruction.unit],
            instruction_name(test->instruction.instruction));
}

/* Floats are small whole numbers, so that every sum is exact. The terms are 1 and -1, and their dot
 * product is 1: Hopper sums fp8 products in about 14 bits. */
static void choose_float_factors(struct instruction_probe *probe, struct random *random) {
    unsigned bits = term_bits(probe->instruction);
    uint32_t one = float_one(probe->instruction), sign = 1U << (bits - 1);
    probe->a = 0;
    for (unsigned place = 0; place < 32; place += bits)
        probe->a |= (one | (probe->unit != SCALAR_UNIT && random_below(random, 2) ? sign : 0))
                    << place;
    unsigned place = bits * (unsigned)random_below(random, 32 / bits);
    probe->b = probe->a & UINT32_MAX >> (32 - bits) << place;
}

static void choose_factors(struct instruction_probe *probe, struct random *random) {
    enum instruction instruction = probe->instruction;
    probe->a = (uint32_t)random_next(random) | 1;
    probe->b = (uint32_t)random_next(random) | 1;
    if (instruction == INSTRUCTION_BITEXTRACT || instruction == INSTRUCTION_BITINSERT)
        probe->b = (uint32_t)(1 + random_below(random, 8) + ((16 + random_below(random, 8)) << 8));
    else if (instruction == INSTRUCTION_DOT4)
        probe->b &= 0x3F3F3F3F;
    else if (float_one(instruction))
        choose_float_factors(probe, random);
}

static void prepare_instruction(struct trial *trial) {
    struct instruction_probe *probe = &trial->test.instruction;
    probe->struct_size = sizeof *probe;
    choose_factors(probe, &trial->random);
    uint32_t *starts =
        trial_random_input(trial, "starts", &probe->starts, probe->count, sizeof *starts);
    trial_output(trial, "ends", &probe->ends, probe->count, sizeof *starts);
    /* Float sums start below zero, which halves their largest magnitude. */
    size_t round_words = probe->unit == SCALAR_UNIT ? 1 : MATRIX_ROUND_WORDS;
    float lowest = -(float)(round_words * probe->rounds) / 2;
    for (size_t i = 0; starts && float_one(probe->instruction) && i < probe->count; i++)
        memcpy(&starts[i], &(float){lowest + (float)(starts[i] % 256)}, sizeof(float));
    unsigned bits = term_bits(probe->instruction);
    size_t round_operations = bits ? 2 * round_words * (32 / bits) : 1;
    trial->work = (double)probe->count * probe->rounds * (double)round_operations;
}

static bitmill_status run_instruction(bitmill_context *context, struct trial *trial,
                                      const bitmill_call *call) {
    return probe_instruction(context, &trial->test.instruction, call, &trial->error);
}

static int32_t term_of(uint32_t word, unsigned place, unsigned bits, bool is_signed) {
    int32_t term = (int32_t)(word >> place & ((1U << bits) - 1));
    return is_signed && term >> (bits - 1) ? term - (1 << bits) : term;
}

static uint32_t integer_dot(enum instruction instruction, uint32_t a, uint32_t b) {
    unsigned bits = term_bits(instruction);
    bool is_signed = instruction == MATRIX_S4 || instruction == MATRIX_S8;
    int32_t sum = 0;
    for (unsigned place = 0; place < 32; place += bits) {
        int32_t x = term_of(a, place, bits, is_signed), y = term_of(b, place, bits, is_signed);
        sum += instruction == MATRIX_B1_XOR ? x != y : x * y;
    }
    return (uint32_t)sum;
}

static uint32_t after_round(const struct instruction_probe *probe, uint32_t x) {
    uint32_t place = 1U << (probe->b & 31), limit = 1U << (probe->b >> 8 & 31);
    switch (probe->instruction) {
    case INSTRUCTION_POPCOUNT:
        return x + (uint32_t)__builtin_popcount(x);
    case INSTRUCTION_BITEXTRACT:
        return x + x / place % limit;
    case INSTRUCTION_BITINSERT:
        return x + probe->a + (x % limit - probe->a / place % limit) * place;
    case INSTRUCTION_INT32:
        return x * probe->a + probe->b;
    default:
        return x + integer_dot(INSTRUCTION_DOT4, x, probe->b);
    }
}

static uint32_t after_all_rounds(const struct instruction_probe *probe, uint32_t x) {
    uint32_t words = probe->rounds * (probe->unit == SCALAR_UNIT ? 1 : MATRIX_ROUND_WORDS);
    if (float_one(probe->instruction)) {
        float sum = 0;
        memcpy(&sum, &x, sizeof sum);
        memcpy(&x, &(float){sum + (float)words}, sizeof x);
    } else if (probe->unit != SCALAR_UNIT) {
        x += words * integer_dot(probe->instruction, probe->a, probe->b);
    } else {
        for (unsigned round = 0; round < probe->rounds; round++)
            x = after_round(probe, x);
    }
    return x;
}

static void check_instruction_ends(const struct trial *trial, struct comparison *comparison) {
    const struct instruction_probe *probe = &trial->test.instruction;
    const uint32_t *starts = probe->starts.host, *ends = probe->ends.host;
    size_t wanted = count_within_budget(comparison, 100.0 * probe->rounds);
    FOR_SAMPLE(i, comparison, probe->count, wanted)
        expect_bits(comparison, i, after_all_rounds(probe, starts[i]), ends[i]);
}

static void name_unit_of_rate(const struct trial *trial, struct outcome *outcome) {
    if (float_one(trial->test.instruction.instruction))
        outcome->unit = "FLOP/s";
}

const struct suite instructions_suite = {&instructions_operation, "OP/s",
                                         list_instructions,       describe_instruction,
                                         prepare_instruction,     run_instruction,
                                         check_instruction_ends,  .annotate = name_unit_of_rate};

struct test_case timed_instruction(const bitmill_device_info *device, enum instruction_unit unit,
                                   enum instruction instruction) {
    /* A compute unit's words are a multiple of every variant's group. */
    bool on_cpu = device->type == BITMILL_DEVICE_CPU;
    size_t unit_words = on_cpu ? 6 * KIB : 96 * KIB;
    unsigned rounds = instruction == MATRIX_FP8 ? 1024 : on_cpu ? 32768 : 8192;
    return (struct test_case){.instruction = {.unit = unit,
                                              .instruction = instruction,
                                              .count = device->compute_units * unit_words,
                                              .rounds = rounds}};
}
