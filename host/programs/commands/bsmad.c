/* `bitmill bsmad`. */
#include "commands.h"
#include "console.h"
#include "files.h"
#include "input_options.h"
#include "output.h"
#include "runner.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARP_LANES = 32,
    LANE_WORDS = 6,
    MOST_DIGITS = 128 /* of a lane: four words of one-bit digits */
};

/* One warp, whose first lane holds what was typed. */
static struct array typed_warp(const struct options *options) {
    if (options->operand_count > 4)
        quit(EXIT_USAGE, "%zu words were given; a lane holds at most 4", options->operand_count);
    bitmill_bsmad_lane *lanes = memory_for(WARP_LANES, sizeof *lanes);
    for (size_t i = 0; i < options->operand_count; i++)
        lanes->buffer[i] = (uint32_t)typed_word("a word", options->operands[i], 32);
    lanes->synapse =
        (uint32_t)typed_word("--synapse", required_option(options, OPTION_SYNAPSE), 32);
    if (is_set(options, OPTION_ACCUM))
        lanes->accum = (uint32_t)typed_word("--accum", options->values[OPTION_ACCUM], 32);
    return (struct array){"values",
                          UNSIGNED_TYPE(4),
                          {2, {WARP_LANES, LANE_WORDS}},
                          (size_t)WARP_LANES * LANE_WORDS,
                          .data = lanes};
}

static struct array load_warps(const struct options *options) {
    forbid_option(options, OPTION_SYNAPSE, "is for typed words; in a file each lane has its own");
    forbid_option(options, OPTION_ACCUM, "is for typed words; in a file each lane has its own");
    struct array array = load_array(options, sole_file(options), 0);
    unsigned rank = array.shape.rank;
    const size_t *extents = array.shape.extents;
    if (rank < 2 || rank > 3 || extents[rank - 1] != LANE_WORDS || extents[rank - 2] < 1 ||
        extents[rank - 2] > WARP_LANES)
        quit(EXIT_USAGE,
             "%s: has shape %s; it must be (warps, lanes, 6) or (lanes, 6), with 1 to 32 lanes",
             array.name, shape_phrase(&array.shape).text);
    return array;
}

/* Prints the digits of `count` words on standard error, without trailing zeros. */
static void note_digits(const char *what, const uint32_t *words, size_t count, unsigned bits) {
    char text[MOST_DIGITS * sizeof " 4294967295"] = " 0";
    size_t per_word = 32 / bits, used = 0, shown = strlen(text);
    for (size_t i = 0; i < smaller(count * per_word, MOST_DIGITS); i++) {
        uint32_t digit = words[i / per_word] >> (i % per_word * bits) & UINT32_MAX >> (32 - bits);
        used += (size_t)snprintf(text + used, sizeof text - used, " %" PRIu32, digit);
        shown = digit ? used : shown;
    }
    note("%s digits, lowest first:%.*s", what, (int)shown, text);
}

/* Words are printed in hexadecimal, in which digits of most sizes are hard to read. */
static void note_typed_digits(const bitmill_bsmad_args *args, size_t words) {
    const bitmill_bsmad_lane *lane = args->input.host;
    note_digits("input", lane->buffer, COUNT_OF(lane->buffer), args->in_bits);
    if (lane->accum)
        note_digits("accum", &lane->accum, 1, args->out_bits);
    note_digits("output", args->output.host, words, args->out_bits);
}

static int run(const struct options *options) {
    required_option(options, OPTION_IN_BITS);
    required_option(options, OPTION_OUT_BITS);
    bitmill_bsmad_args args = {
        sizeof args, .in_bits = (unsigned)integer_option(options, OPTION_IN_BITS, 1, 32, 0),
        .out_bits = (unsigned)integer_option(options, OPTION_OUT_BITS, 1, 32, 0)};
    bool typed = has_typed_operands(options);
    struct array input = typed ? typed_warp(options) : load_warps(options);
    args.lanes = input.shape.extents[input.shape.rank - 2];
    size_t warp_words = args.lanes * LANE_WORDS, warps = input.count / warp_words;
    size_t words = bitmill_bsmad_words(args.in_bits, args.out_bits);
    if (words > args.lanes)
        quit(EXIT_USAGE,
             "--in-bits %u and --out-bits %u make %zu output words, and each needs a lane; a warp "
             "has %zu",
             args.in_bits, args.out_bits, words, args.lanes);

    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct shape shape =
        input.shape.rank == 3 ? (struct shape){2, {warps, words}} : (struct shape){1, {words}};
    struct writer writer = output_writer(&output, UNSIGNED_TYPE(4), &shape);
    writer.hexadecimal = typed;
    struct runner runner;
    runner_open(&runner, options);
    size_t most = smaller(warps, PIECE_BYTES / sizeof(uint32_t) / warp_words), first = 0;
    uint32_t *space = memory_for(most * warp_words, sizeof *space);
    args.output.host = memory_for(most * words, sizeof(uint32_t));
    do {
        args.warps = smaller(warps - first, most);
        args.input.host =
            require_words(&input, first * warp_words, args.warps * warp_words, 32, space);
        runner_record(&runner, bitmill_bsmad(runner.context, &args, &runner.call, &runner.error));
        if (runner.verifies)
            compare_bsmad(&args, &runner.comparison);
        runner_require_correct(&runner, first * words);
        writer_append(&writer, args.output.host, args.warps * words);
        output_check(&output);
        first += args.warps;
        progress("%zu of %zu warps", first, warps);
    } while (first < warps);
    output_commit(&output);
    if (typed)
        note_typed_digits(&args, words);
    runner_summarise(&runner, (double)(input.count + warps * words) * sizeof(uint32_t), "B/s");

    runner_close(&runner);
    array_free(&input);
    free(space);
    free(args.output.host);
    return EXIT_DONE;
}

const struct command bsmad_command = {
    "bsmad",
    "multiply and add packed digits across a warp",
    "  bitmill bsmad --in-bits I --out-bits O --synapse S [--accum A] WORD [WORD WORD WORD]\n"
    "  bitmill bsmad --in-bits I --out-bits O FILE\n\n"
    "Typed words fill lane 0 of a warp whose other 31 lanes are zero, and their input and output\n"
    "digits are shown on standard error. A file holds uint32 in the shape (warps, lanes, 6) or\n"
    "(lanes, 6). Each lane is four words of digits, a synapse (multiplier) and an accum (addend).\n"
    "No GPU has this instruction: bitmill computes what the GPGPU-Sim simulator did.\n",
    {OPTION_IN_BITS, OPTION_OUT_BITS, OPTION_SYNAPSE, OPTION_ACCUM, MATRIX_TABLE_OPTIONS,
     OPTION_ARRAY},
    run};
