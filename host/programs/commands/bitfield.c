/* `bitmill bitextract` and `bitmill bitinsert`. */
#include "commands.h"
#include "console.h"
#include "files.h"
#include "input_options.h"
#include "output.h"
#include "runner.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>

#define PIECE_WORDS (PIECE_BYTES / sizeof(uint64_t))

/* An offset, a width or a field: one number for all words, or an array with one for each. */
struct parameter {
    uint64_t value;
    struct array each;
    void *space; /* for one piece of `each`; NULL for a single number */
};

struct task {
    bool inserts, is_signed, typed;
    unsigned bits;
    struct array words;
    struct parameter offset, width, field;
};

static void load_words(const struct options *options, struct task *task) {
    task->typed = has_typed_operands(options);
    task->bits = word_option(options, 32);
    if (task->typed) {
        size_t count = options->operand_count;
        uint64_t *words = memory_for(count, sizeof *words);
        for (size_t i = 0; i < count; i++)
            words[i] = typed_word(task->bits == 32 ? "without --word 64, a value" : "a value",
                                  options->operands[i], task->bits);
        task->words =
            (struct array){"values", UNSIGNED_TYPE(8), {1, {count}}, count, .data = words};
        return;
    }
    task->words = load_array(options, sole_file(options), task->bits / 8);
    if (task->words.type.kind == 'f' && !task->words.from_text)
        quit(EXIT_USAGE, "%s: holds %s; bit fields need integers", task->words.name,
             type_phrase(task->words.type).text);
    task->bits =
        word_option(options, !task->words.from_text && task->words.type.bytes == 8 ? 64 : 32);
}

/* Axes of length 1 are ignored, because a text table always has two axes. */
static bool shapes_agree(const struct shape *a, const struct shape *b) {
    for (unsigned i = 0, j = 0;; i++, j++) {
        while (i < a->rank && a->extents[i] == 1)
            i++;
        while (j < b->rank && b->extents[j] == 1)
            j++;
        if (i == a->rank || j == b->rank || a->extents[i] != b->extents[j])
            return i == a->rank && j == b->rank;
    }
}

static struct parameter load_parameter(const struct options *options, enum option_id id,
                                       const struct task *task) {
    const char *text = required_option(options, id);
    struct parameter parameter = {0};
    if (is_typed_value(text) && id == OPTION_FIELD) {
        parameter.value = typed_word("--field", text, task->bits);
    } else if (is_typed_value(text)) {
        parameter.value = integer_option(options, id, 0, UINT32_MAX, 0);
        if (parameter.value >= task->bits)
            note("--%s %" PRIu64 " wraps to %" PRIu64 ": it is taken modulo the word size, %u",
                 option_name(id), parameter.value, parameter.value % task->bits, task->bits);
    } else {
        parameter.each = load_array(options, text, id == OPTION_FIELD ? task->bits / 8 : 0);
        if (!shapes_agree(&parameter.each.shape, &task->words.shape))
            quit(EXIT_USAGE, "--%s %s has shape %s; it must match the words', %s", option_name(id),
                 text, shape_phrase(&parameter.each.shape).text,
                 shape_phrase(&task->words.shape).text);
        parameter.space = memory_for(smaller(task->words.count, PIECE_WORDS), sizeof(uint64_t));
    }
    return parameter;
}

/* Converts offsets or widths to bytes. They are taken modulo the word size, so dropping their upper
 * bits changes nothing. */
static bitmill_input positions(const struct parameter *parameter, size_t first, size_t count) {
    if (parameter->space)
        require_intake(
            take_low_bytes(&parameter->each, first, count, parameter->space, &console_feedback));
    return (bitmill_input){.host = parameter->space};
}

static void apply(struct runner *runner, const struct task *task, size_t first, size_t count,
                  void *space) {
    bitmill_input input = {
        .host = require_words(&task->words, first, count, task->bits, (char *)space + count * 8)};
    bitmill_input offsets = positions(&task->offset, first, count);
    bitmill_input widths = positions(&task->width, first, count);
    unsigned offset = (unsigned)task->offset.value, width = (unsigned)task->width.value;
    if (task->inserts) {
        const struct parameter *field = &task->field;
        bitmill_input fields = {.host = field->space ? require_words(&field->each, first, count,
                                                                     task->bits, field->space)
                                                     : NULL};
        bitmill_bitinsert_args args = {sizeof args, count,  task->bits,     input,
                                       offset,      width,  field->value,   offsets,
                                       widths,      fields, {.host = space}};
        runner_record(runner,
                      bitmill_bitinsert(runner->context, &args, &runner->call, &runner->error));
        if (runner->verifies)
            compare_bitinsert(&args, &runner->comparison);
    } else {
        bitmill_bitextract_args args = {sizeof args, count,          task->bits, task->is_signed,
                                        input,       offset,         width,      offsets,
                                        widths,      {.host = space}};
        runner_record(runner,
                      bitmill_bitextract(runner->context, &args, &runner->call, &runner->error));
        if (runner->verifies)
            compare_bitextract(&args, &runner->comparison);
    }
    runner_require_correct(runner, first);
}

/* The result of bitinsert is signed if its input array is signed. */
static struct element_type result_type(const struct task *task) {
    bool keeps_sign = task->inserts && !task->words.from_text && task->words.type.kind == 'i';
    return task->is_signed || keeps_sign ? SIGNED_TYPE(task->bits / 8)
                                         : UNSIGNED_TYPE(task->bits / 8);
}

static int run(const struct options *options, bool inserts) {
    struct task task = {.inserts = inserts, .is_signed = is_set(options, OPTION_SIGNED)};
    required_option(options, OPTION_OFFSET);
    load_words(options, &task);
    task.offset = load_parameter(options, OPTION_OFFSET, &task);
    task.width = load_parameter(options, OPTION_WIDTH, &task);
    if (inserts)
        task.field = load_parameter(options, OPTION_FIELD, &task);

    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct writer writer = output_writer(&output, result_type(&task), &task.words.shape);
    writer.hexadecimal = task.typed;
    struct runner runner;
    runner_open(&runner, options);
    size_t total = task.words.count, first = 0;
    void *space = memory_for(smaller(total, PIECE_WORDS), 2 * sizeof(uint64_t));
    do {
        size_t count = smaller(total - first, PIECE_WORDS);
        apply(&runner, &task, first, count, space);
        writer_append(&writer, space, count);
        output_check(&output);
        first += count;
        progress("%zu of %zu words", first, total);
    } while (first < total);
    output_commit(&output);
    runner_summarise(&runner, (double)total * task.bits / 4, "B/s");

    runner_close(&runner);
    free(space);
    array_free(&task.words);
    struct parameter *parameters[] = {&task.offset, &task.width, &task.field};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        array_free(&parameters[i]->each);
        free(parameters[i]->space);
    }
    return EXIT_DONE;
}

static int run_extract(const struct options *options) {
    return run(options, false);
}

static int run_insert(const struct options *options) {
    return run(options, true);
}

#define ABOUT_WORDS                                                                                \
    "A file is an array or a text table, or raw words if its name ends in .bin or .raw.\n"         \
    "Words have 32 bits, unless --word or the array's type says 64. Offsets and widths\n"          \
    "are taken modulo the word size, so a width of 32 in a 32-bit word means 0.\n"                 \
    "Results are printed in hexadecimal for typed values, and in decimal for files.\n"

const struct command bitextract_command = {
    "bitextract",
    "take a bit field out of each word",
    "  bitmill bitextract --offset O --width W VALUE...|FILE\n\n"
    "O and W are each a number, or an array file with one for each word.\n" ABOUT_WORDS,
    {OPTION_OFFSET, OPTION_WIDTH, OPTION_WORD, OPTION_SIGNED, MATRIX_TABLE_OPTIONS, OPTION_ARRAY},
    run_extract,
    .meanings = {{OPTION_WORD, "32|64",
                  "the word size in bits (default 32, or 64 for an array of 64-bit integers)"},
                 {OPTION_SIGNED, NULL, "sign-extend the field"}}};

const struct command bitinsert_command = {
    "bitinsert",
    "put a bit field into each word",
    "  bitmill bitinsert --offset O --width W --field F VALUE...|FILE\n\n"
    "O, W and F are each a number, or an array file with one for each word.\n" ABOUT_WORDS,
    {OPTION_OFFSET, OPTION_WIDTH, OPTION_FIELD, OPTION_WORD, MATRIX_TABLE_OPTIONS, OPTION_ARRAY},
    run_insert,
    .meanings = {{OPTION_WORD, "32|64",
                  "the word size in bits (default 32, or 64 for an array of 64-bit integers)"}}};
